title: "Appendix E: the symmetric case"
draw: icl.papers.studies.variants.appendix_e
dataset_labels: {synthetic_symmetric: exact, synthetic_symmetric_noisy: with noise}
notes:
  - >-
    Normal rows are (0, 1, 0, 0, 0) and anomalies (0, 0, 0, 1, 0); k = 2, one repeat. The sizes are our choice, 200
    and 100 rows, as is the second set, which adds Gaussian noise of SD 0.05. Guessing gives an AUC of 50 and a
    loss of ln 4 = 1.386.
  - >-
    The paper's argument needs F and G to treat every window alike. In the authors' code, which we follow, batch
    normalisation keeps a mean and a gain for each window, so the networks can tell where a pair stands. The rows
    with norms shared meet the argument's premise: they score the same trained networks with those values averaged
    over the windows, to three significant digits.
runs:
  - datasets: [synthetic_symmetric, synthetic_symmetric_noisy]
    methods: [icl]
    settings: {repeats: [1], permute: [after_first, all]}
    measures: [shared_norms]
    seeds: 10
  - datasets: [synthetic_symmetric, synthetic_symmetric_noisy]
    methods: [knn]
    seeds: 10
