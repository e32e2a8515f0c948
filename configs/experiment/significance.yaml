title: "Significance of the differences in Tables 2 and 3"
draw: icl.papers.main.significance.significance
all_runs: true
also: [icl_plus]
runs:
  - datasets: paper
    methods:
      [drocc_thyroid, drocc_arrhythmia, drocc_abalone, goad_thyroid, goad_kddrev, goad_kdd,
       copod, iforest, knn, pidforest_authors, rrcf, icl, knn_scaled]
    seeds: 20
