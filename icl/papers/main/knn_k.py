"""Appendix C: KNN with 1 to 20 neighbours."""

from dataclasses import replace

from icl.papers import printed as papers
from icl.papers.comparison import Comparison
from icl.papers.evidence import Statement
from icl.papers.leaderboard import leaderboard_table
from icl.papers.margins import LEAD_NEEDS, lead_claim, pairwise_leads
from icl.papers.study import Study, per_protocol
from icl.render.outputs import Output

_PAPERS_K = 5


@per_protocol
def knn_k(study: Study) -> list[Output]:
    """F1 for each K, and the two things that the paper says of them."""
    theirs = ", ".join(f"{f1} for K = {k}" for k, f1 in papers.KNN_F1_BY_K.items())
    note = (
        f"F1. KNN without a setting has K = {_PAPERS_K}. The paper's means over its 30 datasets are {theirs}."
    )
    widths = sorted(papers.KNN_F1_BY_K, key=lambda k: k != _PAPERS_K)
    knns = [study.variant("knn", {"n_neighbors": k}) for k in widths]
    others = [study.variant(method) for method in papers.BASELINES if method != "knn"]
    best = Statement(
        "Appendix C",
        f"K = {_PAPERS_K} gives KNN its highest mean F1.",
        theirs,
        "",
        replace(LEAD_NEEDS, methods=["knn"]),
        topic=f"K = {_PAPERS_K} as KNN's best setting",
    )
    strongest = Statement(
        "Appendix C",
        "With every K tried, KNN has a higher mean F1 than the other ten baselines.",
        f"at least {min(papers.KNN_F1_BY_K.values())} against IForest's 58.2",
        "",
        replace(LEAD_NEEDS, methods=papers.BASELINES),
        topic="KNN's lead with every K",
    )
    over_others = {
        f"{knn.label} over {rival}": lead
        for knn in knns
        for rival, lead in pairwise_leads(Comparison([knn, *others])).items()
    }
    return [
        leaderboard_table(study.name, study.title, study.comparison(), [note]),
        lead_claim(best, pairwise_leads(Comparison(knns))),
        lead_claim(strongest, over_others),
    ]
