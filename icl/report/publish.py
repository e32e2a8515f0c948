"""The files beside the published ledger and the README's results, which follow from the ledger alone."""

import re
from collections.abc import Iterable

import numpy as np

from icl.compare.overview import comparisons, run_summary
from icl.compare.results import Results
from icl.core.errors import IclError
from icl.core.wording import counted, listed
from icl.harness.record import Record
from icl.papers import printed as papers
from icl.papers.comparison import Comparison
from icl.papers.verdict import Verdicts
from icl.render.formats import escape_markdown, figure_markdown, markdown_grid
from icl.render.outputs import Cell, Figure, Section, Table
from icl.report.build import PAGE, Report

START, END = "<!-- results:start -->", "<!-- results:end -->"
#: The folder for everything but the verdict, the paper's own tables and figures, and what the manual names.
MORE = "more"
_FOLDER = "results/published"
_PAPERS_OWN = re.compile(r"(table|figure)\d+|appendix_\w|knn_k")
_ON_TOP = re.compile(
    r"""verdict\.\w+ | runs\.csv | report\.html
    | (table\d+|appendix_\w|knn_k)\.(md|csv) | figure\d+\.png
    | (agreement|authors_code-\w+|gaps(-wine)?|emmv_\w+|explanations(-\w+)?|significance-datasets)\.md
    | (icl_plus_\w+|selection_(clean|unlabelled))\.md
    """,
    re.VERBOSE,
)
_HEADLINE_METHODS = ("icl", "icl_plus", "knn_scaled", *papers.CLASSICAL_BASELINES, *papers.DEEP_BASELINES)


def published_report(records: Iterable[Record]) -> Report:
    """The experiments and one comparison. The studies cover the sweeps and other protocols in the ledger."""
    report = Report(Results.of(records))
    report.add_experiments()
    defaults = [r for r in report.results if not r.run.variant and r.run.dataset in papers.DATASETS]
    report.add(*comparisons(Results(defaults)), run_summary(report.results))
    return report


def published_files(report: Report, verdicts: Verdicts, with_pictures: bool = True) -> dict[str, bytes]:
    """Only the formats that GitHub shows, to keep the folder small; `icl report` makes the others."""
    pages = {f"{name}.md" for name in report.experiments if not _PAPERS_OWN.fullmatch(name)}
    report.place = lambda name: name if _ON_TOP.fullmatch(name) or name in pages else f"{MORE}/{name}"
    files = report.files(("md", "csv"), verdicts, "icl-anomaly: the published reproduction" * with_pictures)
    report.raise_problems()
    return {**files, "README.md": _index(report, verdicts).encode()}


def with_results(readme: str, results: Results, verdicts: Verdicts) -> str:
    """The README with the answer, Figure 2 and the table of means between its markers."""
    if not re.search(f"{START}.*{END}", readme, re.DOTALL):
        raise IclError(f"The README has no place for its results. Add the lines {START} and {END}.")
    answer = f"{escape_markdown(' '.join(verdicts.answer))} [All claims]({_FOLDER}/verdict.md)."
    figure = f"![Dolan-Moré profiles of F1, ours and the paper's. Higher is better]({_FOLDER}/figure2.png)"
    before, after = readme[: readme.index(START)], readme[readme.index(END) :]
    return f"{before}{START}\n{answer}\n\n{figure}\n\n{_means(results)}{after}"


def _means(results: Results) -> str:
    """The methods that have every dataset that ICL has, or the largest block if that leaves out most."""
    everything = Comparison([results.variant(method) for method in _HEADLINE_METHODS]).started()
    f1 = everything.covering(Comparison([results.variant("icl")]).complete().datasets)
    if not f1.datasets or 2 * len(f1.variants) <= len(everything.variants):
        f1 = everything.largest_block()
    if not f1.datasets:
        return ""
    auc = Comparison(f1.variants, f1.datasets, "auc")
    means = np.mean([f1.means, f1.paper_means, auc.means, auc.paper_means], axis=1)
    rows: list[list[Cell]] = [
        [
            f1.labels[column],
            *(None if np.isnan(mean) else f"{mean:.1f}" for mean in means[:, column]),
            f1.among([f1.variants[column]]).split_counts.rpartition(" ")[0],
        ]
        for column in (-means[0]).argsort(kind="stable")
    ]
    table = Table("", "", ["Method", "F1", "Paper's F1", "AUC", "Paper's AUC", "Splits"], rows)
    left_out = [label for label in everything.labels if label not in f1.labels]
    gaps = f" Left out for their gaps: {escape_markdown(listed(left_out))}." * bool(left_out)
    return (
        f"{markdown_grid(table)}\nMeans over the same {counted(len(f1.datasets), 'dataset')}, from "
        f"[the ledger]({_FOLDER}); – marks what the paper lacks on some or all of them.{gaps}\n"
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
        escape_markdown(" ".join(verdicts.answer)),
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
