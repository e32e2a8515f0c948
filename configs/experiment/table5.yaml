title: "Table 5: the datasets"
draw: icl.papers.main.table5.table5
all_runs: true
# Every record describes its data, so the cheapest method is enough.
runs:
  - {datasets: paper, methods: [random], seeds: 3}
