"""Table 4: the tanh and the two normalisations."""

from statistics import fmean

from icl.papers.evidence import OVER_SPLITS, Statement, changes, mean_over_splits
from icl.papers.study import Study, per_protocol
from icl.render.outputs import Cell, Output, Score, Table

#: The datasets of the paper's ablations and of its study of sensitivity.
FOUR_SETS = ("wine", "glass", "thyroid", "letter")

#: The label of each ablation, its setting, and what it does in the words of a claim.
_ABLATIONS = (
    ("(i) No tanh", {"first_activation": "leaky_relu"}, "replacing F's tanh"),
    ("(ii) Only 1st norm", {"normalisation": "first"}, "omitting the second normalisation"),
    ("(iii) Only 2nd norm", {"normalisation": "second"}, "omitting the first normalisation"),
    ("(iv) 2nd norm, then 1st", {"normalisation": "reversed"}, "reversing the two normalisations"),
    ("(v) No normalisation", {"normalisation": "none"}, "omitting both normalisations"),
)


@per_protocol
def table4(study: Study) -> list[Output]:
    default = study.icl()
    rows: list[list[Cell]] = [[default.label, *map(default.score, study.datasets), ""]]
    claims: list[Output] = []
    for label, settings, action in _ABLATIONS:
        variant = study.icl(label, **settings)
        shown = mean_over_splits(changes(variant, default, study.datasets))
        rows.append(
            [label, *map(variant.score, study.datasets), Score(shown.mean if shown else None, form="+.1f")]
        )
        theirs = fmean(
            (variant.score(name).paper or 0) - (default.score(name).paper or 0) for name in FOUR_SETS
        )
        statement = Statement(
            "Table 4",
            f"{action[0].upper()}{action[1:]} lowers F1.",
            f"{theirs:+.1f} points of F1",
            f"Holds if mean F1 over the four datasets, on the same splits, falls. {OVER_SPLITS}",
            topic=f"the harm of {action}",
        )
        claims.append(statement.judge(mean_over_splits(changes(variant, default, FOUR_SETS)), below=0))
    note = (
        "F1 in percent. The change is from the default, on the same splits, averaged over the datasets that "
        "have both. The first normalisation runs across a row's windows and the second within each window. "
        "The temperature stays at 0.01 in every variant. The paper's default for glass is 28.9 here and 27.2 "
        "in its Table 2."
    )
    return [
        Table(study.name, study.title, ["Variant", *study.datasets, "Change"], rows, notes=[note]),
        *claims,
    ]
