title: "Table 7: windows of one feature"
draw: icl.papers.studies.variants.variants
all_runs: true
columns: {icl: Default, icl k=1: k = 1}
notes: ["By default k is 2 below 40 features, 10 up to 160, then d - 150."]
runs:
  - datasets: paper
    methods: [icl]
    settings: {k: [null, 1]}
    seeds: 10
