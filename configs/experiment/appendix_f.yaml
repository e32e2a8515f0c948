title: "Appendix F: negatives from other rows"
draw: icl.papers.studies.variants.appendix_f
runs:
  - datasets: paper
    methods: [icl]
    settings: {negatives: [windows, rows]}
    seeds: 10
