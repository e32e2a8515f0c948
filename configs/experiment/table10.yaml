title: "Table 10: the correlated Gaussian"
draw: icl.papers.studies.gaussian.table10
all_runs: true
metric: auc
runs:
  - datasets: [synthetic_correlated]
    methods: [icl]
    settings: {repeats: [1]}
    measures: [leading_columns]
    seeds: 10
  - datasets: [synthetic_correlated]
    methods: [copod, iforest, ocsvm, goad_kdd, goad_thyroid]
    seeds: 10
