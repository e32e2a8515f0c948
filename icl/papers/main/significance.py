"""What Tables 2, 3 and 6 show beyond their cells: the paper's tests, and those that it does not run."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from icl.compare.leads import Estimate
from icl.compare.plots import critical_difference
from icl.compare.tables import leads_table, split_leads_table
from icl.core.wording import counted, listed
from icl.evaluation.significance import ALPHA, ranks
from icl.papers import printed
from icl.papers.evidence import Evidence, Names, Parts, leads_in
from icl.papers.frames import Drawn, per_protocol, plan_of, scores_of, twelve
from icl.render.labels import split_range
from icl.render.outputs import Table

_WINS = "ICL against the paper's runner-up in F1, where it reports a win with p < 0.0001 from 20 splits"


@per_protocol
def significance(runs: pd.DataFrame) -> Drawn:
    """Wilcoxon tests over datasets and over splits, and Friedman's test, for F1 and AUC."""
    plan, outputs = plan_of(runs), Drawn()
    for metric, name in (("f1", plan.name), ("auc", f"{plan.name}-auc")):
        scores = scores_of(runs, metric).started()
        if len(scores.complete().methods) < 2:
            continue
        keep = ["icl"] if "icl" in scores.methods else []
        drawn: Drawn = [*critical_difference(f"{name}-ranks-diagram", scores, keep)]
        # Each table is one family for Holm's correction, as it is in the verdict.
        for part, family in (("datasets", printed.BASELINES), ("control", ["knn_scaled"])) if keep else ():
            drawn += leads_table(f"{name}-{part}", scores, "icl", [m for m in family if m in scores.methods])
        if keep and metric == "f1":
            drawn += split_leads_table(f"{name}-splits", scores, "icl")
            wins = split_leads_table(f"{name}-wins", twelve(runs), "icl", _runners_up(runs))
            drawn += [replace(table, title=_WINS) for table in wins]
        outputs += [replace(o, detail=True) if isinstance(o, Table) and metric != "f1" else o for o in drawn]
    return outputs


def leads_in_rank(runs: pd.DataFrame, against: Names) -> Parts:
    scores = twelve(runs)
    means = scores.means.dropna()
    if means.empty:
        return {}
    # Negated, since a lead is positive for the better method and the best rank is the lowest.
    found = leads_in(-pd.DataFrame(ranks(means), means.index, means.columns), scores, against)
    return {
        rival: lead and lead.noting(own=-lead.facts["own"], other=-lead.facts["other"])
        for rival, lead in found.items()
    }


def papers_wins(runs: pd.DataFrame, level: float) -> Evidence | None:
    scores, rivals = twelve(runs), _runners_up(runs)
    tests = {name: (scores.select([name]).lead("icl", rivals[name], over="splits"), 20) for name in rivals}
    return largest_p(tests, level)


def largest_p(tests: Mapping[str, tuple[Estimate | None, int]], level: float) -> Evidence | None:
    """The largest one-sided p of Wilcoxon's tests, given each dataset's lead and the paper's splits.

    A dataset's p is final once it has as many splits as the paper had, or if ICL is significantly behind.
    """
    if not any(lead for lead, _ in tests.values()):
        return None
    p, final = dict.fromkeys(tests, 1.0), set()
    for name, (lead, splits) in tests.items():
        if lead:
            p[name] = lead.test.p / 2 if lead.test.ahead else 1 - lead.test.p / 2
            if lead.test.pairs >= splits or p[name] > 1 - ALPHA / 2:
                final.add(name)
    groups = {
        "reached": [name for name in tests if p[name] < level],
        "missed": [name for name in tests if p[name] >= level and name in final],
    }
    outcome = "; ".join(f"{word} on {listed(names)}" for word, names in groups.items() if names) or "–"
    short = len(tests) - sum(map(len, groups.values()))
    basis = split_range(lead.test.pairs for lead, _ in tests.values() if lead)
    basis += f"; too few to tell on {counted(short, 'dataset')}" * bool(short)
    least, most = max((p[name] for name in final), default=0.0), max(p.values())
    return Evidence(most, least, most, basis, facts={"outcome": outcome}, is_range=True)


def _runners_up(runs: pd.DataFrame) -> dict[str, str]:
    """The paper's second method on each dataset where it has ICL strictly first."""
    cells = twelve(runs).reported_means
    others = cells.drop(columns="icl")
    return others[cells["icl"] > others.max(axis=1)].idxmax(axis=1).to_dict()
