title: "Goix: do EM and MV agree with ROC and PR?"
draw: icl.papers.emmv.goix.tables
runs:
  - {datasets: goix, methods: [iforest, lof], protocol: goix_novelty, measures: [emmv_goix], seeds: 3}
  - {datasets: goix, methods: [ocsvm], settings: {subsample: first}, protocol: goix_novelty, measures: [emmv_goix], seeds: 3}
  - {datasets: goix, methods: [iforest, lof], protocol: goix_unsupervised, measures: [emmv_goix], seeds: 3}
  - {datasets: goix, methods: [ocsvm], settings: {subsample: first}, protocol: goix_unsupervised, measures: [emmv_goix], seeds: 3}
