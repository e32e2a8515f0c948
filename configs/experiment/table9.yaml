title: "Table 9: no permutation against one permutation"
draw: icl.papers.studies.repeats.table9
all_runs: true
columns: {icl repeats=1: Original, icl permute=all repeats=1: Permuted}
notes:
  - >-
    One repeat each: the paper's r = 0 and r = 1. They are the first and second repeat of a default run; sets with
    one repeat by default have a permuted run of their own. The paper does not give its fixed permutation, so each
    split draws one, which then serves training and scoring.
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
