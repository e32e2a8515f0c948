"""Does the paper reproduce? Five sentences, worded from the claims' verdicts and figures."""

from collections import Counter
from collections.abc import Mapping, Sequence

from icl.render.labels import split_range
from icl.render.outputs import ICL_PAPER, Claim

_BEATS, _LOSES, _UNCLEAR = "beats", "loses to", "does not clearly beat"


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
    """The one count of claims. Goix's claims and our own questions are not in it."""
    own = [claim for claim in claims if claim.paper == ICL_PAPER]
    counts, excused = Counter(claim.verdict for claim in own), sum("excused" in claim.facts for claim in own)
    held, failed = counts["holds"], counts["does not hold"]
    return (
        f"Of the paper's {len(own)} claims, {held} hold{'s' * (held == 1)}, {failed} "
        f"fail{'s' * (failed == 1)} and {len(own) - held - failed} are undecided"
        + f"; a faulty experiment explains {excused} of the failures" * bool(excused)
        + "."
    )


def _numbers(by_dataset: Claim | None, mean: Claim | None) -> str:
    """The count is in plain points, since the claim's own tolerance is 20 points on the noisiest datasets."""
    if not by_dataset:
        return "There are too few runs to say whether ICL's numbers reproduce."
    start = "ICL's F1 is within 3 points of the paper's on {near} of {datasets} datasets"
    start = start.format_map(by_dataset.facts)
    if not mean:
        return f"{start}."
    gap = mean.facts["mean"]
    if not round(gap, 1):
        return f"{start}, with no gap on average."
    doubt = "" if mean.verdict == "does not hold" else ", a gap that chance could explain"
    return f"{start}, and {abs(gap):.1f} points {'higher' if gap > 0 else 'lower'} on average{doubt}."


def _verb(claim: Claim) -> str:
    """What a test over datasets shows. Only such a test can speak of ICL in general."""
    return _BEATS if claim.verdict == "holds" else _LOSES if claim.facts["is_behind"] else _UNCLEAR


def _own_baselines(judged: Mapping[str, Claim]) -> str:
    groups = {
        "deep": "the paper's main deep baselines, GOAD and DROCC",
        "classical": "its classical baselines",
    }
    clauses = [
        (_verb(claim), words if claim.verdict == "holds" else claim.facts["rival"])
        for kind, words in groups.items()
        if (claim := judged.get(f"significance.{kind}_in_general"))
    ]
    if not clauses:
        return "There are too few runs to say whether it beats the paper's baselines."
    link = ", and " if clauses[0][0] == clauses[-1][0] else ", but "
    return f"In F1 it {link.join(map(' '.join, clauses))}."


def _todays(judged: Mapping[str, Claim], adbench: Claim | None) -> str:
    ids = {metric: f"significance.scaled_knn_{metric.lower()}" for metric in ("F1", "AUC")}
    verbs = {metric: _verb(judged[name]) for metric, name in ids.items() if name in judged}
    metrics = {verb: [metric for metric in verbs if verbs[metric] == verb] for verb in verbs.values()}
    unclear = " or ".join(metrics.pop(_UNCLEAR, []))
    clear = " and ".join(f"{verb} scaled KNN in {' and '.join(names)}" for verb, names in metrics.items())
    clauses = []
    if clear:
        clauses.append(f"it {clear}" + f", though not clearly in {unclear}" * bool(unclear))
    elif unclear:
        clauses.append(f"it neither clearly beats nor loses to scaled KNN in {unclear}")
    if adbench and adbench.facts:
        counts = {key: adbench.facts[key] or "none" for key in ("beaten", "ahead")}
        words = "on {sets} ADBench sets it clearly beats {beaten} of {rivals} rivals and loses to {ahead}"
        clauses.append(words.format_map({**adbench.facts, **counts}))
    text = "; ".join(clauses) or "there are too few runs to set it beside today's methods"
    return f"{text[0].upper()}{text[1:]}."


def _splits(counts: Sequence[int]) -> str:
    single = counts.count(1)
    ending = f"; {single} datasets have only one" if 1 < single < len(counts) else ""
    return f"ICL's figures rest on {split_range(counts)} a dataset, against the paper's usual 20{ending}."
