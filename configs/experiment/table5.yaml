title: "Table 5: the datasets"
draw: icl.papers.dataset_table.table5
# Every record describes its data, so the cheapest method is enough.
runs:
  - {datasets: paper, methods: [random], seeds: 3}
