title: "Table 3: F1 of the classical methods"
draw: icl.papers.main.leaderboards.leaderboard
all_runs: true
metric: f1
also: [icl_plus]
runs:
  - datasets: paper
    methods: [copod, iforest, knn, pidforest_authors, rrcf, icl, knn_scaled]
    seeds: 20
