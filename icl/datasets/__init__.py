"""The benchmark datasets and users' labelled files, by name or path.

>>> data = load("wine")
>>> data.X.shape, int(data.y.sum())
((129, 13), 10)
"""

from icl.datasets.arrays import from_arrays
from icl.datasets.availability import Availability, Missing, MissingDataError, describe_missing, fetch
from icl.datasets.catalogue import Dataset, Entry, Shape, Source, entry, expand, names, suite, suite_names
from icl.datasets.loading import checksum, load
from icl.datasets.user_file import is_file_source

__all__ = [
    "Availability",
    "Dataset",
    "Entry",
    "Missing",
    "MissingDataError",
    "Shape",
    "Source",
    "checksum",
    "describe_missing",
    "entry",
    "expand",
    "fetch",
    "from_arrays",
    "is_file_source",
    "load",
    "names",
    "suite",
    "suite_names",
]
