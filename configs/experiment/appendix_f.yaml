title: "Appendix F: negatives from other rows"
draw: icl.papers.studies.variants.variants
all_runs: true
columns: {icl: Default, icl negatives=rows: Other rows}
notes:
  - >-
    The paper prints no numbers for this variant, nor how it drew the negatives. We keep their number, m - 1: in
    training they are the same window of the next rows in the shuffled batch, and in scoring that of stored
    training rows, so that a row's score does not depend on the rows scored with it.
  - >-
    The variant can fall below chance. On mammography the commonest row has among the highest losses, since its
    negatives are often its copies, and the most isolated rows have low ones.
runs:
  - datasets: paper
    methods: [icl]
    settings: {negatives: [windows, rows]}
    seeds: 10
