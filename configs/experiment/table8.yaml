title: "Table 8 and Appendix H: one hidden layer fewer or more"
draw: icl.papers.studies.variants.table8
all_runs: true
columns: {icl: Default, icl hidden_layers=1: 1 layer, icl hidden_layers=3: 3 layers}
notes:
  - >-
    The default has 2 hidden layers. The paper gives no widths for the others: we drop the second hidden layer of
    F and of G, or repeat it with the same width.
runs:
  - datasets: paper
    methods: [icl]
    settings: {hidden_layers: [2, 1, 3]}
    seeds: 10
