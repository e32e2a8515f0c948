"""How the studies estimate a quantity, and the rules that turn an estimate into a verdict."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from icl.core.wording import counted
from icl.evaluation.significance import ALPHA, bootstrap_interval
from icl.report.claims import MIN_DATASETS, MIN_SPLITS, NO_RUNS, above, all_hold
from icl.report.render.labels import count_range
from icl.report.render.outputs import ICL_PAPER, Claim, Verdict
from icl.report.studies.study import Variant

#: The paper calls losses of 2.5 to 2.8 points of F1 small and one of 10.2 large. The line is ours.
SMALL_LOSS = 5.0
OVER_DATASETS = f"The interval is a bootstrap over datasets, of which it needs {MIN_DATASETS}."
OVER_SPLITS = f"The interval is Student's over splits, of which each dataset needs {MIN_SPLITS}."

#: For each dataset, one value a split.
Samples = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Estimate:
    """A mean over datasets with its 95 % interval, and whether enough runs stand behind it to decide."""

    mean: float
    low: float
    high: float
    basis: str
    enough: bool
    #: What there are too few of, unless there are enough.
    short_of: str = "datasets"

    def above(self, threshold: float) -> Verdict:
        return above(self.low, self.high, threshold) if self.enough else "undecided"

    def below(self, threshold: float) -> Verdict:
        return above(-self.high, -self.low, -threshold) if self.enough else "undecided"

    def within(self, centre: float, margin: float) -> Verdict:
        return all_hold([self.above(centre - margin), self.below(centre + margin)])

    def uncertainty(self, form: str) -> str:
        interval = f"95% interval {self.low:{form}} to {self.high:{form}}; " if np.isfinite(self.low) else ""
        return interval + self.basis + ("" if self.enough else f"; too few {self.short_of}")


def changes(variant: Variant, base: Variant, datasets: Iterable[str], metric: str = "f1") -> Samples:
    """`variant` minus `base`, on each split that both have."""
    pairs = {name: (variant.values(name, metric), base.values(name, metric)) for name in datasets}
    return {name: [a[seed] - b[seed] for seed in a if seed in b] for name, (a, b) in pairs.items()}


def over_datasets(samples: Samples) -> Estimate | None:
    """For a statement about datasets in general: they are the sample, and one split of each will do."""
    means = [float(np.mean(values)) for values in samples.values() if len(values)]
    if not means:
        return None
    return Estimate(
        float(np.mean(means)), *bootstrap_interval(means), basis(samples), len(means) >= MIN_DATASETS
    )


def over_splits(samples: Samples) -> Estimate | None:
    """For a statement about these very datasets, all of which it needs: only the splits are random."""
    present = [np.asarray(values, dtype=float) for values in samples.values() if len(values)]
    if not present:
        return None
    mean, sizes = float(np.mean([values.mean() for values in present])), np.array([len(v) for v in present])
    half = np.inf
    if sizes.min() >= MIN_SPLITS:
        variances = np.array([values.var(ddof=1) for values in present]) / sizes / len(present) ** 2
        half = 0.0
        if (total := variances.sum()) > 0:
            # Welch and Satterthwaite's degrees of freedom for a sum of unequal variances.
            freedom = 1 / ((variances / total) ** 2 / (sizes - 1)).sum()
            half = float(stats.t.ppf(1 - ALPHA / 2, freedom) * np.sqrt(total))
    is_short = {"datasets": len(present) < len(samples), "splits": sizes.min() < MIN_SPLITS}
    short_of = " and ".join(what for what, short in is_short.items() if short)
    return Estimate(mean, mean - half, mean + half, basis(samples), not short_of, short_of)


def percent_over_splits(samples: Samples) -> Estimate | None:
    """`over_splits` for percentages, whose interval must end at 0 and 100."""
    found = over_splits(samples)
    if found is None or not np.isfinite(found.low):
        return found
    return replace(found, low=max(found.low, 0.0), high=min(found.high, 100.0))


def basis(samples: Samples) -> str:
    """Such as "6 datasets, 3 to 5 splits"."""
    sizes = [len(values) for values in samples.values() if len(values)]
    splits = split_range(sizes)
    return splits if len(samples) == 1 else f"{counted(len(sizes), 'dataset')}, {splits}"


def split_range(sizes: Iterable[int]) -> str:
    return count_range([size for size in sizes if size] or [0], "split")


@dataclass(frozen=True)
class Statement:
    """A claim before its evidence."""

    source: str
    text: str
    published: str
    rule: str
    paper: str = ICL_PAPER
    #: As in `Claim`.
    evidence: str = ""

    def claim(self, ours: str, uncertainty: str, verdict: Verdict) -> Claim:
        return Claim(
            self.source,
            self.text,
            self.published,
            ours,
            uncertainty,
            verdict,
            self.rule,
            self.paper,
            self.evidence,
        )

    def untested(self) -> Claim:
        return self.claim("–", NO_RUNS, "undecided")

    def judged(
        self,
        estimate: Estimate | None,
        test: Callable[[Estimate], Verdict],
        ours: str = "{} points of F1",
        form: str = "+.1f",
    ) -> Claim:
        """The claim with `test`'s verdict. The estimate's mean takes the place of {} in `ours`."""
        return self.judged_on_all({"": estimate}, test, ours, form)

    def judged_on_all(
        self,
        estimates: Mapping[str, Estimate | None],
        test: Callable[[Estimate], Verdict],
        ours: str = "{} points of F1 for {part}",
        form: str = "+.1f",
    ) -> Claim:
        """A claim that needs `test` to hold for every named part. It quotes one that fails, or the lowest."""
        known = {part: estimate for part, estimate in estimates.items() if estimate}
        if not known:
            return self.untested()
        worst_first: list[Verdict] = ["does not hold", "undecided", "holds"]
        part = min(known, key=lambda part: (worst_first.index(test(known[part])), known[part].mean))
        verdict, uncertainty = test(known[part]), known[part].uncertainty(form)
        if missing := len(estimates) - len(known):
            uncertainty += f"; no runs for {missing} of {len(estimates)} comparisons"
            verdict = "undecided" if verdict == "holds" else verdict
        return self.claim(ours.format(format(known[part].mean, form), part=part), uncertainty, verdict)
