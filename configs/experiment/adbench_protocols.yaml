title: "ADBench under our protocol and DTE's"
draw: icl.papers.benchmark.adbench.protocols
runs:
  - datasets: adbench
    methods: &methods [knn_scaled, knn1_scaled, knn, icl_plus, dte_np, iforest, lof, copod, ecod, hbos, pca, gmm, cblof]
    seeds: 5
  - {datasets: adbench, methods: *methods, protocol: dte, seeds: 5}
