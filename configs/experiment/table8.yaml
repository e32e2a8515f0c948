title: "Table 8 and Appendix H: one hidden layer fewer or more"
draw: icl.papers.studies.variants.table8
runs:
  - datasets: paper
    methods: [icl]
    settings: {hidden_layers: [2, 1, 3]}
    seeds: 10
