# Your own labelled file: icl run dataset=file dataset.path=pumps.csv method=knn
# The benchmark datasets need no file here; they are the rows of icl/datasets/catalogue.csv.
path: ???         # any table that `icl score` reads
name: null        # in records and reports; null is the file's stem
label: null       # the column or array of labels; null finds y, label, class, target and the like
anomaly: null     # the label, or list of labels, of anomalies; null is 1, true or yes, else the rarer of two
drop: []          # columns to leave out
keep: []          # columns to use although they look like row counters
# These are the flags of `icl score`. Null detects them from the file.
sheet: null
sep: null
encoding: null
header_row: null
decimal: null     # point or comma
