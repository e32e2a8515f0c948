title: "Choosing a detector without labels"
draw: icl.papers.emmv.selection.study
runs:
  # The ICL paper's protocol, with ICL in the pool. As in Goix's novelty setting, normal rows are judged.
  - datasets: &cheapest_15 [wine, vertebral, lympho, glass, ecoli, ionosphere, breastw, pima, wbc, arrhythmia,
                            abalone, vowels, cardio, letter, thyroid]
    methods: [icl]
    settings: {repeats: 1}
    measures: [emmv_normal]
    seeds: 3
  - {datasets: *cheapest_15, methods: [iforest, knn_scaled], measures: [emmv_normal], seeds: 3}
  - {datasets: *cheapest_15, methods: [lof, ocsvm], settings: {scale: zscore}, measures: [emmv_normal], seeds: 3}
  - {datasets: *cheapest_15, methods: [copod, ecod], settings: {frozen: true}, measures: [emmv_normal], seeds: 3}

  # What `icl select` does: its default pool on a table that holds anomalies, with no label used.
  - datasets: &up_to_12000_rows [wine, vertebral, lympho, glass, ecoli, ionosphere, breastw, pima, wbc, arrhythmia,
                                 abalone, vowels, cardio, letter, thyroid, seismic, annthyroid, mammography, musk,
                                 satellite, pendigits, optdigits, satimage-2, mnist]
    methods: [iforest, knn_scaled]
    protocol: &unlabelled {setting: holdout_mixed}
    measures: [emmv]
    seeds: 3
  - {datasets: *up_to_12000_rows, methods: [lof, ocsvm], settings: {scale: zscore}, protocol: *unlabelled, measures: [emmv], seeds: 3}
  - {datasets: *up_to_12000_rows, methods: [copod, ecod], settings: {frozen: true}, protocol: *unlabelled, measures: [emmv], seeds: 3}
