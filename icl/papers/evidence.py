"""Estimates with their 95% intervals, and the one rule that turns an interval into a verdict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy

from icl.core.wording import counted
from icl.evaluation.significance import ALPHA, bootstrap_interval
from icl.papers.variant import MethodVariant
from icl.render.labels import split_range
from icl.render.outputs import ICL_PAPER, Claim, Needs, Verdict

#: A mean of fewer splits has no usable uncertainty, and decides nothing about one dataset.
MIN_SPLITS = 3
#: A claim about the paper's 30 datasets needs two thirds of them.
MIN_DATASETS = 20
#: The paper calls losses of 2.5 to 2.8 points of F1 small and one of 10.2 large. The line is ours.
SMALL_LOSS = 5.0
OVER_DATASETS = f"The interval is a bootstrap over datasets, of which it needs {MIN_DATASETS}."
OVER_SPLITS = f"The interval is Student's over splits, of which each dataset needs {MIN_SPLITS}."
ENOUGH_DATASETS = Needs(seeds=1, datasets=MIN_DATASETS)

#: For each dataset, one value a split.
Samples = Mapping[str, Sequence[float]]
_WORST_FIRST: tuple[Verdict, ...] = ("does not hold", "too few runs", "too close to call", "holds")


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, which is unbounded if it is unknown."""

    mean: float
    low: float
    high: float
    #: The runs behind it, in words.
    basis: str
    #: What there are too few of for a verdict, if anything.
    short_of: str = ""
    #: Other figures that a claim's wording may quote.
    facts: Mapping[str, Any] = field(default_factory=dict)

    def verdict(self, above: float = -np.inf, below: float = np.inf) -> Verdict:
        """On the claim that the true value lies above `above` and below `below`."""
        if self.short_of or not np.isfinite(self.low):
            return "too few runs"
        if above < self.low and self.high < below:
            return "holds"
        return "does not hold" if self.high < above or self.low > below else "too close to call"

    def uncertainty(self, form: str) -> str:
        """A signed `form` marks a difference, whose interval is said to exclude 0 if it does."""
        interval = f"95% interval {self.low:{form}} to {self.high:{form}}"
        if form.startswith("+") and not self.short_of and self.low * self.high > 0:
            interval += ", which excludes 0"
        has_interval = np.isfinite(self.low) and self.low < self.high
        parts = [interval if has_interval else "", self.basis, self.short_of and f"too few {self.short_of}"]
        return "; ".join(filter(None, parts))


def all_hold(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on a claim made of parts: one part that fails is enough to refute it."""
    return min(verdicts, key=_WORST_FIRST.index, default="too few runs")


@dataclass(frozen=True)
class Statement:
    """A claim before its evidence. The fields are those of `Claim`."""

    source: str
    text: str
    published: str
    rule: str = ""
    needs: Needs | None = Needs(seeds=MIN_SPLITS)
    paper: str = ICL_PAPER
    evidence: str = ""
    topic: str = ""

    def claim(self, ours: str, uncertainty: str, verdict: Verdict, **facts: Any) -> Claim:
        about = (self.rule, self.paper, self.evidence, self.needs, self.topic, facts)
        return Claim(self.source, self.text, self.published, ours, uncertainty, verdict, *about)

    def untested(self) -> Claim:
        return self.claim("–", "no dataset has the runs", "too few runs")

    def judge(
        self,
        found: Estimate | Mapping[str, Estimate | None] | None,
        above: float = -np.inf,
        below: float = np.inf,
        ours: str = "{mean} points of F1",
        form: str = "+.1f",
    ) -> Claim:
        """The claim that an estimate, or each of several named ones, lies between the bounds.

        It quotes the estimate that refutes it, or else the lowest that is open, or else the lowest. `ours`
        may name that estimate's `mean`, its name as `part`, and its facts.
        """
        estimates = found if isinstance(found, Mapping) else {"": found}
        known = {part: estimate for part, estimate in estimates.items() if estimate}
        if not known:
            return self.untested()
        verdicts = {part: estimate.verdict(above, below) for part, estimate in known.items()}
        part = min(
            known, key=lambda p: (verdicts[p] != "does not hold", verdicts[p] == "holds", known[p].mean)
        )
        quoted, uncertainty = known[part], known[part].uncertainty(form)
        verdict = all_hold(verdicts.get(name, "too few runs") for name in estimates)
        if verdict == "too few runs" and len(estimates) > 1:
            short = sum(verdicts.get(name, verdict) == verdict for name in estimates)
            uncertainty += f"; {short} of {len(estimates)} comparisons lack runs"
        facts = {"part": part, **quoted.facts}
        text = ours.format(mean=format(quoted.mean, form), **facts)
        return self.claim(
            text, uncertainty, verdict, mean=quoted.mean, low=quoted.low, high=quoted.high, **facts
        )


def samples(variant: MethodVariant, datasets: Iterable[str], metric: str = "f1") -> Samples:
    return {name: list(variant.values(name, metric).values()) for name in datasets}


def changes(
    variant: MethodVariant, base: MethodVariant, datasets: Iterable[str], metric: str = "f1"
) -> Samples:
    """`variant` minus `base`, on each split that both have."""
    return {name: np.subtract(*variant.paired(base, name, metric)).tolist() for name in datasets}


def mean_over_datasets(found: Samples, needed: int = MIN_DATASETS) -> Estimate | None:
    """For a statement about datasets in general: they are the sample, and one split of each will do."""
    means = [float(np.mean(values)) for values in found.values() if len(values)]
    if not means:
        return None
    short_of = "datasets" * (len(means) < needed)
    return Estimate(float(np.mean(means)), *bootstrap_interval(means), basis(found), short_of)


def mean_over_splits(found: Samples, percent: bool = False) -> Estimate | None:
    """For a statement about these very datasets, all of which it needs: only the splits are random.

    The interval of a `percent` ends at 0 and 100.
    """
    present = [np.asarray(values, dtype=float) for values in found.values() if len(values)]
    if not present:
        return None
    mean, sizes = float(np.mean([values.mean() for values in present])), np.array([len(v) for v in present])
    is_short = {"datasets": len(present) < len(found), "splits": sizes.min() < MIN_SPLITS}
    short_of = " and ".join(what for what, short in is_short.items() if short)
    estimate = Estimate(mean, -np.inf, np.inf, basis(found), short_of)
    if is_short["splits"]:
        return estimate
    variances, half = np.array([values.var(ddof=1) for values in present]) / sizes / len(present) ** 2, 0.0
    if (total := variances.sum()) > 0:
        # Welch and Satterthwaite's degrees of freedom for a sum of unequal variances.
        freedom = 1 / ((variances / total) ** 2 / (sizes - 1)).sum()
        half = float(scipy.special.stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(total))
    low, high = np.clip([mean - half, mean + half], *((0, 100) if percent else (-np.inf, np.inf))).tolist()
    return replace(estimate, low=low, high=high)


def basis(found: Samples) -> str:
    """Such as "6 datasets, 3 to 5 splits"."""
    sizes = [len(values) for values in found.values() if len(values)]
    return (
        split_range(sizes) if len(found) == 1 else f"{counted(len(sizes), 'dataset')}, {split_range(sizes)}"
    )
