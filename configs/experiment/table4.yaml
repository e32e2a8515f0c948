title: "Table 4: ablations of tanh and the two normalisations"
draw: icl.papers.studies.ablations.table4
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
