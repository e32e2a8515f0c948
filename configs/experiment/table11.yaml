title: "Table 11: the default and the faster number of repeats"
draw: icl.papers.studies.repeats.table11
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
