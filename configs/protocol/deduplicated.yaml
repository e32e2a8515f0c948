# Drop repeated rows first, so that no test row has a copy in training.
drop_duplicates: true
