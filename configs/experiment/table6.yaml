title: "Table 6: AUC"
draw: icl.papers.main.leaderboards.leaderboard
all_runs: true
metric: auc
also: [icl_plus]
runs:
  - datasets: paper
    methods:
      [drocc_thyroid, drocc_arrhythmia, drocc_abalone, goad_thyroid, goad_kddrev, goad_kdd, copod, icl, knn_scaled]
    seeds: 20
