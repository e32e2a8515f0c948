"""Numbers that other papers report, to stand beside a leaderboard. None of them is a run of ours."""

from importlib import resources

import pandas as pd

from icl.compare.scores import Scores
from icl.core.errors import InputError
from icl.core.methods import method_label
from icl.core.wording import counted
from icl.harness.experiment import protocol_changes
from icl.render.labels import assignments

_SUFFIX = " (reported)"
# The paper's methods that the project lacks.
_LABELS = {
    **{
        method: method.upper().replace("_", "-")
        for method in ["ddpm", "dif", "drocc", "dte_ig", "goad", "loda", "slad", "vae"]
    },
    **{"feature_bagging": "Feature bagging", "ganomaly": "GANomaly", "planar_flow": "Planar flow"},
}


def reported_frame() -> pd.DataFrame:
    """A row for each `dataset`, `method` and `metric`, under our names, with DTE's `mean` and `sd`."""
    with (resources.files("icl.compare") / "reported_dte.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file, comment="#")


def reported_rows(scores: Scores) -> tuple[pd.DataFrame, str]:
    """The DTE paper's means over the datasets that the leaderboard's own means cover, and a note on them."""
    if set(scores.runs.protocol) != {assignments(protocol_changes("dte"))}:
        raise InputError('reported=True needs protocol="dte", under which those numbers were measured.')
    names, cells = scores.complete().datasets, reported_frame()
    means = cells[cells.metric == scores.metric].pivot(index="dataset", columns="method", values="mean")
    if lacking := [name for name in names if name not in means.index]:
        raise InputError(f'The DTE paper has no number for {lacking[0]}. Choose datasets="adbench".')
    mean = means.loc[names].mean().sort_values(ascending=False, kind="stable")
    coverage = len(names) / len(scores.started().datasets)
    rows = pd.DataFrame({"mean": mean, "coverage": coverage, "datasets": len(names), "source": "reported"})
    note = (
        f"Reported: the means of Livernoche et al. (ICLR 2024) over the same "
        f"{counted(len(names), 'dataset')}. They are not our runs, and enter no rating, rank or test. Their "
        "ICL is one network without permutations, and their AUC is 50 where a run seems to have failed."
    )
    return rows.rename(index=lambda method: method + _SUFFIX), note


def reported_label(row: str) -> str:
    method = row.removesuffix(_SUFFIX)
    return (_LABELS.get(method) or method_label(method)) + _SUFFIX
