title: "Figures 3 and 4: window losses of normal and anomalous rows"
draw: icl.papers.studies.assumptions.figure3
all_runs: true
runs:
  # Table 2's runs.
  - datasets: paper
    methods: [icl]
    seeds: 10
  # These sets get one repeat by default, so Table 2 never permutes them.
  - datasets: [arrhythmia, musk, speech, mnist, kddrev, kdd]
    methods: [icl]
    settings: {permute: [all]}
    seeds: 10
  # The counter-example, in the original and in a permuted order.
  - datasets: [synthetic_symmetric]
    methods: [icl]
    settings: {repeats: [1], permute: [after_first, all]}
    seeds: 10
