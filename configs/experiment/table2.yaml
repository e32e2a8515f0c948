title: "Table 2: F1 of the deep methods"
draw: icl.papers.main.leaderboards.leaderboard
all_runs: true
metric: f1
also: [icl_plus]
runs:
  - datasets: paper
    methods: [drocc_thyroid, drocc_arrhythmia, drocc_abalone, goad_thyroid, goad_kddrev, goad_kdd, icl, knn_scaled]
    seeds: 20
