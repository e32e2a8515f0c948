"""What each way of choosing a detector would have picked, and the AUC it would have got."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from icl.compare.leads import Estimate
from icl.compare.scores import Scores
from icl.core.arrays import Floats
from icl.core.methods import method_label
from icl.core.wording import counted
from icl.evaluation.sketch import decode_ranks
from icl.papers.frames import plan_of, under_protocol

EM, MV, RANDOM, CONSENSUS, HINDSIGHT = "EM", "MV", "Random pick", "Consensus", "Best in hindsight"
EM_GOIX, MV_GOIX = "EM, arithmetic mean", "MV, arithmetic mean"
#: Goix averages the areas themselves over the draws; `icl select` averages their logarithms.
CRITERIA = (EM, MV, EM_GOIX, MV_GOIX)


@dataclass(frozen=True)
class Picks:
    """The study on one pool. Only splits on which the whole pool has run and could be judged count."""

    pool: list[str]
    #: The test AUC of each strategy, and of always taking one member of the pool. The column `pick` of its
    #: runs has the method that a criterion picked.
    scores: Scores
    #: Datasets on which the criteria gave no pick, with the cause.
    refused: dict[str, str]

    @property
    def main_strategies(self) -> list[str]:
        return [EM, MV, CONSENSUS, RANDOM, *self.fixed_choices, HINDSIGHT]

    @property
    def fixed_choices(self) -> list[str]:
        return [method for method in ("iforest", "knn_scaled") if method in self.pool]

    @property
    def coverage(self) -> str:
        return f"{counted(len(self.scores.datasets), 'dataset')}, {self.scores.split_counts} each"

    def gain(self, strategy: str, rival: str = RANDOM) -> Estimate | None:
        return self.scores.lead(strategy, rival, over="datasets")


def picks_of(runs: pd.DataFrame, measure: str) -> Picks:
    """Replay every strategy on the experiment's runs that take `measure`."""
    plan = replace(plan_of(runs), blocks=[b for b in plan_of(runs).blocks if measure in b.measures])
    own = under_protocol(runs, plan.protocol)
    own = own.loc[[bool(record.details.get(measure)) for record in own["record"]]]
    pool, own = plan.methods, own[own["name"].isin(plan.variants)]
    rows, refused = [], {}
    for (dataset, seed), split in own.groupby(["dataset", "seed"]):
        if len(split) < max(len(pool), 2):
            continue
        split = split.set_index("method").loc[pool]
        auc, details = split["auc"], [record.details[measure] for record in split["record"]]
        if (goodness := _goodness(details)) is None:
            causes = (kept["refused"] for kept in details if "refused" in kept)
            refused[dataset] = next(causes, "No draw had hits for every detector.")
            continue
        goodness[CONSENSUS] = centrality(np.array([decode_ranks(kept["ranks"]) for kept in details]))
        for name, values in goodness.items():
            # A tie is broken at random, so it earns the mean of the tied detectors.
            rows.append((dataset, seed, name, auc[values == values.max()].mean(), pool[values.argmax()]))
        fixed = {RANDOM: auc.mean(), HINDSIGHT: auc.max(), **auc}
        rows += [(dataset, seed, name, value, "") for name, value in fixed.items()]

    frame = pd.DataFrame(rows, columns=["dataset", "seed", "name", "auc", "pick"])
    datasets = [name for name in plan.datasets if name in set(frame["dataset"])]
    labels = {name: name for name in (*CRITERIA, CONSENSUS, RANDOM)}
    labels |= {method: f"Always {method_label(method)}" for method in pool} | {HINDSIGHT: HINDSIGHT}
    scores = Scores.of(frame, "auc", datasets=datasets, methods=labels, labels=labels)
    unpicked = [name for name in plan.datasets if name in refused and name not in datasets]
    return Picks(pool, scores, {name: refused[name] for name in unpicked})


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
