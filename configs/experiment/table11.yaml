title: "Table 11: the default and the faster number of repeats"
draw: icl.papers.studies.repeats.table11
all_runs: true
notes:
  - >-
    The faster mode stops at 2 repeats, so its F1 comes from the first two of each default run. Its time needs a
    run of its own, as repeats train side by side. Seconds are for fitting and scoring on the row's device; the
    paper's are on a Tesla K80. Runs that shared their device with others may have taken longer than they would alone.
runs:
  # Table 2's runs, whose first two repeats are the faster mode.
  - datasets: paper
    methods: [icl]
    seeds: 10
  # Repeats train side by side, so the faster mode's time needs a run of its own.
  - datasets: [wine, vertebral, lympho, glass, ecoli, ionosphere, breastw, pima, wbc, abalone, vowels, cardio,
      letter, thyroid, seismic, annthyroid, mammography, satellite, pendigits, satimage-2, shuttle, mulcross, cover]
    methods: [icl]
    settings: {repeats: [faster]}
    seeds: 1
