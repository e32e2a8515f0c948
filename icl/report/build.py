"""A whole report: which sections it has, and its files."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from joblib import Parallel, cpu_count, delayed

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
from icl.render.outputs import Figure, Section, Table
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
# A worker takes about as long to start as this many figures take to draw.
_FIGURES_PER_WORKER = 4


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
        files |= self._rendered([*formats, "png"] if page_title else formats)
        for section in self.sections:
            if section.drawn and "md" in formats:
                name = f"{section.name}.md"
                files[name] = section_markdown(section, partial(self._link, name)).encode()
        if verdicts:
            files["verdict.md"] = verdicts.markdown(partial(self._link, "verdict.md")).encode()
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

    def _link(self, page: str, target: str) -> str:
        return posixpath.relpath(self.place(target), posixpath.dirname(self.place(page)) or ".")

    def _rendered(self, formats: Sequence[str]) -> dict[str, bytes]:
        """The files of every table and figure. One that fails is dropped from its section."""
        outputs = [output for section in self.sections for output in section.drawn]
        # Figures take most of the time. A user's stay in this process, as they may not survive pickling.
        shared = [output for output in outputs if isinstance(output, Figure) and _is_ours(output)]
        workers = max(1, min(cpu_count(), len(shared) // _FIGURES_PER_WORKER))
        done = Parallel(workers)(delayed(_render)(figure, formats) for figure in shared)
        by_id = dict(zip(map(id, shared), done, strict=True))
        files: dict[str, bytes] = {}
        failed: set[int] = set()
        for output in outputs:
            made, problems = by_id.get(id(output)) or _render(output, formats)
            files |= made
            self.problems += problems
            if problems:
                failed.add(id(output))
        self.sections = [
            replace(s, outputs=[o for o in s.outputs if id(o) not in failed]) for s in self.sections
        ]
        return files


def _is_ours(figure: Figure) -> bool:
    return str(getattr(getattr(figure.draw, "func", figure.draw), "__module__", "")).startswith("icl.")


def _render(output: Table | Figure, formats: Sequence[str]) -> tuple[dict[str, bytes], list[str]]:
    problems: list[str] = []
    with noting_failure(output.name, problems):
        return files_of([output], formats), problems
    return {}, problems
