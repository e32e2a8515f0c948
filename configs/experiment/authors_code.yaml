title: "The authors' code: its permutation rule and its smaller batch"
draw: icl.papers.studies.variants.variants
all_runs: true
tables:
  - suffix: -permute
    title: ICL with permute=all, as in the authors' code
    columns: {icl: Default, icl permute=all: All permuted}
    notes:
      - >-
        The paper keeps the first repeat's columns in their order, and so does our default. The authors' code permutes
        them too. Both columns share every other repeat of a split.
  - suffix: -batch_size
    title: ICL with batch_size=1000, as in the authors' code
    columns: {icl: Default, icl batch_size=1000: "Batch of 1,000"}
    notes:
      - >-
        The paper states no batch size. Three public copies of the authors' code have 3,000, our default, and one has
        1,000. It can matter only with over 1,000 training rows.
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
