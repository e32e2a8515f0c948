"""The files beside the published ledger and the README's table, which follow from the ledger alone."""

import math
import re

from icl.core.errors import IclError
from icl.core.wording import counted, listed
from icl.harness.record import Record
from icl.report import published
from icl.report.comparison import EXTRA_METHOD, Comparison
from icl.report.everything import PAGE, Report
from icl.report.general import comparisons
from icl.report.render.formats import escape_markdown, markdown_grid
from icl.report.render.outputs import Cell, Figure, Table
from icl.report.results import Results
from icl.report.run_summary import run_summary
from icl.report.verdict import tally

TEXT_FORMATS = ("md", "csv")
START, END = "<!-- results:start -->", "<!-- results:end -->"
_FOLDER = "results/published"
_HEADLINE_METHODS = (
    "icl",
    EXTRA_METHOD,
    "knn_scaled",
    *published.CLASSICAL_BASELINES,
    *published.DEEP_BASELINES,
)


def published_report(records: list[Record]) -> Report:
    """The experiments and one comparison. The studies cover the sweeps and other protocols in the ledger."""
    report = Report(records, verdict_first=True)
    report.add_experiments()
    defaults = [
        record for record in records if not record.run.variant and record.run.dataset in published.DATASETS
    ]
    report.sections += [*comparisons(defaults), run_summary(records)]
    return report


def published_files(report: Report, with_pictures: bool = True) -> dict[str, bytes]:
    """Only the formats that GitHub shows, to keep the folder small; `icl report` makes the others."""
    files = report.files(TEXT_FORMATS, page_title="icl-anomaly: the published reproduction" * with_pictures)
    if report.problems:
        raise IclError("These could not be drawn: " + "; ".join(report.problems))
    return {**files, "README.md": _index(report).encode()}


def with_results(readme: str, report: Report) -> str:
    """The README with the headline table between its markers."""
    if not re.search(f"{START}.*{END}", readme, re.DOTALL):
        raise IclError(f"The README has no place for its results. Add the lines {START} and {END}.")
    return f"{readme[: readme.index(START)]}{START}\n{_headline(report)}{readme[readme.index(END) :]}"


def _headline(report: Report) -> str:
    results = Results(report.records)
    f1 = Comparison.as_in_paper(results, _HEADLINE_METHODS).started()
    block = _on_icls_datasets(f1) or f1.largest_block()
    auc = Comparison(block.contenders, block.datasets, "auc")
    rows: list[list[Cell]] = []
    for column in (-block.means.mean(axis=0)).argsort(kind="stable") if block.datasets else []:
        means = (block.means, block.paper_means, auc.means, auc.paper_means)
        numbers = [f"{mean:.1f}" if (mean := table[:, column].mean()) == mean else None for table in means]
        splits = block.among([block.contenders[column]]).split_counts.rpartition(" ")[0]
        rows.append([block.labels[column], *numbers, splits])
    table = Table("", "", ["Method", "F1", "Paper's F1", "AUC", "Paper's AUC", "Splits"], rows)
    left_out = [label for label in f1.labels if label not in block.labels]
    gaps = f"Left out for their gaps: {escape_markdown(listed(left_out))}. " * bool(left_out)
    return (
        f"{markdown_grid(table)}\nMeans over the same {counted(len(block.datasets), 'dataset')}, from "
        f"[the ledger]({_FOLDER}); – marks what the paper lacks on some or all of them. {gaps}"
        f"[The verdict]({_FOLDER}/verdict.md) covers {tally(report.verdicts().entries)}.\n"
        f"{_wider_means(_widest(f1), block)}"
    )


def _wider_means(wide: Comparison, shown: Comparison) -> str:
    """A sentence on the methods that have more datasets than the table could use."""
    if len(wide.datasets) <= len(shown.datasets):
        return ""
    ours, papers = wide.means.mean(axis=0), wide.paper_means.mean(axis=0)
    means = [
        f"{escape_markdown(wide.labels[column])} {ours[column]:.1f}"
        + f" (the paper's: {papers[column]:.1f})" * (not math.isnan(papers[column]))
        for column in (-ours).argsort(kind="stable")
    ]
    return (
        f"\nMean F1 of the methods that have run on all {len(wide.datasets)} datasets: {', '.join(means)}.\n"
    )


def _widest(comparison: Comparison) -> Comparison:
    """The methods that have every dataset that any method has."""
    reached = {dataset for contender in comparison.contenders for dataset in contender.datasets()}
    return comparison.covering([name for name in comparison.datasets if name in reached]).complete()


def _on_icls_datasets(comparison: Comparison) -> Comparison | None:
    """The methods that have every dataset that ICL has, unless that leaves out most of them."""
    icl = comparison.among(comparison.columns_of("icl")).complete()
    block = comparison.covering(icl.datasets)
    return block if block.datasets and 2 * len(block.contenders) > len(comparison.contenders) else None


def _index(report: Report) -> str:
    lines = [
        "# The published reproduction",
        "",
        "`python -m scripts.publish_report` generates the files below from `ledger.jsonl.gz`. Start with the "
        f"[verdict](verdict.md). [{PAGE}]({PAGE}) has everything on one page, once downloaded, and "
        "[runs.csv](runs.csv) lists the runs. Each table also comes as CSV. For LaTeX, PDF and SVG, run "
        f"`icl report --results {_FOLDER} --out DIR`.",
    ]
    for section in (section for section in report.sections if section.drawn):
        lines += ["", f"## {escape_markdown(section.title)}", ""]
        tables = [output for output in section.drawn if isinstance(output, Table)]
        lines += [f"- [{escape_markdown(table.title)}]({table.name}.md)" for table in tables]
        for figure in (output for output in section.drawn if isinstance(output, Figure)):
            caption = escape_markdown(" ".join([f"{figure.title.rstrip('.')}.", *figure.notes]))
            lines += ["", f"![{escape_markdown(figure.title)}]({figure.name}.png)", "", caption]
    return re.sub("\n{3,}", "\n\n", "\n".join(lines)) + "\n"
