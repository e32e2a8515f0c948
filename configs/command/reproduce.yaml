# icl reproduce table2 budget=10m datasets=[wine,wbc] seeds=3
budget: 10m        # such as 90s, 10m or 2h; none runs everything
datasets: null     # names, suites or files; null is the experiment's own
methods: null      # only these methods
add: []            # methods to run besides the experiment's own
published: null    # true takes the experiment's own methods from the published runs; null does so with add
seeds: null        # N runs seeds 0 to N-1, and [5,6] just those; null is the paper's number
settings: {}       # values in place of the experiment's grid, such as settings.k=[1,5,20]
protocol: null     # a file of protocol/ in place of the experiment's
device: null       # auto, cpu or cuda, for the methods that take one
workers: null      # processes; null is one per core
whole_rows: false  # true spends a budget on splits that all methods complete, not on the cheapest runs
slow: none         # a run that takes longer than this, such as 30s, ...
slow_seeds: 3      # ... gets only this many splits
skip: []           # ledgers or results folders whose runs need not be repeated; they are not reported
report: true       # false runs without drawing
