title: "Figure 2: Dolan-Moré profile"
draw: icl.papers.main.figure2.figure2
all_runs: true
also: [icl_plus]
runs:
  - datasets: paper
    methods:
      [drocc_thyroid, drocc_arrhythmia, drocc_abalone, goad_thyroid, goad_kddrev, goad_kdd,
       copod, iforest, knn, pidforest_authors, rrcf, icl, knn_scaled]
    seeds: 20
