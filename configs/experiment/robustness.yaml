# For your own method: icl reproduce robustness add=[mine]
title: "Robustness to anomalies in training, irrelevant columns and fewer rows"
draw: icl.papers.benchmark.robustness.study
metric: auc
notes: ["Stamps, fault and spambase are among the datasets that helped to design the neighbour blend."]
runs:
  # The point that all curves share. max_contamination keeps the same anomalies out of every test set,
  # and these datasets have enough of them.
  - &base
    datasets: [vertebral, ionosphere, breastw, pima, cardio, annthyroid, adbench_stamps, adbench_fault,
               adbench_cardiotocography, adbench_spambase]
    methods: [knn_scaled, icl_plus, iforest, lof, ecod, gmm]
    protocol: {max_contamination: 0.1}
    seeds: 3
  - {<<: *base, protocol: {max_contamination: 0.1, contamination: 0.02}}
  - {<<: *base, protocol: {max_contamination: 0.1, contamination: 0.05}}
  - {<<: *base, protocol: {max_contamination: 0.1, contamination: 0.1}}
  - {<<: *base, protocol: {max_contamination: 0.1, irrelevant_ratio: 0.5}}
  - {<<: *base, protocol: {max_contamination: 0.1, irrelevant_ratio: 1}}
  - {<<: *base, protocol: {max_contamination: 0.1, irrelevant_ratio: 2}}
  - {<<: *base, protocol: {max_contamination: 0.1, train_subsample: 0.5}}
  - {<<: *base, protocol: {max_contamination: 0.1, train_subsample: 0.25}}
  - {<<: *base, protocol: {max_contamination: 0.1, train_subsample: 0.1}}
