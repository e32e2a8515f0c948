"""From verified files to X and y, as the authors of the two papers prepared them.

Nothing is scaled and no repeated row is removed. Column order is part of a recipe, because ICL
slides a window over consecutive features.

The `recipe` column of catalogue.csv names a function here, which takes the paths of the entry's files.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from icl.core.errors import InputError
from icl.datasets.catalogue import Labelled
from icl.datasets.kdd import kdd as kdd
from icl.datasets.kdd import kddrev as kddrev
from icl.io.array_files import load_arrays

WHITESPACE = r"\s+"
# The rows of scikit-learn's copies that ODDS drew as anomalies, in its order. It has wbc's row 41 twice.
WINE_ANOMALIES = [57, 16, 32, 7, 56, 48, 9, 37, 5, 53]
WBC_ANOMALIES = [41, 369, 414, 22, 239, 162, 214, 236, 91, 468, 105, 9, 536, 28, 182, 30, 26, 41, 108, 0, 501]


def arrays(path: Path) -> Labelled:
    """An ODDS or ADBench file, whole. Any sampling is part of the split."""
    variables = load_arrays(path)
    return Labelled(variables["X"], variables["y"].ravel() == 1)


def wine() -> Labelled:
    """ODDS's wine, rebuilt from scikit-learn's copy of the same rows."""
    from sklearn.datasets import load_wine

    source = load_wine()
    rows = np.r_[WINE_ANOMALIES, np.flatnonzero(source.target != 0)]
    return Labelled(source.data[rows], source.target[rows] == 0, source.feature_names)


def wbc() -> Labelled:
    """ODDS's wbc, rebuilt from scikit-learn's copy of the same rows."""
    from sklearn.datasets import load_breast_cancer

    source = load_breast_cancer()
    scaled = (source.data - source.data.min(axis=0)) / np.ptp(source.data, axis=0)
    rows = np.r_[np.flatnonzero(source.target == 1), WBC_ANOMALIES]
    return Labelled(scaled[rows], source.target[rows] == 0, source.feature_names.tolist())


def ecoli(path: Path) -> Labelled:
    """The three rarest sites are the anomalies. The name column is dropped."""
    features = ["mcg", "gvh", "lip", "chg", "aac", "alm1", "alm2"]
    table = _read(path, sep=WHITESPACE, names=["sequence", *features, "site"])
    return _labelled(table[features], table["site"].isin(["omL", "imL", "imS"]))


def abalone(path: Path) -> Labelled:
    """Rows with 8 to 10 rings are normal, with 3 or 21 anomalous, and the rest dropped."""
    weights = [f"{part}_weight" for part in ("whole", "shucked", "viscera", "shell")]
    features = ["sex", "length", "diameter", "height", *weights]
    table = _read(path, names=[*features, "rings"])
    table["sex"] = table["sex"].map({"M": 0, "F": 1, "I": 2})
    table = table[table["rings"].isin([3, 8, 9, 10, 21])]
    return _labelled(table[features], table["rings"].isin([3, 21]))


def seismic(path: Path) -> Labelled:
    """The numeric columns, then four one-hot encoded ones. Class 1 is anomalous."""
    table = _read_arff(path)
    # The authors' loader strips the last column twice, which loses maxenergy with the class.
    features = pd.get_dummies(table.drop(columns=["class", "maxenergy"]), prefix_sep="=")
    return _labelled(features, table["class"] == 1)


def mulcross(path: Path) -> Labelled:
    # This is the only file without a published checksum, so its content is checked here.
    try:
        table = _read_arff(path)
        labels = table.iloc[:, -1]
        result = _labelled(table.iloc[:, :-1], labels == "Anomaly")
        if not (labels.isin(["Normal", "Anomaly"]).all() and np.isfinite(result.X).all()):
            raise ValueError("expected rows of numbers that end in 'Normal' or 'Anomaly'")
    except (ValueError, IndexError) as error:
        raise InputError(f"{path} is not Mulcross ({error}). Delete it and fetch it again.") from error
    return result


def goix_adult(train: Path, test: Path) -> Labelled:
    """The six continuous columns. An income above 50K is anomalous."""
    # The test file opens with a comment, and its labels end in a full stop.
    table = _read(train, test, comment="|")
    features = table[[0, 2, 4, 10, 11, 12]]
    features.columns = ["age", "fnlwgt", "education_num", "capital_gain", "capital_loss", "hours_per_week"]
    return _labelled(features, table[14].str.startswith(">50K"))


def goix_wilt(train: Path, test: Path) -> Labelled:
    table = _read(train, test, header=0)
    return _labelled(table.drop(columns="class"), table["class"] == "w")


def goix_annthyroid(train: Path, test: Path) -> Labelled:
    """The six continuous columns. Classes 1 and 2 are anomalous."""
    table = _read(train, test, sep=WHITESPACE)
    return _labelled(table[[0, 16, 17, 18, 19, 20]], table[21] != 3)


def goix_arrhythmia(path: Path) -> Labelled:
    """Without columns 10 to 14, which have blanks, or any with under 10 values. Class 1 is normal."""
    table = _read(path)
    features = table.drop(columns=[10, 11, 12, 13, 14, 279])
    return _labelled(features.loc[:, features.nunique() >= 10], table[279] != 1)


def goix_ionosphere(path: Path) -> Labelled:
    """Without the first two columns, which are not continuous. Class b is anomalous."""
    table = _read(path)
    return _labelled(table.iloc[:, 2:-1], table.iloc[:, -1] == "b")


def goix_pendigits(train: Path, test: Path) -> Labelled:
    """The digit 4 is anomalous."""
    table = _read(train, test)
    return _labelled(table.iloc[:, :-1], table.iloc[:, -1] == 4)


def goix_shuttle(train: Path, test: Path) -> Labelled:
    """Class 4 is dropped, and class 1 is normal."""
    # The training file is read twice, which is the only way to get Goix's row count and anomaly rate.
    table = _read(train, train, test, sep=WHITESPACE)
    table = table[table[9] != 4]
    return _labelled(table.iloc[:, :-1], table[9] != 1)


def goix_pima(path: Path) -> Labelled:
    table = _read(path)
    return _labelled(table.iloc[:, :-1], table.iloc[:, -1] == 1)


goix_spambase = goix_pima


def _read(*paths: Path, **options: Any) -> pd.DataFrame:
    options = {"header": None, "skipinitialspace": True, **options}
    return pd.concat([pd.read_csv(path, **options) for path in paths], ignore_index=True)


def _read_arff(path: Path) -> pd.DataFrame:
    names = []
    with path.open(encoding="latin-1") as stream:
        for line in iter(stream.readline, ""):
            if line.lower().startswith("@attribute"):
                names.append(line.split()[1].strip("'\""))
            elif line.lower().startswith("@data"):
                break
        return pd.read_csv(stream, names=names, quotechar="'", comment="%", skipinitialspace=True)


def _labelled(features: pd.DataFrame, is_anomaly: pd.Series) -> Labelled:
    names = [name if isinstance(name, str) else f"x{name}" for name in features.columns]
    return Labelled(features.to_numpy(dtype=np.float64), is_anomaly.to_numpy(dtype=bool), names)
