title: "Table 4: ablations of tanh and the two normalisations"
draw: icl.papers.studies.variants.table4
all_runs: true
rows:
  icl: Default
  icl first_activation=leaky_relu: (i) No tanh
  icl normalisation=first: (ii) Only 1st norm
  icl normalisation=second: (iii) Only 2nd norm
  icl normalisation=reversed: (iv) 2nd norm, then 1st
  icl normalisation=none: (v) No normalisation
notes:
  - >-
    F1 in percent. The change is from the default, on the same splits, averaged over the datasets that have both.
    The first normalisation runs across a row's windows and the second within each window. The temperature stays
    at 0.01 in every variant. The paper's default for glass is 28.9 here and 27.2 in its Table 2.
paper_table: 4
runs:
  - datasets: [wine, glass, thyroid, letter]
    methods: [icl]
    settings: {first_activation: [tanh, leaky_relu]}
    seeds: 10
  - datasets: [wine, glass, thyroid, letter]
    methods: [icl]
    settings: {normalisation: [first, second, reversed, none]}
    seeds: 10
