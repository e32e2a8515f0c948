"""Appendix E: two rows that hold the same pairs of window and rest."""

from dataclasses import replace

from icl.papers.evidence import (
    OVER_SPLITS,
    Statement,
    mean_over_splits,
    samples,
)
from icl.papers.study import Study, per_protocol
from icl.render.outputs import Cell, Output, Table

DATASET = "synthetic_symmetric"
_ROWS = {DATASET: "exact", f"{DATASET}_noisy": "with noise"}
_FAILS_BELOW = 60.0


@per_protocol
def appendix_e(study: Study) -> list[Output]:
    original = study.icl("ICL, original order")
    shared = replace(original.derived("shared_norms", dict), label="ICL, original order, norms shared")
    variants = [original, shared, study.icl("ICL, permuted", permute="all")]
    variants += [study.variant(method) for method in study.experiment.methods if method != "icl"]
    rows: list[list[Cell]] = []
    for dataset in study.datasets:
        for variant in variants:
            losses = [variant.score(dataset, metric, ".3f") for metric in ("normal_loss", "anomalous_loss")]
            shown: list[Cell] = [*losses] if variant in variants[:3] else ["", ""]
            accuracy = [variant.score(dataset, metric) for metric in ("f1", "auc")]
            rows.append([_ROWS.get(dataset, dataset), variant.label, *accuracy, *shown])
    notes = [
        "Normal rows are (0, 1, 0, 0, 0) and anomalies (0, 0, 0, 1, 0); k = 2, one repeat. The sizes are "
        "our choice, 200 and 100 rows, as is the second set, which adds Gaussian noise of SD 0.05. "
        "Guessing gives an AUC of 50 and a loss of ln 4 = 1.386.",
        "The paper's argument needs F and G to treat every window alike. In the authors' code, which we "
        "follow, batch normalisation keeps a mean and a gain for each window, so the networks can tell "
        "where a pair stands. The rows with norms shared meet the argument's premise: they score the same "
        "trained networks with those values averaged over the windows, to three significant digits.",
    ]
    fails = Statement(
        "Appendix E",
        "With k = 2 and no permutation, ICL cannot tell (0, 0, 0, 1, 0) from (0, 1, 0, 0, 0).",
        "the same losses for both, so an AUC of 50",
        f"Holds if the AUC on the exact rows is below {_FAILS_BELOW:g}. {OVER_SPLITS}",
        topic="the counter-example of Appendix E",
    )
    auc = mean_over_splits(samples(original, [DATASET], "auc"), percent=True)
    columns = ["Rows", "Method", "F1", "AUC", "Loss: normal", "Loss: anomalous"]
    return [
        Table(study.name, study.title, columns, rows, notes=notes),
        fails.judge(auc, below=_FAILS_BELOW, ours="AUC {mean}", form=".1f"),
    ]
