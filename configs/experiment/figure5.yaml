title: "Figure 5: F1 against the losses"
draw: icl.papers.studies.assumptions.figure5
all_runs: true
runs:
  # Table 2's runs.
  - datasets: paper
    methods: [icl]
    seeds: 10
