title: "The neighbour blend against scaled KNN and isolation forest"
draw: icl.papers.studies.plus.against_controls
all_runs: true
runs:
  - {datasets: paper, methods: [icl_plus, knn_scaled, iforest], seeds: 20}
  # Without a split, a seed changes only the detectors' own sampling and KDDRev's draw.
  - {datasets: paper, methods: [icl_plus_contaminated, knn_scaled, iforest], protocol: unsupervised, seeds: 3}
