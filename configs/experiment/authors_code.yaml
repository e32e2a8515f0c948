title: "The authors' code: its permutation rule and its smaller batch"
draw: icl.papers.studies.variants.authors_code
all_runs: true
runs:
  # The code permutes nothing when there is one repeat, so the other sets would not change.
  - datasets: [wine, vertebral, lympho, glass, ecoli, ionosphere, breastw, pima, wbc, abalone, vowels, cardio,
      letter, thyroid, seismic, annthyroid, mammography, satellite, pendigits, optdigits, satimage-2, shuttle,
      mulcross, cover]
    methods: [icl]
    settings: {permute: [after_first, all]}
    seeds: 10
  # The sets with over 1,000 training rows.
  - datasets: [thyroid, seismic, musk, speech, annthyroid, mammography, satellite, pendigits, optdigits,
      satimage-2, mnist, shuttle, mulcross, cover, kddrev, kdd]
    methods: [icl]
    settings: {batch_size: [3000, 1000]}
    seeds: 10
