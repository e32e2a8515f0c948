title: "Table 7: windows of one feature"
draw: icl.report.studies.variants.table7
runs:
  - datasets: paper
    methods: [icl]
    settings: {k: [null, 1]}
    seeds: 10
