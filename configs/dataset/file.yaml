# Your own labelled file: icl run dataset=file dataset.path=pumps.csv method=knn
# The benchmark datasets need no file here; they are the rows of icl/datasets/catalogue.csv.
path: ???       # .csv, .parquet, .mat or .npz
name: null      # in records and reports; null is the file's stem
label: null     # the column or array of labels; null finds y, label, class, target and the like
anomaly: null   # the label, or list of labels, of anomalies; null expects 1 for anomalies and 0 otherwise
drop: []        # columns to leave out
