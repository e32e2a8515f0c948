"""The files beside the published ledger and the README's results, which follow from the ledger alone."""

import math
import re
from collections.abc import Iterable

from icl.compare.overview import run_summary
from icl.compare.results import Results
from icl.core.errors import IclError
from icl.core.wording import counted, listed
from icl.harness.experiment import load_experiment
from icl.harness.record import Record
from icl.papers import printed as papers
from icl.papers.frames import frame_of, scores_of, under_protocol
from icl.papers.verdict import Verdicts
from icl.render.formats import escape_markdown, figure_markdown, markdown_grid
from icl.render.labels import split_range
from icl.render.outputs import Cell, Figure, Section, Table
from icl.report.build import PAGE, Report
from icl.report.page import CHART

START, END = "<!-- results:start -->", "<!-- results:end -->"
#: The folder for everything but the verdict, the paper's own tables and figures, and what the manual names.
MORE = "more"
_FOLDER = "results/published"
_PAPERS_OWN = re.compile(r"(table|figure)\d+|appendix_\w|knn_k")
_ON_TOP = re.compile(
    r"""verdict\.\w+ | runs\.csv | report\.html
    | (table\d+|appendix_\w|knn_k)\.(md|csv) | (figure\d+|agreement-chart)\.png
    | (agreement|authors_code-\w+|gaps(-wine)?|emmv_\w+|explanations(-\w+)?|significance-datasets)\.md
    | (icl_plus_\w+|selection_(clean|unlabelled))\.md
    """,
    re.VERBOSE,
)
_HEADLINE_METHODS = ("icl", "icl_plus", "knn_scaled", *papers.CLASSICAL_BASELINES, *papers.DEEP_BASELINES)


def published_report(records: Iterable[Record]) -> Report:
    """Only the experiments, since a comparison of all runs would answer their questions a second time."""
    report = Report(Results.of(records))
    report.add_experiments()
    report.add(run_summary(report.results))
    return report


def published_files(report: Report, verdicts: Verdicts, with_pictures: bool = True) -> dict[str, bytes]:
    """Only the formats that GitHub shows, to keep the folder small; `icl report` makes the others."""
    pages = {f"{name}.md" for name in report.experiments if not _PAPERS_OWN.fullmatch(name)}
    report.place = lambda name: name if _ON_TOP.fullmatch(name) or name in pages else f"{MORE}/{name}"
    files = report.files(("md", "csv"), verdicts, "icl-anomaly: the published reproduction" * with_pictures)
    report.raise_problems()
    return {**files, "README.md": _index(report, verdicts).encode()}


def with_results(readme: str, results: Results, verdicts: Verdicts) -> str:
    """The README with the answer, its chart and the table of means between its markers."""
    if not re.search(f"{START}.*{END}", readme, re.DOTALL):
        raise IclError(f"The README has no place for its results. Add the lines {START} and {END}.")
    parts = [verdicts.answer_markdown, f"[Every claim]({_FOLDER}/verdict.md) has its evidence and its rule."]
    if len(results.full_frame.query("method == 'icl' and variant == ''")):
        parts.append(
            f'<img src="{_FOLDER}/{CHART}.png" width="460" alt="ICL\'s F1 beside the paper\'s, by dataset">'
        )
    before, after = readme[: readme.index(START)], readme[readme.index(END) :]
    return before + START + "\n" + "\n\n".join([*parts, _means(results)]) + after


def _means(results: Results) -> str:
    """The paper's methods and the two controls, on the datasets that ICL has."""
    runs = under_protocol(frame_of(load_experiment("table2"), results), {})
    everything = scores_of(runs, "f1", _HEADLINE_METHODS).started()
    f1 = everything.complete(keep=["icl"])
    if not f1.datasets:
        return ""
    auc = scores_of(runs, "auc", f1.methods, f1.datasets)
    means = [
        cells.mean(skipna=False) for scores in (f1, auc) for cells in (scores.means, scores.reported_means)
    ]
    rows: list[list[Cell]] = [
        [
            f1.label(method),
            *(None if math.isnan(mean[method]) else f"{mean[method]:.1f}" for mean in means),
            split_range(f1.splits[method]).rpartition(" ")[0],
        ]
        for method in means[0].sort_values(ascending=False, kind="stable").index
    ]
    table = Table("", "", ["Method", "F1", "Paper's F1", "AUC", "Paper's AUC", "Splits"], rows)
    left_out = [everything.label(method) for method in everything.methods if method not in f1.methods]
    gaps = f" Left out for their gaps: {escape_markdown(listed(left_out))}." * bool(left_out)
    return (
        f"{markdown_grid(table)}\nMeans over the same {counted(len(f1.datasets), 'dataset')}; – marks what "
        f"the paper lacks.{gaps}\n"
    )


def _index(report: Report, verdicts: Verdicts) -> str:
    def link(section: Section) -> str:
        return f"- [{escape_markdown(section.title)}]({report.place(f'{section.name}.md')})"

    sections = [section for section in report.sections if section.drawn]
    own = sorted(
        (section for section in sections if _PAPERS_OWN.fullmatch(section.name)),
        key=lambda section: re.sub(
            r"\d+", lambda number: number[0].zfill(2), section.name.replace("table", "_")
        ),
    )
    figures = [o for s in own for o in s.drawn if isinstance(o, Figure) and _PAPERS_OWN.fullmatch(o.name)]
    parts = [
        "# The published reproduction",
        verdicts.answer_markdown,
        f"[The verdict](verdict.md) has every claim. [{PAGE}]({PAGE}) has everything on one page, once "
        "downloaded, and [runs.csv](runs.csv) lists the runs. `make publish` generates all of it from "
        f"`ledger.jsonl.gz`. Each table also comes as CSV, here or in [{MORE}/]({MORE}). For LaTeX, PDF "
        f"and SVG, run `icl report --results {_FOLDER} --out DIR`.",
        "## The paper's tables",
        "\n".join(link(section) for section in own if not section.name.startswith("figure")),
        "## Beyond the paper",
        "\n".join(link(section) for section in sections if section not in own),
        "## The paper's figures",
        *(figure_markdown(figure, f"{figure.name}.png").rstrip() for figure in figures),
    ]
    return "\n\n".join(parts) + "\n"
