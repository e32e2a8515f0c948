"""The answer, the headline claims, and then every other claim of the papers with what the runs say of it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from icl.compare.results import Results
from icl.core.wording import counted
from icl.harness.experiment import Experiment
from icl.papers.answer import HEADLINES, answer
from icl.papers.remedies import Remedies, Remedy
from icl.render.formats import csv_text, escape_markdown
from icl.render.outputs import BEYOND, GOIX_PAPER, ICL_PAPER, Claim, Figure, Section, Table, Verdict

TITLE = "Does the paper reproduce?"
COLUMNS = ("Source", "Claim", "Verdict", "Published", "Ours", "Uncertainty", "Rule")
_HEADLINE = "The headline claims"
_HEADINGS = {
    ICL_PAPER: "The other claims of Shenkar & Wolf (2022)",
    GOIX_PAPER: "The other claims of Goix (2016)",
    BEYOND: "Other questions, which the papers do not ask",
}


@dataclass(frozen=True)
class Entry:
    """A claim, the number of its rule, the table or figure that shows its evidence, and the runs it lacks."""

    claim: Claim
    rule: int
    evidence: Table | Figure | None
    remedy: Remedy | None


@dataclass(frozen=True)
class Verdicts:
    """The claims of a report, under their headings."""

    answer: list[str]
    groups: dict[str, list[Entry]]
    rules: list[str]
    runs: int

    @classmethod
    def of(
        cls, sections: Sequence[Section], experiments: Mapping[str, Experiment], results: Results
    ) -> "Verdicts":
        homes = {claim: section for section in sections for claim in section.claims}
        drawn = {output.name: output for section in sections for output in section.drawn}
        grouped: dict[str, list[Claim]] = {heading: [] for heading in (_HEADLINE, *_HEADINGS.values())}
        for claim in homes:
            heading = _HEADLINE if claim.topic in HEADLINES else _HEADINGS.get(claim.paper, claim.paper)
            grouped.setdefault(heading, []).append(claim)
        grouped[_HEADLINE].sort(key=lambda claim: HEADLINES.index(claim.topic))
        rules = list(dict.fromkeys(claim.rule for claims in grouped.values() for claim in claims))
        remedies = Remedies(results)

        def entry(claim: Claim) -> Entry:
            home, needs = homes[claim], claim.needs if claim.verdict == "too few runs" else None
            evidence = drawn.get(claim.evidence) or next(iter(home.drawn), None)
            remedy = remedies.of(experiments[home.name], needs) if needs else None
            return Entry(claim, rules.index(claim.rule) + 1, evidence, remedy)

        groups = {heading: list(map(entry, claims)) for heading, claims in grouped.items() if claims}
        return cls(answer(list(homes)), groups, rules, len(results.full_frame))

    @property
    def entries(self) -> list[Entry]:
        return [entry for group in self.groups.values() for entry in group]

    @property
    def is_informed(self) -> bool:
        """Whether the runs are enough for any headline claim."""
        return any(entry.claim.verdict != "too few runs" for entry in self.groups.get(_HEADLINE, []))

    @property
    def tally(self) -> str:
        counts = Counter[str](dict.fromkeys(get_args(Verdict), 0))
        counts.update(entry.claim.verdict for entry in self.entries)
        words = {"holds": "hold", "does not hold": "do not hold", "too few runs": "have too few runs"}
        parts = (f"{count} {words.get(verdict, f'are {verdict}')}" for verdict, count in counts.items())
        return f"Of {counted(len(self.entries), 'claim')}, {', '.join(parts)}."

    @property
    def introduction(self) -> str:
        return (
            f"Generated from {counted(self.runs, 'finished run')} by the rules at the end. {self.tally} "
            "Too close to call: the rule has the runs that it needs, and the interval spans its threshold. "
            "Too few runs: the row has the command that adds them, and the cost of those that are missing. "
            "Published values are the papers' own, or computed from their tables."
        )

    def markdown(self, link: Callable[[str], str] = str) -> str:
        """`link` gives the path from the page to a file."""
        lines = [f"# {TITLE}", "", escape_markdown(" ".join(self.answer))]
        for number, (heading, entries) in enumerate(self.groups.items()):
            lines += ["", f"## {escape_markdown(heading)}", ""]
            lines += [f"| {' | '.join(COLUMNS)} |", "|:--" * (len(COLUMNS) - 1) + "|--:|"]
            lines += [f"| {' | '.join(_markdown_cells(entry, link))} |" for entry in entries]
            lines += [] if number else ["", self.introduction]
        lines += ["", "## Rules", ""]
        lines += [f"{number}. {escape_markdown(rule)}" for number, rule in enumerate(self.rules, 1)]
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        fields = ("paper", "source", "statement", "verdict", "published", "ours", "uncertainty", "rule")
        rows = [
            [
                *(getattr(e.claim, name) for name in fields),
                *((e.remedy.command, round(e.remedy.seconds)) if e.remedy else ("", "")),
            ]
            for e in self.entries
        ]
        return csv_text([[*fields, "command", "core_seconds"], *rows])


def _markdown_cells(entry: Entry, link: Callable[[str], str]) -> list[str]:
    claim, evidence = entry.claim, entry.evidence
    source, verdict, uncertainty = map(escape_markdown, (claim.source, claim.verdict, claim.uncertainty))
    if evidence:
        source = f"[{source}]({link(evidence.name + ('.md' if isinstance(evidence, Table) else '.png'))})"
    if entry.remedy:
        uncertainty += f". To add them, {entry.remedy.cost}: `{entry.remedy.command}`"
    return [
        source,
        escape_markdown(claim.statement),
        f"**{verdict}**" if verdict in ("holds", "does not hold") else verdict,
        *map(escape_markdown, (claim.published, claim.ours)),
        uncertainty,
        str(entry.rule),
    ]
