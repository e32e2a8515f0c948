# For your own method: icl reproduce anomaly_types add=[mine]
title: "ADBench's four types of anomaly"
draw: icl.papers.benchmark.anomaly_types.draw
runs:
  - &base
    datasets: [adbench_hepatitis, wine, lympho, glass, adbench_wbc, vertebral, ecoli, adbench_stamps, ionosphere,
               breastw, pima, adbench_yeast]
    methods: [icl, icl_plus, knn_scaled, knn, lof, iforest, ocsvm, ecod, pca, gmm]
    protocol: {anomaly_type: local}
    seeds: 3
  - {<<: *base, protocol: {anomaly_type: cluster}}
  - {<<: *base, protocol: {anomaly_type: global}}
  - {<<: *base, protocol: {anomaly_type: dependency}}
