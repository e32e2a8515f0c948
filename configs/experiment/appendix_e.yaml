title: "Appendix E: the symmetric case"
draw: icl.papers.studies.symmetric.appendix_e
runs:
  - datasets: [synthetic_symmetric, synthetic_symmetric_noisy]
    methods: [icl]
    settings: {repeats: [1], permute: [after_first, all]}
    measures: [shared_norms]
    seeds: 10
  - datasets: [synthetic_symmetric, synthetic_symmetric_noisy]
    methods: [knn]
    seeds: 10
