title: "The leaderboard on ADBench"
draw: icl.papers.benchmark.adbench.leaderboards
metric: auc
cheapest: 15   # a second table ranks the methods on this many datasets
notes: ["Seven of ADBench's datasets helped to design the neighbour blend. The table of nine held-out datasets has none of them."]
runs:
  - datasets: adbench
    methods: [knn_scaled, knn1_scaled, knn, icl_plus, dte_np, iforest, lof, ocsvm, copod, ecod, hbos, pca, gmm, cblof,
              kde, mcd, tccm, mcm, neutral, dte_c, lunar, deep_svdd, icl]
    seeds: 5
