title: "Appendix C: KNN's number of neighbours"
draw: icl.papers.main.leaderboards.leaderboard
all_runs: true
notes:
  - >-
    KNN without a setting has K = 5. The paper's means over its 30 datasets are 67.1 for K = 1, 66.3 for K = 2,
    67.7 for K = 5, 66.8 for K = 10 and 66.4 for K = 20.
also: [icl_plus]
runs:
  - {datasets: paper, methods: [knn], settings: {n_neighbors: [1, 2, 5, 10, 20]}, seeds: 20}
  - {datasets: paper, methods: [knn_scaled], seeds: 20}
