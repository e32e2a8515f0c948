"""The answer, the headline claims, and then every other claim of the papers with what the runs say of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from icl.core.wording import counted
from icl.papers.answer import answer, tally
from icl.papers.claims import statements
from icl.render.formats import csv_text, escape_markdown
from icl.render.outputs import BEYOND, GOIX_PAPER, ICL_PAPER, Claim, Figure, Section, Table

TITLE = "Does the paper reproduce?"
COLUMNS = ("Source", "Claim", "Verdict", "Published", "Ours", "Uncertainty", "Rule")
_FIELDS = (
    "paper",
    "source",
    "statement",
    "verdict",
    "published",
    "ours",
    "uncertainty",
    "rule",
    "command",
    "id",
)
_HEADLINE = "The headline claims and questions"
_HEADINGS = {
    ICL_PAPER: "The other claims of Shenkar & Wolf (2022)",
    GOIX_PAPER: "The other claims of Goix (2016), on Excess-Mass (EM) and Mass-Volume (MV)",
    BEYOND: "Our own questions",
}


@dataclass(frozen=True)
class Entry:
    """A claim, the number of its rule, and the table or figure that shows its evidence."""

    claim: Claim
    rule: int
    evidence: Table | Figure | None


@dataclass(frozen=True)
class Verdicts:
    """The claims of a report, under their headings."""

    answer: list[str]
    groups: dict[str, list[Entry]]
    rules: list[str]
    runs: int

    @classmethod
    def of(cls, sections: Sequence[Section], runs: int) -> "Verdicts":
        homes = {claim: section for section in sections for claim in section.claims}
        drawn = {output.name: output for section in sections for output in section.drawn}
        headlines = [name for name, statement in statements().items() if statement.headline]
        grouped: dict[str, list[Claim]] = {heading: [] for heading in (_HEADLINE, *_HEADINGS.values())}
        for claim in homes:
            heading = _HEADLINE if claim.id in headlines else _HEADINGS.get(claim.paper, claim.paper)
            grouped.setdefault(heading, []).append(claim)
        grouped[_HEADLINE].sort(key=lambda claim: headlines.index(claim.id))
        rules = list(dict.fromkeys(claim.rule for claims in grouped.values() for claim in claims))

        def entry(claim: Claim) -> Entry:
            evidence = drawn.get(claim.evidence) if claim.evidence else next(iter(homes[claim].drawn), None)
            return Entry(claim, rules.index(claim.rule) + 1, evidence)

        groups = {heading: list(map(entry, claims)) for heading, claims in grouped.items() if claims}
        return cls(answer(list(homes)), groups, rules, runs)

    @property
    def entries(self) -> list[Entry]:
        return [entry for group in self.groups.values() for entry in group]

    @property
    def is_informed(self) -> bool:
        """Whether the runs are enough for any headline claim."""
        return any(entry.claim.verdict != "too few runs" for entry in self.groups.get(_HEADLINE, []))

    @property
    def tally(self) -> str:
        return tally([entry.claim for entry in self.entries])

    @property
    def introduction(self) -> str:
        return (
            f"Generated from {counted(self.runs, 'finished run')} by the rules at the end. Only Shenkar & "
            "Wolf's claims are counted. An undecided claim is too close to call, as its interval spans the "
            "threshold, or has too few runs, and then its row has the command that adds them. To skip the "
            "runs that we have made, add skip=results/published. Published values are the papers' own, or "
            "computed from their tables."
        )

    @property
    def answer_markdown(self) -> str:
        return "\n".join(f"- {escape_markdown(sentence)}" for sentence in self.answer)

    def markdown(self, link: Callable[[str], str] = str) -> str:
        """`link` gives the path from the page to a file."""
        lines = [f"# {TITLE}", "", self.answer_markdown]
        for number, (heading, entries) in enumerate(self.groups.items()):
            lines += ["", f"## {escape_markdown(heading)}", ""]
            lines += [f"| {' | '.join(COLUMNS)} |", "|:--" * (len(COLUMNS) - 1) + "|--:|"]
            lines += [f"| {' | '.join(_markdown_cells(entry, link))} |" for entry in entries]
            lines += [] if number else ["", self.introduction]
        lines += ["", "## Rules", ""]
        lines += [f"{number}. {escape_markdown(rule)}" for number, rule in enumerate(self.rules, 1)]
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        return csv_text([_FIELDS, *(attrgetter(*_FIELDS)(entry.claim) for entry in self.entries)])


def _markdown_cells(entry: Entry, link: Callable[[str], str]) -> list[str]:
    claim, evidence = entry.claim, entry.evidence
    source, verdict, uncertainty = map(escape_markdown, (claim.source, claim.verdict, claim.uncertainty))
    if evidence:
        source = f"[{source}]({link(evidence.name + ('.md' if isinstance(evidence, Table) else '.png'))})"
    if claim.command:
        uncertainty += f". To decide it: `{claim.command}`"
    return [
        source,
        escape_markdown(claim.statement),
        f"**{verdict}**" if verdict in ("holds", "does not hold") else verdict,
        *map(escape_markdown, (claim.published, claim.ours)),
        uncertainty,
        str(entry.rule),
    ]
