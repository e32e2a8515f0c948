"""Does the paper reproduce? Five sentences, worded from the claims' verdicts and figures."""

from collections import Counter
from collections.abc import Mapping, Sequence

from icl.render.labels import split_range
from icl.render.outputs import GOIX_PAPER, ICL_PAPER, Claim

_VERBS = {"holds": "beats", "does not hold": "loses to"}


def answer(claims: Sequence[Claim]) -> list[str]:
    """ICL's numbers, its own baselines, today's, the count of claims, and the splits behind it all."""
    by_id = {claim.id: claim for claim in claims}
    judged = {name: claim for name, claim in by_id.items() if claim.verdict != "too few runs"}
    by_dataset = judged.get("agreement.by_dataset")
    return [
        _numbers(by_dataset, judged.get("agreement.mean")),
        _own_baselines(judged),
        _todays(judged, by_id.get("adbench.todays_methods")),
        tally(claims),
        *([_splits(by_dataset.facts["splits"])] if by_dataset else []),
    ]


def tally(claims: Sequence[Claim]) -> str:
    """The one count of claims. The questions that we add to the papers' are not in it."""
    own = [claim for claim in claims if claim.paper in (ICL_PAPER, GOIX_PAPER)]
    counts, excused = Counter(claim.verdict for claim in own), sum("excused" in claim.facts for claim in own)
    held, failed = counts["holds"], counts["does not hold"]
    return (
        f"Of the ICL and EM/MV papers' {len(own)} claims, {held} hold{'s' * (held == 1)}, "
        f"{len(own) - held - failed} are open and {failed} fail{'s' * (failed == 1)}"
        + f", {excused} of them in an experiment whose result no detector could reach" * bool(excused)
        + "."
    )


def _numbers(by_dataset: Claim | None, mean: Claim | None) -> str:
    if not by_dataset:
        return "There are too few runs to say whether ICL's numbers reproduce."
    agrees, count = by_dataset.verdict == "holds", "{agreeing} of {datasets}".format_map(by_dataset.facts)
    start = f"ICL's F1 is close to the paper's on {'' if agrees else 'only '}{count} datasets"
    if not mean or mean.verdict == "too close to call":
        return f"{start}."
    if mean.verdict == "holds":
        return f"{start}, and on average."
    gap = mean.facts["mean"]
    link, side = "but" if agrees else "and", "higher" if gap > 0 else "lower"
    return f"{start}, {link} {abs(gap):.1f} points {side} on average."


def _own_baselines(judged: Mapping[str, Claim]) -> str:
    """By the tests over datasets, since the sentence is about ICL in general."""
    groups = {"deep": "the paper's deep baselines, GOAD and DROCC", "classical": "its classical baselines"}
    clauses = []
    for kind, words in groups.items():
        if claim := judged.get(f"significance.{kind}_in_general"):
            verb = "loses to" if claim.facts["reading"] == "behind" else "does not clearly beat"
            clauses.append(f"beats {words}" if claim.verdict == "holds" else f"{verb} {claim.facts['rival']}")
    if not clauses:
        return "There are too few runs to say whether it beats the paper's baselines."
    link = "but" if len({clause.split()[0] for clause in clauses}) > 1 else "and"
    return f"Over datasets it {f', {link} '.join(clauses)}."


def _todays(judged: Mapping[str, Claim], adbench: Claim | None) -> str:
    ids = {metric: f"significance.scaled_knn_{metric.lower()}" for metric in ("F1", "AUC")}
    verbs = {metric: _VERBS.get(judged[name].verdict) for metric, name in ids.items() if name in judged}
    clear = {metric: verb for metric, verb in verbs.items() if verb}
    clauses = []
    if len(set(verbs.values())) == 1:
        clauses.append(f"it {next(iter(clear.values()), 'neither clearly beats nor loses to')} scaled KNN")
    elif verbs:
        unclear = "".join(f", though not clearly in {metric}" for metric in verbs if metric not in clear)
        clauses.append(
            "it " + " and ".join(f"{verb} scaled KNN in {m}" for m, verb in clear.items()) + unclear
        )
    if adbench and adbench.facts.get("rivals"):
        words = "on ADBench it clearly beats {beaten} of {rivals} detectors and loses to {ahead}"
        clauses.append(words.format_map({**adbench.facts, "ahead": adbench.facts["ahead"] or "none"}))
    text = "; ".join(clauses) or "there are too few runs to set it beside today's methods"
    return f"{text[0].upper()}{text[1:]}."


def _splits(counts: Sequence[int]) -> str:
    single = counts.count(1)
    ending = f"; {single} datasets have only one" if 1 < single < len(counts) else ""
    return f"ICL's figures rest on {split_range(counts)} a dataset, against the paper's 20{ending}."
