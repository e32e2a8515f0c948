"""A whole report: which sections it has, and its files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from icl.harness.experiment import Experiment, experiment_names, load_experiment
from icl.harness.record import Record
from icl.report.experiments import draw_experiment, noting_failure
from icl.report.frame import RUNS_CSV, runs_csv, runs_frame
from icl.report.general import comparisons
from icl.report.parallel import files_of_each
from icl.report.render.outputs import Claim, Section
from icl.report.results import IndexedRecords
from icl.report.sweeps import find_sweeps, sweep_section
from icl.report.verdict import Verdicts, verdict_csv, verdict_markdown

PAGE = "report.html"
# Table 2's gaps say what remains of the main job, and any run describes its dataset for Table 5.
_ALWAYS_DRAWN = ("table2", "table5")
# The paper's main results come first, in its order; the other experiments follow in the order of their names.
_FIRST = ("table1", "table2", "table3", "table6", "figure2", "significance", "agreement", "knn_k", "table5")


@dataclass
class Report:
    """Sections drawn from the same records. One that cannot be drawn does not cost the others."""

    records: list[Record]
    sections: list[Section] = field(default_factory=list)
    #: What could not be drawn, and why.
    problems: list[str] = field(default_factory=list)
    #: A visitor comes for the verdict, and a user for their own runs.
    verdict_first: bool = False

    def __post_init__(self) -> None:
        self.records = IndexedRecords(self.records)

    def add_experiments(self, names: Sequence[str] = ()) -> None:
        """The named experiments, or else all. Of one that has no runs, only the claims are kept."""
        started = {
            (record.run.key[:3], measure) for record in self.records for measure in ("", *record.measures)
        }
        known = experiment_names()
        for name in names or [
            *(name for name in _FIRST if name in known),
            *(n for n in known if n not in _FIRST),
        ]:
            with noting_failure(name, self.problems):
                experiment = load_experiment(name)
                outputs = draw_experiment(experiment, self.records)
                if not names and name not in _ALWAYS_DRAWN and not _has_started(experiment, started):
                    outputs = [output for output in outputs if isinstance(output, Claim)]
                self.sections.append(Section(name, experiment.title, outputs))

    def add_comparisons(self) -> None:
        """All methods side by side under each protocol, and every sweep."""
        sweeps = find_sweeps(self.records)
        swept = {(sweep.method, point.variant) for sweep in sweeps for point in sweep.points}
        self.sections += [*comparisons(self.records, swept), *map(sweep_section, sweeps)]

    def verdicts(self) -> Verdicts:
        return Verdicts.of(self.sections, sum(record.status == "finished" for record in self.records))

    def files(
        self, formats: Sequence[str], with_verdict: bool = True, page_title: str = ""
    ) -> dict[str, bytes]:
        """Every file's content by name. A `page_title` adds the HTML page, and the PNGs that it embeds."""
        files = {RUNS_CSV: runs_csv(runs_frame(self.records)).encode()}
        outputs = [output for section in self.sections for output in section.drawn]
        failed = set()
        for output, made in zip(
            outputs, files_of_each(outputs, [*formats, "png"] if page_title else formats), strict=True
        ):
            if isinstance(made, str):
                self.problems.append(f"{output.name} ({made})")
                failed.add(id(output))
            else:
                files |= made
        self.sections = [
            replace(section, outputs=[output for output in section.outputs if id(output) not in failed])
            for section in self.sections
        ]
        verdicts = self.verdicts() if with_verdict else None
        if verdicts:
            files["verdict.md"] = verdict_markdown(verdicts).encode()
            files["verdict.csv"] = verdict_csv(verdicts).encode()
        if page_title:
            from icl.report.render.page import html_page

            files[PAGE] = html_page(page_title, self.sections, verdicts, files, self.verdict_first).encode()
        return files


def _has_started(experiment: Experiment, started: Iterable[tuple[tuple[str, str, str], str]]) -> bool:
    """Whether any of its cells has a run, with a measure if it asks for any. Without cells, it needs none."""
    cells = {
        (run.key[:3], measure)
        for block in experiment.blocks
        for run in replace(block, seeds=1).runs()
        for measure in block.measures or ("",)
    }
    return not cells or not cells.isdisjoint(started)
