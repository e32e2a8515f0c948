title: "Figure 1: the learning problem"
draw: icl.papers.studies.problem.figure1
runs:
  - datasets: [wine]
    methods: [icl]
    measures: [example_row]
    seeds: 1
