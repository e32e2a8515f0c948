"""What a claim's measure returns, and the measures that most claims share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from icl.compare.leads import FEWEST_SPLITS, Estimate, Over, estimate
from icl.compare.scores import Scores
from icl.papers import printed
from icl.papers.frames import scores_of
from icl.render.labels import p_text

#: A claim about the paper's 30 datasets needs two thirds of them.
MIN_DATASETS = 20

#: Variants by name. YAML cannot join lists, so they may be nested.
Names = str | Sequence["Names"]


@dataclass(frozen=True)
class Evidence:
    """A measured value with its 95% interval, which is unbounded if it is unknown."""

    mean: float
    low: float
    high: float
    #: The runs behind it, in words.
    basis: str
    #: What there are too few of for a verdict, if anything.
    short_of: str = ""
    #: Other figures that a claim's wording may quote.
    facts: Mapping[str, Any] = field(default_factory=dict)
    #: False if the test over datasets does not find the difference that the interval shows.
    confirmed: bool = True
    #: True if `low` and `high` are no interval, but the least and the most that the missing runs could give.
    is_range: bool = False
    #: True if the method under test has yet to run on a dataset that its rival has.
    is_partial: bool = False

    @classmethod
    def exact(cls, value: float, basis: str, short_of: str = "", **facts: Any) -> "Evidence":
        return cls(value, value, value, basis, short_of, facts)

    def noting(self, **facts: Any) -> "Evidence":
        return replace(self, facts={**self.facts, **facts})


#: The evidence for each part of a claim, by name. A part without runs has None.
Parts = Mapping[str, Evidence | None]


def over_datasets(found: Estimate | None, needed: int = MIN_DATASETS) -> Evidence | None:
    """For a statement about datasets in general: they are the sample, and one split of each will do."""
    if found is None:
        return None
    test = f"; {'Holm' if found.tests > 1 else 'Wilcoxon'}'s p = {p_text(found.p)}"
    confirmed = found.reading == ("ahead" if found.mean > 0 else "behind")
    facts = {
        "datasets": found.datasets,
        "losses": found.test.losses,
        "is_behind": confirmed and found.high < 0,
    }
    basis = found.basis + test * found.has_interval
    short_of = "datasets" * (found.datasets < needed)
    return Evidence(found.mean, found.low, found.high, basis, short_of, facts, confirmed)


def over_splits(found: Estimate | None, needed: int, percent: bool = False) -> Evidence | None:
    """For a statement about `needed` named datasets, of which each must have enough splits."""
    if found is None:
        return None
    is_short = {"datasets": found.datasets < needed, "splits": found.min_splits < FEWEST_SPLITS}
    low, high = (max(found.low, 0), min(found.high, 100)) if percent else (found.low, found.high)
    if is_short["splits"]:
        low, high = -np.inf, np.inf
    return Evidence(found.mean, low, high, found.basis, " and ".join(k for k in is_short if is_short[k]))


def mean_of_splits(samples: Mapping[str, Sequence[float]], percent: bool = False) -> Evidence | None:
    """The mean of one value a split, over all the datasets in `samples`."""
    return over_splits(estimate(samples, over="splits"), len(samples), percent)


def over_collection(differences: pd.DataFrame, scores: Scores) -> Evidence | None:
    """For a statement about the paper's datasets, from differences of shape (datasets, seeds).

    The interval covers the luck of splits. Datasets without runs widen it: their values are predicted from
    the other datasets' by Pólya's urn (the Bayesian bootstrap), whose variance is added.
    """
    found = estimate(differences, over="splits")
    if found is None:
        return None
    means = differences.mean(axis=1).dropna()
    lacking = sum(
        all(scores.cell(name, method).paper_mark != printed.NOT_AVAILABLE for method in scores.methods)
        for name in printed.OBTAINED.difference(means.index)
    )
    variance = means.var(ddof=0) * lacking / ((len(means) + 1) * (len(means) + lacking))
    half = float(np.hypot(found.high - found.mean, 1.96 * np.sqrt(variance)))
    short_of = "datasets" if found.datasets < MIN_DATASETS else "splits" * (not found.has_interval)
    return Evidence(found.mean, found.mean - half, found.mean + half, found.basis, short_of)


def leads(
    runs: pd.DataFrame,
    of: Names,
    against: Names,
    over: Over,
    metric: str = "f1",
    datasets: Sequence[str] | None = None,
    family: Names = (),
) -> Parts:
    """The lead of each variant in `of` over each in `against`, on `datasets` or else on the paper's.

    Over datasets, Holm's correction covers the rivals in `against` and in `family`.
    """
    rivals = list(dict.fromkeys(flat([against, family])))
    scores = scores_of(runs, metric, [*flat(of), *rivals], datasets or printed.DATASETS)
    found: dict[str, Evidence | None] = {}
    for first in flat(of):
        tested = scores.leads(first, rivals) if over == "datasets" else {}
        for rival in flat(against):
            if over == "datasets":
                lead = over_datasets(tested.get(rival))
            elif datasets:
                lead = over_splits(scores.lead(first, rival, over="splits"), len(datasets))
            else:
                pair = scores.select(methods=[first, rival])
                lead = over_collection(pair.of_method(first) - pair.of_method(rival), pair)
            found[f"{scores.label(first)} over {scores.label(rival)}"] = between(lead, scores, first, rival)
    return found


def leads_in(values: pd.DataFrame, source: Scores, against: Names) -> Parts:
    """ICL's leads over datasets in a statistic of `source` of shape (datasets, methods), such as ranks."""
    scores, splits = Scores.from_means(values), source.select(values.index).splits.to_numpy()
    found = {}
    for rival, lead in scores.leads("icl", flat(against)).items():
        lead = replace(lead, min_splits=int(splits.min()), max_splits=int(splits.max()))
        found[rival] = between(over_datasets(lead), scores, "icl", rival)
    return found


def between(lead: Evidence | None, scores: Scores, first: str, rival: str) -> Evidence | None:
    """A lead with the two labels, and with the two means on the splits that both have."""
    if lead is None:
        return None
    own = scores.of_method(first).where(scores.of_method(rival).notna()).mean(axis=1).mean()
    lead = replace(lead, is_partial=bool(scores.means[rival][scores.means[first].isna()].count()))
    return lead.noting(first=scores.label(first), rival=scores.label(rival), own=own, other=own - lead.mean)


def level(runs: pd.DataFrame, of: str, metric: str, datasets: Sequence[str]) -> Evidence | None:
    """One variant's mean of a metric in percent."""
    values = scores_of(runs, metric, [of], datasets).of_method(of)
    return over_splits(estimate(values, over="splits"), len(datasets), percent=True)


def lead_text(lead: Estimate | None) -> str | None:
    """A table cell such as "+1.2 (-0.3 to +2.7)"."""
    if lead is None:
        return None
    return f"{lead.mean:+z.1f}" + f" ({lead.interval()})" * lead.has_interval


def flat(names: Names) -> Iterator[str]:
    if isinstance(names, str):
        yield names
    else:
        for part in names:
            yield from flat(part)
