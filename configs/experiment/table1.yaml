title: "Table 1: F1 on the four common benchmarks"
draw: icl.papers.main.table1.table1
all_runs: true
paper_table: 1
also: [dagmm scale=minmax, icl_plus]
rows:
  ocsvm scale=zscore: OC-SVM
  lof scale=zscore: LOF
  drocc_thyroid: DROCC
  drocc_abalone: DROCC
  goad_thyroid: GOAD
  goad_kddrev: GOAD
  goad_kdd: GOAD
notes:
  - >-
    † Quoted by the paper from other protocols, so not comparable with ours. OC-SVM and DAGMM come from Zong et al.,
    whose test sets hold half of the anomalies. LOF, FB-AE and GOAD come from Bergman & Hoshen, who do not shuffle
    arrhythmia and thyroid.
  - >-
    * An effect of our z-scores, which magnify arrhythmia's nearly constant columns; DAGMM's paper names no scaling.
    The experiment gaps runs it with others. No scaling is best on every dataset.
  - >-
    GOAD runs in each dataset's own configuration. DROCC runs in the one that the paper reports: Thyroid's on
    arrhythmia and Abalone's on thyroid; on kdd and kddrev, where it reports none, Thyroid's. OC-SVM and LOF see
    z-scores. FB-AE's sizes are unpublished, and are our choice.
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
