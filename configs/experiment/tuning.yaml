# For your own method: icl reproduce tuning methods=[mine] settings.k=[1,5,20]
title: "Tuning without a leak"
draw: icl.papers.benchmark.tuning.study
metric: auc
runs:
  # The defaults. Each dataset has at least 30 anomalies, and none of them is for evaluation only.
  - &defaults
    datasets: [vertebral, ionosphere, breastw, pima, vowels, cardio, letter, thyroid, adbench_stamps, adbench_fault]
    methods: [knn_scaled, lof, iforest, gmm, hbos]
    protocol: {validation_share: 0.3}
    measures: [emmv_validation]
    seeds: 3
  - {<<: *defaults, methods: [knn_scaled], settings: {n_neighbors: [1, 5, 20, 50]}}
  - {<<: *defaults, methods: [lof], settings: {n_neighbors: [5, 10, 20, 50]}}
  - {<<: *defaults, methods: [iforest], settings: {max_samples: [16, 64, 256, 1024]}}
  - {<<: *defaults, methods: [gmm], settings: {n_components: [1, 2, 4, 8]}}
  - {<<: *defaults, methods: [hbos], settings: {n_bins: [5, 10, 20, 50]}}
