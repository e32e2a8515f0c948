"""A whole table as one numeric matrix, for commands that need no more than that."""

from dataclasses import dataclass

import numpy as np

from icl.core.arrays import Floats, Ints
from icl.io.labels import read_labels
from icl.io.options import TableOptions
from icl.io.reading import Source, read_table
from icl.tabular.encoder import Encoder
from icl.tabular.schema import ValueReader, describe_columns, label_position
from icl.tabular.summary import CellTally, describe_table, describe_use
from icl.tabular.training_rows import training_sample


@dataclass(frozen=True)
class Encoded:
    #: (n, d) finite features.
    X: Floats
    feature_names: list[str]
    #: (n,) 1 for an anomaly, if the table has a label column.
    y: Ints | None
    #: What was done with each column, as lines to show the user.
    summary: list[str]


def read_matrix(source: Source, options: TableOptions | None = None) -> Encoded:
    """Read `source`, work out its columns and encode every row."""
    options = options or TableOptions()
    table = read_table(source, options)
    sample = training_sample(table, seed=0)
    columns = describe_columns(table, sample, options)
    reader = ValueReader(columns, table, sample, options)
    encoder = Encoder.fit(reader.used, reader.values(sample))
    tally = CellTally(reader)
    X = np.empty((table.n_rows, len(encoder.feature_names)))
    for chunk in table.chunks():
        values = reader.values(chunk)
        tally.add(chunk, values)
        X[chunk.rows] = encoder.transform(values)
    summary = [*describe_table(table), *describe_use(columns, reader), *tally.lines()]
    if (label := label_position(table, options)) is None:
        return Encoded(X, encoder.feature_names, None, summary)
    y, meaning = read_labels(table, label, options, require_all=True)
    return Encoded(X, encoder.feature_names, y.astype(np.int8), [*summary, f"  {meaning}"])
