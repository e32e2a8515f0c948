"""Appendix C: KNN with 1 to 20 neighbours."""

from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report import published
from icl.report.comparison import Comparison, Contender
from icl.report.leaderboard import leaderboard_table
from icl.report.leads import lead_claim, pairwise_leads
from icl.report.paper.leaderboards import protocol_notes
from icl.report.render.outputs import Output
from icl.report.results import Results, changed_settings

_PAPERS_K = 5


def knn_k(experiment: Experiment, records: list[Record]) -> list[Output]:
    """F1 for each K, and the two things that the paper says of them."""
    results = Results(records)
    theirs = ", ".join(f"{f1} for K = {k}" for k, f1 in published.KNN_F1_BY_K.items())
    notes = [
        f"KNN without a setting has K = {_PAPERS_K}. The paper's means over its 30 datasets are {theirs}.",
        *protocol_notes(experiment),
    ]
    table = leaderboard_table(experiment.name, experiment.title, Comparison.of(experiment, results), notes)

    by_k = {
        k: Contender(results, "knn", changed_settings("knn", {"n_neighbors": k}))
        for k in published.KNN_F1_BY_K
    }
    others = Comparison.as_in_paper(results, [method for method in published.BASELINES if method != "knn"])
    best = lead_claim(
        "Appendix C",
        f"K = {_PAPERS_K} gives KNN its highest mean F1.",
        theirs,
        pairwise_leads(others.among(by_k[k] for k in sorted(by_k, key=lambda k: k != _PAPERS_K))),
    )
    strongest = lead_claim(
        "Appendix C",
        "With every K tried, KNN has a higher mean F1 than the other ten baselines.",
        f"at least {min(published.KNN_F1_BY_K.values())} against IForest's 58.2",
        [lead for knn in by_k.values() for lead in pairwise_leads(others.among([knn, *others.contenders]))],
    )
    return [table, best, strongest]
