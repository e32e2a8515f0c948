# icl compare methods=[mine,icl_plus,knn_scaled] datasets=odds metric=auc out=paper/results
methods: [published]  # published runs are used and the rest are run; `published` adds every stored method
datasets: paper       # names, suites or files
metric: auc           # or f1, average_precision
seeds: 5              # N runs seeds 0 to N-1; a list such as [5,6] runs just those
protocol: paper       # a file of protocol/
reference: null       # a method to test the others against, which adds their leads over it
highlight: []         # methods whose rows and columns are shaded
out: null             # the folder for the tables and figures; null is compare/ in the results folder
retime: false         # true times the cheap baselines on this machine too; or list some
budget: none          # such as 90s, 10m or 2h
device: null          # auto, cpu or cuda, for the methods that take one
workers: null         # processes; null is one per core
