"""Table 4: the tanh and the two normalisations."""

from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report.render.labels import assignments
from icl.report.render.outputs import Cell, Output, Score, Table
from icl.report.studies.evidence import OVER_SPLITS, Statement, changes, over_splits
from icl.report.studies.published import paper_column, papers_change
from icl.report.studies.study import Study

#: The datasets of the paper's ablations and of its study of sensitivity.
FOUR_SETS = ("wine", "glass", "thyroid", "letter")

#: The label of each ablation, its setting, and what it does in the words of a claim.
_ABLATIONS = (
    ("(i) No tanh", {"first_activation": "leaky_relu"}, "Replacing F's tanh"),
    ("(ii) Only 1st norm", {"normalisation": "first"}, "Omitting the second normalisation"),
    ("(iii) Only 2nd norm", {"normalisation": "second"}, "Omitting the first normalisation"),
    ("(iv) 2nd norm, then 1st", {"normalisation": "reversed"}, "Reversing the two normalisations"),
    ("(v) No normalisation", {"normalisation": "none"}, "Omitting both normalisations"),
)


def table4(experiment: Experiment, records: list[Record]) -> list[Output]:
    study = Study(experiment, records)
    default = study.variant("Default", {}, paper_column(4, "default"))
    rows: list[list[Cell]] = [[default.label, *(default.score(name) for name in study.datasets), ""]]
    claims: list[Output] = []
    for label, settings, action in _ABLATIONS:
        in_paper = paper_column(4, assignments(settings))
        variant = study.variant(label, settings, in_paper)
        shown = over_splits(changes(variant, default, study.datasets))
        change = Score(shown.mean if shown else None, form="+.1f")
        rows.append([label, *(variant.score(name) for name in study.datasets), change])
        statement = Statement(
            "Table 4",
            f"{action} lowers F1.",
            papers_change(in_paper, paper_column(4, "default"), FOUR_SETS),
            f"Holds if mean F1 over the four datasets, on the same splits, falls. {OVER_SPLITS}",
        )
        claims.append(
            statement.judged(over_splits(changes(variant, default, FOUR_SETS)), lambda e: e.below(0))
        )
    notes = [
        "F1 in percent. The change is from the default, on the same splits, averaged over the datasets that "
        "have both. The first normalisation runs across a row's windows and the second within each window. "
        "The temperature stays at 0.01 in every variant. The paper's default for glass is 28.9 here and 27.2 "
        "in its Table 2."
    ]
    return [
        Table(study.name, study.title, ["Variant", *study.datasets, "Change"], rows, notes=notes),
        *claims,
    ]
