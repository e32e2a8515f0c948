title: "Agreement with the numbers in the paper"
draw: icl.papers.main.agreement.agreement
all_runs: true
runs:
  - datasets: paper
    methods:
      [drocc_thyroid, drocc_arrhythmia, drocc_abalone, goad_thyroid, goad_kddrev, goad_kdd,
       copod, iforest, knn, pidforest_authors, rrcf, icl, knn_scaled]
    seeds: 20
