"""Does the paper reproduce? Five sentences, worded from the claims' verdicts and numbers."""

from collections.abc import Mapping, Sequence

from icl.papers.main.agreement import NEAR
from icl.render.outputs import GOIX_PAPER, ICL_PAPER, Claim

_BY_DATASET, _MEAN = "ICL's F1 by dataset", "ICL's mean F1"
_DEEP, _CLASSICAL = "ICL's lead over the deep baselines", "ICL's lead over the classical methods"
_SCALED = "ICL's lead over scaled KNN in F1"
_PICKS = ("EM's pick on unlabelled tables", "MV's pick on unlabelled tables")
#: The topics of the claims that the verdict leads with.
HEADLINES = (
    _BY_DATASET,
    _MEAN,
    _DEEP,
    "the deep baselines over datasets",
    "ICL's lead in AUC",
    _CLASSICAL,
    "ICL's best mean rank",
    _SCALED,
    "Table 10's AUC of 88.1",
    "EM's agreement in the novelty setting",
    _PICKS[0],
)
_MOST_NAMED = 6


def answer(claims: Sequence[Claim]) -> list[str]:
    """ICL's numbers, its lead over the deep baselines and over KNN, what fails, and the worth of EM/MV."""
    judged = {claim.topic: claim for claim in claims if claim.verdict != "too few runs" and claim.facts}
    return [
        _numbers(judged.get(_BY_DATASET), judged.get(_MEAN)),
        _deep(judged.get(_DEEP)),
        _knn(judged.get(_CLASSICAL), judged.get(_SCALED)),
        _failures([claim for claim in claims if claim.paper == ICL_PAPER]),
        _criteria(judged),
    ]


def _numbers(by_dataset: Claim | None, mean: Claim | None) -> str:
    if not (by_dataset and mean):
        return "There are too few runs to say whether ICL's numbers reproduce."
    cells_hold, has_gap = by_dataset.verdict == "holds", mean.verdict == "does not hold"
    extent = "reproduce" if mean.verdict == "holds" else "largely reproduce"
    gap = mean.facts["mean"]
    compared = f"is {abs(gap):.1f} points {'higher' if gap > 0 else 'lower'}" if has_gap else "shows no gap"
    count = "{agreeing} of {datasets} datasets".format(**by_dataset.facts)
    figures = "{own:.1f} against {other:.1f}; 95% interval {low:+.1f} to {high:+.1f}".format(**mean.facts)
    return (
        f"ICL's numbers {extent if cells_hold else 'do not reproduce'}: its F1 is within {NEAR} of "
        f"the paper's on {count}, {'but' if cells_hold == has_gap else 'and'} its mean {compared} "
        f"({figures})."
    )


def _deep(claim: Claim | None) -> str:
    if not claim:
        return "There are too few runs to say whether it beats the deep baselines."
    if claim.verdict == "holds":
        return f"It beats all the deep baselines, the closest by {claim.facts['mean']:.1f} points of mean F1."
    return f"Among the deep baselines, it {_against(claim, claim.facts['rival'])}."


def _knn(classical: Claim | None, scaled: Claim | None) -> str:
    clauses = []
    if classical:
        rival = classical.facts["rival"]
        clauses.append(_against(classical, rival if rival == "KNN" else f"the classical {rival}"))
    if scaled:
        clauses.append(_against(scaled, "KNN on scaled features") + ", which the paper did not try")
    if not clauses:
        return "There are too few runs to say whether it beats KNN."
    return f"It {', and it '.join(clauses)}."


def _against(claim: Claim, rival: str) -> str:
    verb = {"holds": "beats", "does not hold": "loses to"}.get(claim.verdict, "does not clearly beat")
    return f"{verb} {rival} ({claim.facts['own']:.1f} against {claim.facts['other']:.1f})"


def _failures(claims: Sequence[Claim]) -> str:
    failed = [claim.topic or f"one of {claim.source}" for claim in claims if claim.verdict == "does not hold"]
    held = sum(claim.verdict == "holds" for claim in claims)
    start = f"Of the paper's {len(claims)} claims, {held} hold, {len(claims) - held - len(failed)} are open"
    if len(failed) < 2:
        return f"{start} and one fails: {failed[0]}." if failed else f"{start} and none fails."
    *first, last = failed[:_MOST_NAMED]
    link = ", among them" if len(failed) > _MOST_NAMED else ":"
    return f"{start} and {len(failed)} fail{link} {', '.join(first)} and {last}."


def _criteria(judged: Mapping[str, Claim]) -> str:
    clauses = []
    if shares := sorted(claim.facts["mean"] for claim in judged.values() if claim.paper == GOIX_PAPER):
        span = " to ".join(dict.fromkeys([f"{shares[0]:.0%}", f"{shares[-1]:.0%}"]))
        clauses.append(f"find the better of two detectors in {span} of cases (he reports about 80%)")
    if picks := [judged[topic].verdict == "holds" for topic in _PICKS if topic in judged]:
        how = "beat" if all(picks) else "do not both beat" if any(picks) else "do not clearly beat"
        clauses.append(f"on unlabelled tables {how} a random pick")
    if not clauses:
        return "There are too few runs to say what Goix's label-free criteria EM and MV are worth."
    return f"Goix's label-free criteria EM and MV {', and '.join(clauses)}."
