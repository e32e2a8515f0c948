"""What each way of choosing a detector would have picked, and the AUC it would have got."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from icl.core.arrays import Floats
from icl.evaluation.sketch import decode_ranks
from icl.harness.record import Record
from icl.papers.frames import plan_of, under_protocol

EM, MV, RANDOM, CONSENSUS, HINDSIGHT = "EM", "MV", "Random pick", "Consensus", "Best in hindsight"
EM_GOIX, MV_GOIX = "EM, arithmetic mean", "MV, arithmetic mean"
#: Goix averages the areas themselves over the draws; `icl select` averages their logarithms.
CRITERIA = (EM, MV, EM_GOIX, MV_GOIX)


@dataclass(frozen=True)
class Picks:
    """The study on one pool. Only splits on which the whole pool has run and could be judged count."""

    pool: list[str]
    #: By dataset, then by strategy or member of the pool: the test AUC in each split.
    aucs: dict[str, dict[str, list[float]]]
    #: By dataset, then by criterion: the method picked in each split.
    picked: dict[str, dict[str, list[str]]]
    #: Datasets on which the criteria gave no pick, with the cause.
    refused: dict[str, str]

    def means(self, strategy: str) -> Floats:
        """Shape (datasets,): the mean AUC over each dataset's splits."""
        return np.array([np.mean(by_strategy[strategy]) for by_strategy in self.aucs.values()])


def picks_of(runs: pd.DataFrame, measure: str) -> Picks:
    """Replay every strategy on the experiment's runs that take `measure`."""
    plan = replace(plan_of(runs), blocks=[b for b in plan_of(runs).blocks if measure in b.measures])
    pool, own = plan.methods, under_protocol(runs, plan.protocol)
    by_cell = own.groupby(["name", "dataset"])["record"].agg(list).to_dict()
    splits: dict[tuple[str, int], dict[str, Record]] = defaultdict(dict)
    for name, datasets in plan.variants().items():
        for record in (record for dataset in datasets for record in by_cell.get((name, dataset), [])):
            if record.details.get(measure):
                splits[record.run.dataset, record.run.seed][record.run.method] = record

    picks = Picks(pool, {}, {}, {})
    for (dataset, _), found in splits.items():
        if len(found) < max(len(pool), 2):
            continue
        details = [found[method].details[measure] for method in pool]
        goodness = _goodness(details)
        if goodness is None:
            causes = [own["refused"] for own in details if "refused" in own]
            picks.refused[dataset] = causes[0] if causes else "No draw had hits for every detector."
            continue
        auc = np.array([found[method].metrics["auc"] for method in pool])
        goodness[CONSENSUS] = centrality(np.array([decode_ranks(own["ranks"]) for own in details]))
        # A tie is broken at random, so it earns the mean of the tied detectors.
        outcomes = {name: auc[values == values.max()].mean() for name, values in goodness.items()}
        outcomes |= {RANDOM: auc.mean(), HINDSIGHT: auc.max(), **dict(zip(pool, auc, strict=True))}
        for name, value in outcomes.items():
            picks.aucs.setdefault(dataset, defaultdict(list))[name].append(float(value))
        for name, values in goodness.items():
            picks.picked.setdefault(dataset, defaultdict(list))[name].append(pool[int(np.argmax(values))])
    for dataset in picks.aucs:
        picks.refused.pop(dataset, None)
    return picks


def centrality(scores: Floats) -> Floats:
    """For scores of shape (detectors, rows): each one's rank correlation with the others' mean ranks."""
    ranks = pd.DataFrame(scores).rank(axis=1).to_numpy()
    ranks = ranks - ranks.mean(axis=1, keepdims=True)
    others = ranks.sum(axis=0) - ranks
    norms = np.linalg.norm(ranks, axis=1) * np.linalg.norm(others, axis=1)
    return (ranks * others).sum(axis=1) / np.where(norms > 0, norms, np.inf)


def _goodness(details: list[dict[str, list[float]]]) -> dict[str, Floats] | None:
    """Each criterion's value for each detector, higher being better, by the rules of `rank_detectors`."""
    judged = np.array(["refused" not in own for own in details])
    if judged.sum() < 2:
        return None
    em, mv = (
        np.array([own[key] for own in details if key in own], dtype=float) for key in ("log_em", "log_mv")
    )
    usable = ~np.isnan(em).any(axis=0)
    if usable.sum() < min(2, len(usable)):
        return None
    em, mv = em[:, usable], mv[:, usable]
    values = (em.mean(axis=1), -mv.mean(axis=1), np.exp(em).mean(axis=1), -np.exp(mv).mean(axis=1))
    goodness = {name: np.full(len(details), -np.inf) for name in CRITERIA}
    for name, value in zip(CRITERIA, values, strict=True):
        goodness[name][judged] = value
    return goodness
