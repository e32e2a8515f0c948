"""The sections of `make benchmark`. Each returns a table of what it measured."""

from dataclasses import dataclass, field
from textwrap import fill


@dataclass
class Measurements:
    title: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    note: str = ""

    def markdown(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

        def line(cells: list[str]) -> str:
            figures = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
            return "| " + " | ".join([cells[0].ljust(widths[0]), *figures]) + " |"

        lines = [
            f"### {self.title}",
            "",
            *map(line, [self.header, rule, *self.rows]),
            "",
            fill(self.note, 110),
        ]
        return "\n".join(lines).rstrip() + "\n"
