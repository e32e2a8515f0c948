"""Every claim of the papers on one page, with what the runs say of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from icl.core.wording import counted
from icl.report.render.formats import csv_text, escape_markdown
from icl.report.render.outputs import BEYOND, GOIX_PAPER, ICL_PAPER, Claim, Figure, Section, Table

_HEADINGS = {
    ICL_PAPER: "Shenkar & Wolf (2022): Internal Contrastive Learning",
    GOIX_PAPER: "Goix (2016): Excess-Mass and Mass-Volume",
    BEYOND: "What the papers do not show",
}
COLUMNS = ("Source", "Claim", "Verdict", "Published", "Ours", "Uncertainty", "Rule")


@dataclass(frozen=True)
class Entry:
    """A claim, the number of its rule, and the table or figure that shows its evidence, if one was drawn."""

    claim: Claim
    rule: int
    evidence: Table | Figure | None


@dataclass(frozen=True)
class Verdicts:
    """The claims of a report, under their papers' headings."""

    groups: dict[str, list[Entry]]
    rules: list[str]
    runs: int

    @classmethod
    def of(cls, sections: Sequence[Section], runs: int) -> "Verdicts":
        claims = {
            output: section for section in sections for output in section.outputs if isinstance(output, Claim)
        }
        drawn = {output.name: output for section in sections for output in section.drawn}
        papers = dict.fromkeys([*_HEADINGS, *(claim.paper for claim in claims)])
        ordered = [claim for paper in papers for claim in claims if claim.paper == paper]
        rules = list(dict.fromkeys(claim.rule for claim in ordered))
        groups: dict[str, list[Entry]] = {}
        for claim in ordered:
            evidence = drawn.get(claim.evidence) or next(iter(claims[claim].drawn), None)
            entry = Entry(claim, rules.index(claim.rule) + 1, evidence)
            groups.setdefault(_HEADINGS.get(claim.paper, claim.paper), []).append(entry)
        return cls(groups, rules, runs)

    @property
    def entries(self) -> list[Entry]:
        return [entry for group in self.groups.values() for entry in group]

    @property
    def introduction(self) -> str:
        return (
            f"Generated from {counted(self.runs, 'finished run')} by the rules at the end. Published values "
            "are the papers' own, or computed from their tables. Undecided means that the runs are too few, "
            "or too close, to tell."
        )


def tally(entries: Sequence[Entry]) -> str:
    counts = Counter(entry.claim.verdict for entry in entries)
    return (
        f"{counted(len(entries), 'claim')}: {counts['holds']} upheld, {counts['does not hold']} not upheld, "
        f"{counts['undecided']} undecided"
    )


def verdict_markdown(verdicts: Verdicts) -> str:
    lines = ["# Verdict on the papers' claims", "", verdicts.introduction]
    for heading, entries in verdicts.groups.items():
        lines += ["", f"## {escape_markdown(heading)}", "", f"{tally(entries)}.", ""]
        lines += [f"| {' | '.join(COLUMNS)} |", "|:--" * (len(COLUMNS) - 1) + "|--:|"]
        for entry in entries:
            claim = entry.claim
            source, verdict = escape_markdown(claim.source), claim.verdict
            cells = [
                f"[{source}]({_file(entry.evidence)})" if entry.evidence else source,
                escape_markdown(claim.statement),
                verdict if verdict == "undecided" else f"**{verdict}**",
                *map(escape_markdown, (claim.published, claim.ours, claim.uncertainty, str(entry.rule))),
            ]
            lines.append(f"| {' | '.join(cells)} |")
    lines += ["", "## Rules", ""]
    lines += [f"{number}. {escape_markdown(rule)}" for number, rule in enumerate(verdicts.rules, 1)]
    return "\n".join(lines) + "\n"


def verdict_csv(verdicts: Verdicts) -> str:
    fields = ("paper", "source", "statement", "verdict", "published", "ours", "uncertainty", "rule")
    return csv_text(
        [fields, *([getattr(entry.claim, name) for name in fields] for entry in verdicts.entries)]
    )


def _file(output: Table | Figure) -> str:
    return f"{output.name}.{'md' if isinstance(output, Table) else 'png'}"
