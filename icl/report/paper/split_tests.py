"""The paper's own significance claims, which pair the splits of one dataset."""

from collections.abc import Sequence
from dataclasses import dataclass

from icl.core.wording import counted, listed
from icl.evaluation.significance import ALPHA, Paired, wilcoxon
from icl.report.claims import all_hold
from icl.report.comparison import Contender
from icl.report.render.labels import count_range
from icl.report.render.outputs import Claim, Verdict

_RULE = (
    "Wilcoxon tests over paired splits, one-sided, the reading that is kinder to the paper. Holds if every "
    "dataset reaches the level. Does not hold if one misses it with as many splits as the paper had, or if "
    "ICL is significantly behind on one."
)


@dataclass(frozen=True)
class SplitTest:
    """ICL against one rival on one dataset, and whether it reaches the level that the paper reports."""

    dataset: str
    rival: str
    test: Paired
    verdict: Verdict

    @classmethod
    def of(
        cls, dataset: str, icl: Contender, rival: Contender, level: float, papers_splits: int
    ) -> "SplitTest":
        test = wilcoxon(*icl.paired(rival, dataset, "f1"))
        verdict: Verdict = "undecided"
        if test.ahead and test.p / 2 < level:
            verdict = "holds"
        elif test.pairs >= papers_splits or (not test.ahead and test.p < ALPHA):
            verdict = "does not hold"
        return cls(dataset, rival.label, test, verdict)


def split_test_claim(source: str, statement: str, published: str, tests: Sequence[SplitTest]) -> Claim:
    """The claim that every one of `tests` reaches its level."""
    reached = [test.dataset for test in tests if test.verdict == "holds"]
    missed = [test.dataset for test in tests if test.verdict == "does not hold"]
    ours = "; ".join(
        f"{word} on {listed(names)}" for word, names in (("reached", reached), ("missed", missed)) if names
    )
    uncertainty = count_range([test.test.pairs for test in tests], "paired split")
    if short := len(tests) - len(reached) - len(missed):
        uncertainty += f"; too few to tell on {counted(short, 'dataset')}"
    verdict = all_hold(test.verdict for test in tests)
    return Claim(source, statement, published, ours or "–", uncertainty, verdict, _RULE)
