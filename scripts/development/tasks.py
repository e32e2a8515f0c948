"""The development data, cut to a size at which many designs can be compared in minutes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from icl import datasets
from icl.core.arrays import Floats, Ints
from icl.core.errors import InputError
from icl.evaluation.split import Protocol, Split, make_split
from scripts.development import synthetic

#: The catalogue's sets that share no rows with the paper's, nor with those reserved for a later evaluation.
_ADBENCH = ("donors", "fault", "hepatitis", "internetads", "spambase", "stamps", "wilt")
CATALOGUE = [*(f"adbench_{name}" for name in _ADBENCH), "goix_adult"]
GROUPS = ("Real", "Swapped", "Synthetic")
MAX_ROWS, MAX_COLUMNS = 1500, 250
#: The most anomalies per normal row among contaminated training rows, split by split.
ANOMALY_CAPS = (0.1, 0.03, 0.3)
_FEWEST_ANOMALIES = 5
#: A set with this many anomalies is used a second time, with them as its normal class.
_SWAPPABLE = 150
#: The design was chosen on splits with lower seeds.
_FIRST_SEED = 100
Sets = dict[str, tuple[Floats, Ints]]


@dataclass(frozen=True)
class Task:
    """One split of one set."""

    group: str
    name: str
    seed: int
    contaminated: bool
    split: Split


def real_sets(folder: Path, catalogue: list[str]) -> Sets:
    """The .npz files of `folder`, each with X and y, and the named sets of the catalogue."""
    files = sorted(folder.glob("*.npz"))
    if not files:
        raise InputError(f"{folder} holds no .npz files. Name the folder of the development sets.")
    loaded = [datasets.load(source) for source in [*map(str, files), *catalogue]]
    return {data.name: (data.X, data.y) for data in loaded}


def tasks(real: Sets, groups: list[str], splits: int) -> Iterator[Task]:
    """Each set of the `groups`, with clean training rows and with contaminated ones."""
    for number, group in product(range(splits), groups):
        seed = _FIRST_SEED + number
        for name, (X, y) in _sets(group, real, seed).items():
            rng = np.random.default_rng(seed)
            rows = rng.permutation(len(X))[:MAX_ROWS]
            X, y = X[np.ix_(rows, np.sort(rng.permutation(X.shape[1])[:MAX_COLUMNS]))], y[rows]
            clean = _capped(X, y, 0.5) if group == "Swapped" else (X, y)
            mixed = _capped(X, y, ANOMALY_CAPS[number % len(ANOMALY_CAPS)])
            yield Task(group, name, seed, False, make_split(*clean, seed, Protocol()))
            yield Task(group, name, seed, True, make_split(*mixed, seed, Protocol(setting="unsupervised")))


def _sets(group: str, real: Sets, seed: int) -> Sets:
    if group == "Real":
        return real
    if group == "Swapped":
        return {name: (X, 1 - y) for name, (X, y) in real.items() if y.sum() >= _SWAPPABLE}
    families = product(synthetic.ANOMALIES, synthetic.COLUMNS)
    return {f"{kind}, {columns}": synthetic.generate(kind, columns, seed) for kind, columns in families}


def _capped(X: Floats, y: Ints, per_normal_row: float) -> tuple[Floats, Ints]:
    most = max(_FEWEST_ANOMALIES, int(per_normal_row * (y == 0).sum()))
    kept = (y == 0) | (y.cumsum() <= most)
    return X[kept], y[kept]
