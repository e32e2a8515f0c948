title: "The leaderboard on ADBench, fitted and scored on all rows"
draw: icl.papers.benchmark.adbench.leaderboards
metric: auc
cheapest: 15
notes:
  - "Anomalies in a tight cluster, as in http and musk, are each other's neighbours, so distances can fall below chance."
  - "Seven of ADBench's datasets helped to design the neighbour blend. The nine held-out datasets are others."
runs:
  - datasets: adbench
    methods: [knn_scaled, knn1_scaled, knn, icl_plus_contaminated, dte_np, iforest, lof, ocsvm, copod, ecod, hbos, pca, gmm,
              cblof, kde]
    protocol: unsupervised
    seeds: 3
