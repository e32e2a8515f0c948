title: "Table 1: F1 on the four common benchmarks"
draw: icl.papers.main.table1.table1
all_runs: true
paper_table: 1
also: [dagmm scale=minmax, icl_plus]
# GOAD and DROCC run in the configuration that the paper reports for each dataset.
runs:
  - {datasets: [arrhythmia, thyroid], methods: [ocsvm, lof], settings: {scale: [zscore]}, seeds: 500}
  - {datasets: [kddrev, kdd], methods: [ocsvm, lof], settings: {scale: [zscore]}, seeds: 10}
  - {datasets: [arrhythmia, thyroid], methods: [dagmm, fbae], seeds: 500}
  - {datasets: [kddrev, kdd], methods: [dagmm, fbae], seeds: 10}
  - {datasets: [arrhythmia], methods: [drocc_thyroid, goad_thyroid], seeds: 500}
  - {datasets: [thyroid], methods: [drocc_abalone, goad_thyroid], seeds: 500}
  - {datasets: [kddrev], methods: [drocc_thyroid, goad_kddrev], seeds: 10}
  - {datasets: [kdd], methods: [drocc_thyroid, goad_kdd], seeds: 10}
  - {datasets: [arrhythmia, thyroid], methods: [copod, icl, knn_scaled], seeds: 500}
  - {datasets: [kddrev, kdd], methods: [copod, icl, knn_scaled], seeds: 10}
