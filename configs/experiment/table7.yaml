title: "Table 7: windows of one feature"
draw: icl.papers.studies.variants.table7
runs:
  - datasets: paper
    methods: [icl]
    settings: {k: [null, 1]}
    seeds: 10
