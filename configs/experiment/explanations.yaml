title: "Explanations: Thyroid, the Gaussian study and planted faults"
draw: icl.papers.studies.explanations.explanations
all_runs: true
runs:
  - datasets: [thyroid]
    methods: [icl]
    measures: [leading_columns]
    seeds: 10
  - datasets: [synthetic_correlated]
    methods: [icl]
    settings: {repeats: [1]}
    measures: [leading_columns]
    seeds: 10
  - datasets: [synthetic_related_8, synthetic_related_30, wine, thyroid]
    methods: [icl, icl_plus, knn_scaled]
    measures: [planted_faults]
    seeds: 10
