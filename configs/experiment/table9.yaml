title: "Table 9: no permutation against one permutation"
draw: icl.papers.studies.repeats.table9
runs:
  # Table 2's runs: the first repeat keeps the order and the second permutes it.
  - datasets: paper
    methods: [icl]
    seeds: 10
  # These sets get one repeat by default, so Table 2 never permutes them.
  - datasets: [arrhythmia, musk, speech, mnist, kddrev, kdd]
    methods: [icl]
    settings: {permute: [all]}
    seeds: 10
