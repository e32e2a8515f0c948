"""A whole report: which sections it has, and its files."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from icl.compare.frame import RUNS_CSV, runs_csv
from icl.compare.overview import comparisons
from icl.compare.results import Results
from icl.compare.sweeps import sweep_sections
from icl.core.errors import IclError
from icl.harness.experiment import Experiment, experiment_names, load_experiment
from icl.papers.experiments import draw_experiment, noting_failure, with_f1_notes
from icl.papers.verdict import Verdicts
from icl.render.files import files_of
from icl.render.formats import section_markdown
from icl.render.outputs import Output, Section
from icl.render.style import styled

PAGE = "report.html"
# Even an empty Table 2 shows what is left to run, and Table 5 can be drawn from any method's runs.
_ALWAYS_DRAWN = ("table2", "table5")
# The paper's main results come first, then its other tables and figures, then the rest.
_ORDER = (
    "table[1236]",
    "figure2",
    "agreement",
    "significance",
    r"table\d+",
    r"figure\d+",
    "appendix_.",
    ".*",
)


@dataclass
class Report:
    """Sections drawn from the same runs. One that cannot be drawn does not cost the others."""

    results: Results
    sections: list[Section] = field(default_factory=list)
    experiments: dict[str, Experiment] = field(default_factory=dict)
    #: What could not be drawn, and why.
    problems: list[str] = field(default_factory=list)
    #: The path of a file, given its name. By default all lie in one folder.
    place: Callable[[str], str] = str

    def add(self, *sections: Section) -> None:
        self.sections += [replace(section, outputs=with_f1_notes(section.outputs)) for section in sections]

    def add_experiment(self, experiment: Experiment, only_claims: bool = False) -> None:
        with noting_failure(experiment.name, self.problems), styled():
            section = Section(experiment.name, experiment.title, draw_experiment(experiment, self.results))
            self.sections.append(replace(section, outputs=section.claims) if only_claims else section)
            self.experiments[experiment.name] = experiment

    def add_experiments(self, names: Sequence[str] = ()) -> None:
        """The named experiments, or else all. Of one that has no runs, only the claims are kept."""
        started = {(r.run.key[:3], measure) for r in self.results for measure in ("", *r.measures)}
        known = experiment_names()
        ordered = [name for pattern in _ORDER for name in known if re.fullmatch(pattern, name)]
        for name in names or dict.fromkeys(ordered):
            with noting_failure(name, self.problems):
                experiment = load_experiment(name)
                cells = {
                    (run.key[:3], measure)
                    for block in experiment.blocks
                    for run in block.cells()
                    for measure in block.measures or ("",)
                }
                is_wanted = bool(names) or name in _ALWAYS_DRAWN or not cells or not cells.isdisjoint(started)
                self.add_experiment(experiment, only_claims=not is_wanted)

    def add_comparisons(self) -> None:
        """All methods side by side under each protocol, and every sweep."""
        self.add(*comparisons(self.results), *sweep_sections(self.results))

    def verdicts(self) -> Verdicts:
        # A record with `run_on` is a copy, for a dataset that has the same rows under another name.
        made = sum("run_on" not in record.provenance for record in self.results.full_frame["record"])
        return Verdicts.of(self.sections, made)

    def files(
        self, formats: Sequence[str], verdicts: Verdicts | None = None, page_title: str = ""
    ) -> dict[str, bytes]:
        """Every file's content by path. A `page_title` adds the HTML page, and the PNGs that it embeds."""
        files = {RUNS_CSV: runs_csv(self.results.full_frame).encode()}
        for number, section in enumerate(self.sections):
            kept: list[Output] = []
            for output in section.drawn:
                with noting_failure(output.name, self.problems):
                    files |= files_of([output], [*formats, "png"] if page_title else formats)
                    kept.append(output)
            # No page may show or link to an output that failed.
            self.sections[number] = section = replace(section, outputs=[*kept, *section.claims])
            if kept and "md" in formats:
                files[f"{section.name}.md"] = section_markdown(section, self._links(section.name)).encode()
        if verdicts:
            files["verdict.md"] = verdicts.markdown(self._links("verdict")).encode()
            files["verdict.csv"] = verdicts.csv().encode()
        if page_title:
            from icl.report.page import html_page

            files[PAGE] = html_page(page_title, self.results, self.sections, verdicts, files).encode()
        return {self.place(name): content for name, content in files.items()}

    def raise_problems(self) -> None:
        if self.problems:
            raise IclError(
                "\n  ".join(["The runs are stored, but these could not be drawn:", *self.problems])
            )

    def _links(self, page: str) -> Callable[[str], str]:
        """From a file's name to its path, as seen from a Markdown page."""
        folder = posixpath.dirname(self.place(f"{page}.md")) or "."
        return lambda target: posixpath.relpath(self.place(target), folder)
