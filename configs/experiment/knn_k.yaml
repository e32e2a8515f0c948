title: "Appendix C: KNN's number of neighbours"
draw: icl.papers.main.knn_k.knn_k
also: [icl_plus]
runs:
  - {datasets: paper, methods: [knn], settings: {n_neighbors: [1, 2, 5, 10, 20]}, seeds: 20}
  - {datasets: paper, methods: [knn_scaled], seeds: 20}
