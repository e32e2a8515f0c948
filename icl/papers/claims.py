"""The one judge of the claims in claims.yaml.

A claim's keys are the fields of `Statement`. Any other key is an argument of its `measure`, a function of
the DataFrame of runs that returns `Evidence`.
"""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from importlib import resources
from math import inf, isfinite
from typing import Any

import pandas as pd
import yaml

from icl.compare.results import Results
from icl.core.configs import import_target
from icl.harness.experiment import load_experiment, protocol_changes
from icl.papers.evidence import Evidence, Names, Parts, flat
from icl.papers.frames import frame_of, under_protocol
from icl.render.outputs import BEYOND, GOIX_PAPER, ICL_PAPER, Claim, Verdict

_PAPERS = {"icl": ICL_PAPER, "goix": GOIX_PAPER, "beyond": BEYOND}
_WORST_FIRST: tuple[Verdict, ...] = ("does not hold", "too few runs", "too close to call", "holds")


@dataclass(frozen=True)
class Statement:
    """A claim before its evidence. It holds if the measured value lies above `above` and below `below`."""

    id: str
    source: str
    statement: str
    rule: Names
    #: The function's path within icl.papers, and its arguments.
    measure: str
    arguments: Mapping[str, Any]
    above: float = -inf
    below: float = inf
    #: The claim also fails if the whole interval lies `below` or `above` these values.
    refuted: Mapping[str, float] = field(default_factory=dict)
    #: It says that a lead is significant, and so fails where another claim would be too close to call.
    says_significant: bool = False
    published: str = "–"
    #: Our figures in words. It may quote `mean` in the format `form`, `part`, and the evidence's facts.
    ours: str = "{mean} points of F1"
    form: str = "+z.1f"
    #: The arguments of `icl reproduce` that give it enough runs.
    run: list[str] = field(default_factory=list)
    protocol: str | Mapping[str, Any] = field(default_factory=dict)
    paper: str = "icl"
    #: The table or figure to link to; by default, its experiment's first.
    evidence: str = ""
    headline: bool = False
    #: The id of a claim which, if it holds, shows that this one fails through its experiment.
    excused_by: str = ""
    #: The sentence that then follows `ours`. It may quote the other claim's `ours` as {}.
    excuse: str = ""

    @property
    def experiment(self) -> str:
        return self.id.partition(".")[0]

    def measured(self, runs: pd.DataFrame) -> Evidence | Parts | None:
        measure = import_target(f"icl.papers.{self.measure}", f"The claim {self.id}")
        return measure(under_protocol(runs, protocol_changes(self.protocol)), **self.arguments)

    def verdict(self, found: Evidence | None) -> Verdict:
        if found is None or found.short_of or not isfinite(found.low):
            return "too few runs"
        # A lead that the test over datasets does not confirm may be 0, whatever its interval.
        low, high = (found.low, found.high) if found.confirmed else (min(found.low, 0), max(found.high, 0))
        if high < self.refuted.get("below", self.above) or low > self.refuted.get("above", self.below):
            return "does not hold"
        if self.above < low and high < self.below:
            return "holds"
        if found.is_range or (self.says_significant and found.is_partial):
            return "too few runs"
        return "does not hold" if self.says_significant else "too close to call"

    def judged(self, found: Evidence | Parts | None) -> Claim:
        """One part that fails refutes the claim. The worst part with runs is the one that is quoted."""
        parts = found if isinstance(found, Mapping) else {"": found}
        verdicts = {name: self.verdict(part) for name, part in parts.items()}
        verdict: Verdict = min(verdicts.values(), key=_WORST_FIRST.index, default="too few runs")
        ours, uncertainty, facts = "–", "no dataset has the runs", {}
        if known := {name: part for name, part in parts.items() if part}:
            sign = 1 if isfinite(self.above) else -1
            name = min(known, key=lambda p: (_WORST_FIRST.index(verdicts[p]), sign * known[p].mean))
            facts = {"part": name, "mean": known[name].mean, **known[name].facts}
            ours = self.ours.format_map({**facts, "mean": format(known[name].mean, self.form)})
            uncertainty = self._uncertainty(known[name])
            if verdict == "too few runs" and len(parts) > 1:
                uncertainty += (
                    f"; {list(verdicts.values()).count(verdict)} of {len(parts)} comparisons lack runs"
                )
        command = shlex.join(["icl", "reproduce", *self.run, "budget=none"])
        return Claim(
            *(self.source, self.statement, self.published, ours, uncertainty, verdict),
            rule=" ".join(flat(self.rule)),
            paper=_PAPERS[self.paper],
            evidence=self.evidence,
            command=command if verdict == "too few runs" else "",
            id=self.id,
            facts=facts,
        )

    def _uncertainty(self, found: Evidence) -> str:
        has_interval = isfinite(found.low) and found.low < found.high and not found.is_range
        # An end that rounds to zero keeps its sign, since that sign can decide the verdict.
        form = self.form.replace("z", "")
        interval = f"95% interval {found.low:{form}} to {found.high:{form}}" if has_interval else ""
        return "; ".join(
            filter(None, [interval, found.basis, found.short_of and f"too few {found.short_of}"])
        )


@cache
def statements() -> dict[str, Statement]:
    """By id, in the order of the file."""
    text = (resources.files("icl.papers") / "claims.yaml").read_text("utf-8")
    own = {key.name for key in fields(Statement)}
    return {
        name: Statement(
            id=name,
            arguments={key: value for key, value in keys.items() if key not in own},
            **{key: value for key, value in keys.items() if key in own},
        )
        for name, keys in yaml.safe_load(text)["claims"].items()
    }


def judge(experiment: str, results: Results) -> list[Claim]:
    """An experiment's claims. They concern its file's runs, whatever a command has narrowed or added."""
    own = [statement for statement in statements().values() if statement.experiment == experiment]
    if not own:
        return []
    runs = frame_of(load_experiment(experiment), results)
    claims = {statement.id: statement.judged(statement.measured(runs)) for statement in own}
    return [_excused(statement, claims) for statement in own]


def _excused(statement: Statement, claims: Mapping[str, Claim]) -> Claim:
    claim, other = claims[statement.id], claims.get(statement.excused_by)
    if not (claim.verdict == "does not hold" and other and other.verdict == "holds"):
        return claim
    ours = f"{claim.ours}. {statement.excuse.format(other.ours)}"
    return replace(claim, ours=ours, facts={**claim.facts, "excused": True})
