title: "Table 8 and Appendix H: one hidden layer fewer or more"
draw: icl.papers.studies.variants.variants
all_runs: true
tables:
  - columns: &depths {icl: Default, icl hidden_layers=1: 1 layer, icl hidden_layers=3: 3 layers}
    notes:
      - >-
        The default has 2 hidden layers. The paper gives no widths for the others: we drop the second hidden layer of
        F and of G, or repeat it with the same width.
  - suffix: -losses
    title: "Appendix H: mean loss of a window by number of hidden layers"
    columns: *depths
    metrics: [normal_loss, anomalous_loss]
    notes:
      - >-
        Over the test rows of each class, all windows and all repeats. The paper's means over its 30 datasets: normal
        rows 0.016 by default and 0.014 with 3 layers; anomalous rows 1.54 and 0.96.
runs:
  - datasets: paper
    methods: [icl]
    settings: {hidden_layers: [2, 1, 3]}
    seeds: 10
