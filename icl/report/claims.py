"""The rules that all claims share."""

from collections.abc import Iterable

from icl.report.render.outputs import ICL_PAPER, Claim, Verdict

#: A mean of fewer splits has no usable uncertainty, and decides nothing about one dataset.
MIN_SPLITS = 3
#: A claim about the paper's 30 datasets needs two thirds of them.
MIN_DATASETS = 20
NO_RUNS = "No dataset has the runs it needs."


def above(low: float, high: float, threshold: float = 0.0) -> Verdict:
    """Whether a quantity known to lie between `low` and `high` exceeds `threshold`."""
    if low > threshold:
        return "holds"
    return "does not hold" if high < threshold else "undecided"


def all_hold(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on a claim made of parts: one part that fails is enough to refute it."""
    found = set(verdicts)
    if "does not hold" in found:
        return "does not hold"
    return "holds" if found == {"holds"} else "undecided"


def undecided(
    source: str, statement: str, published: str, rule: str, why: str, paper: str = ICL_PAPER
) -> Claim:
    """A claim that the stored runs cannot test, for the reason `why`."""
    return Claim(source, statement, published, "–", why, "undecided", rule, paper)
