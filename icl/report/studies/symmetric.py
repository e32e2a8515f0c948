"""Appendix E: two rows that hold the same pairs of window and rest."""

from icl.core.methods import method_label
from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report.render.outputs import Cell, Output, Table
from icl.report.studies.evidence import OVER_SPLITS, Statement, percent_over_splits
from icl.report.studies.study import Study

DATASET = "synthetic_symmetric"
_ROWS = {DATASET: "exact", f"{DATASET}_noisy": "with noise"}
_FAILS_BELOW = 60.0


def appendix_e(experiment: Experiment, records: list[Record]) -> list[Output]:
    study = Study(experiment, records)
    original = study.variant("ICL, original order")
    shared = study.derived(
        "ICL, original order, norms shared",
        lambda name, metric: {
            seed: kept[metric] for seed, kept in study.details(name, "shared_norms").items()
        },
    )
    variants = [original, shared, study.variant("ICL, permuted", {"permute": "all"})]
    variants += [study.variant(method_label(m), method=m) for m in experiment.methods if m != "icl"]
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
    )
    auc = percent_over_splits({DATASET: list(original.values(DATASET, "auc").values())})
    columns = ["Rows", "Method", "F1", "AUC", "Loss: normal", "Loss: anomalous"]
    return [
        Table(study.name, study.title, columns, rows, notes=notes),
        fails.judged(auc, lambda e: e.below(_FAILS_BELOW), "AUC {}", ".1f"),
    ]
