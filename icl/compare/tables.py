"""The tables of a comparison: scores by dataset, the leaderboard, and one method's leads."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import pandas as pd

from icl.compare.leaderboard import leaderboard, scope
from icl.compare.leads import FEWEST_SPLITS
from icl.compare.reported import reported_label, reported_rows
from icl.compare.scores import Scores
from icl.core.errors import unknown_name
from icl.evaluation.significance import ALPHA, FEWEST_DATASETS, mean_ranks
from icl.render.labels import METRICS, p_text
from icl.render.outputs import Cell, Score, Table, number


def dataset_table(
    name: str, title: str, scores: Scores, notes: Sequence[str] = (), keep: Sequence[str] = ()
) -> Table:
    """Each method on each dataset, then the means and ranks of `complete(keep)` and of all the methods."""
    rows: list[list[Cell]] = [
        [dataset, *mark_best([scores.cell(dataset, method) for method in scores.methods])]
        for dataset in scores.datasets
    ]
    blocks = {tuple(block.datasets): block for block in map(scores.complete, (keep, scores.methods))}
    footer = [row for block in blocks.values() if block.datasets for row in summary_rows(scores, block)]
    legend = "Mean of N: over the same N datasets in every column that shows one."
    legend += " Rank of M: the mean rank among M methods on those datasets; 1 is best." * (len(footer) > 1)
    columns = ["Dataset", *map(scores.label, scores.methods)]
    return Table(name, title, columns, rows, footer, [legend] * bool(footer) + list(notes), clean=True)


def summary_rows(scores: Scores, block: Scores) -> list[list[Cell]]:
    """The means and mean ranks of `block`, which has no gap, under the columns of `scores`."""
    theirs = block.reported_means
    reported = mean_ranks(theirs) if theirs.notna().any().all() else [None] * len(block.methods)
    ranks = [Score(own, paper=other) for own, other in zip(mean_ranks(block.means), reported, strict=True)]
    rows = {f"Mean of {len(block.datasets)}": mark_best([block.mean(method) for method in block.methods])}
    if len(ranks) > 1:
        rows[f"Rank of {len(ranks)}"] = mark_best(ranks, sign=-1)
    cells = pd.DataFrame(rows, block.methods).reindex(scores.methods, fill_value="")
    return [[label, *row] for label, row in cells.items()]


def leaderboard_table(
    name: str,
    scores: Scores,
    title: str = "Leaderboard",
    reference: str | None = None,
    highlight: Sequence[str] = (),
    also: Sequence[str] = (),
    reported: bool = False,
    tests: bool = True,
) -> Table:
    """A row for each method, with notes on the statistics and on every gap. `also` adds metrics' means.

    Beside a `leads_table`, pass `tests=False`: two corrections would give one pair of methods two p-values.
    """
    board = leaderboard(scores, reference, tests)
    for method in set(highlight).difference(scores.methods):
        raise unknown_name("method to highlight", method, scores.methods)
    # A lead on a few datasets says little, so such methods stand apart and are never in bold.
    is_main = board.coverage >= 0.5
    means = {metric: scores.in_metric(metric).complete().means.mean() for metric in also}
    columns: dict[str, list[Cell]] = {
        "Method": [scores.label(method) for method in board.index],
        "Elo": ranked_cells(board.elo, ".0f", among=is_main),
        "95% interval": _intervals(board.elo_low, board.elo_high, ".0f"),
        scores.metric_label: ranked_cells(board["mean"]),
        **{METRICS[metric]: ranked_cells(mean.reindex(board.index)) for metric, mean in means.items()},
        "Mean rank": ranked_cells(board.mean_rank, sign=-1),
        "Wins (%)": ranked_cells(100 * board.win_rate, ".0f", among=is_main),
    }
    if reference:
        columns["Lead"] = [
            None if m == reference else number(lead, "+z.1f") for m, lead in board.lead.items()
        ]
        columns["Lead's interval"] = _intervals(board.lead_low, board.lead_high, "+.1f")
    if tests:
        columns["p"] = [None if math.isnan(p) else p_text(p) for p in board.p_holm]
    columns |= {
        "Time (s)": [None if math.isnan(seconds) else _rounded(seconds) for seconds in board.seconds],
        "Datasets": board.datasets.tolist(),
        "Splits": [
            f"{fewest}–{most}" if fewest < most else str(most)
            for fewest, most in zip(board.min_splits, board.max_splits, strict=True)
        ],
    }
    rows = list(zip(*columns.values(), strict=True))
    main, apart = list(compress(rows, is_main)), list(compress(rows, ~is_main))
    remarks = board.attrs["notes"]
    remarks += [f"Elo, ranks, wins and p are of {scores.metric_label}."] * bool(also)
    remarks += ["The methods with fewer than half of the datasets are listed last."] * bool(apart)
    if reported:
        theirs, note = reported_rows(scores)
        others = {METRICS[metric]: reported_rows(scores.in_metric(metric))[0] for metric in also}
        for method, row in theirs.iterrows():
            cells: dict[str, Cell] = {label: Score(found["mean"][method]) for label, found in others.items()}
            cells |= {"Method": reported_label(method), scores.metric_label: Score(row["mean"])}
            apart.append(tuple((cells | {"Datasets": row.datasets}).get(column, "") for column in columns))
        remarks.append(note)
    table = Table(name, f"{title}: {scope(scores)}", list(columns), main, apart, remarks)
    return replace(table, highlight=[scores.label(method) for method in highlight])


def leads_table(
    name: str, scores: Scores, reference: str, rivals: Sequence[str] | None = None
) -> list[Table]:
    """Whether `reference` would lead each rival on other datasets like these."""
    rows: list[list[Cell]] = [
        [
            *(scores.label(rival), lead.datasets, lead.test.tally, f"{lead.mean:+z.1f}", lead.interval()),
            *(p_text(lead.raw_p), p_text(lead.p), lead.reading),
        ]
        for rival, lead in scores.leads(reference, rivals).items()
    ]
    columns = ["Against", "Datasets", "Win/tie/loss", "Mean lead", "95% interval", "p", "Holm's p", "Reading"]
    note = (
        "A lead on one dataset is the mean difference on the splits that both methods ran. The reading is "
        f"that of Wilcoxon's two-sided test over datasets at {ALPHA:.0%}, with Holm's correction for the "
        f"table's rows. Intervals are bootstrapped over datasets, and need {FEWEST_DATASETS}."
    )
    title = f"{scores.label(reference)} against the others in {scores.metric_label}, over datasets"
    return [Table(name, title, columns, rows, notes=[note])] if rows else []


def split_leads_table(
    name: str, scores: Scores, reference: str, rivals: Mapping[str, str] | None = None
) -> list[Table]:
    """Whether `reference` leads each dataset's rival, by default the best, beyond the luck of splits."""
    best = scores.means.drop(columns=reference).dropna(how="all").T.idxmax()
    rows: list[list[Cell]] = []
    for dataset, rival in (best if rivals is None else rivals).items():
        if lead := scores.select([dataset], [reference, rival]).lead(reference, rival, over="splits"):
            outcome = [f"{lead.mean:+z.1f}", lead.interval(), lead.reading, p_text(lead.test.p)]
            rows.append([dataset, scores.label(rival), lead.max_splits, lead.test.tally, *outcome])
    columns = ["Dataset", "Against", "Splits", "Win/tie/loss", "Mean lead", "95% interval"]
    note = (
        f"The reading is that of Student's interval over the shared splits, and needs {FEWEST_SPLITS}. "
        "Wilcoxon's two-sided test of the same pairs is the ICL paper's. Splits share rows and nothing is "
        "corrected, so neither says anything of other data."
    )
    title = f"{scores.label(reference)} against the best other method in {scores.metric_label}, over splits"
    table = Table(name, title, [*columns, "Reading", "Wilcoxon's p"], rows, notes=[note], detail=True)
    return [table] if rows else []


def data_table(name: str, title: str, runs: pd.DataFrame, shapes: Mapping[str, Mapping[str, int]]) -> Table:
    """Each dataset's size and copied rows. `shapes` has a paper's counts, shown where ours differ."""
    splits = runs.sort_values("seed").drop_duplicates(["dataset", "seed"])
    rows = []
    for dataset, theirs in shapes.items():
        own = splits[splits.dataset == dataset]
        ours = own.record.iloc[0].data if len(own) else {}
        row: dict[str, Cell] = {"Dataset": dataset}
        for key in ("rows", "features", "anomalies"):
            differing = None if theirs.get(key) == ours.get(key) else theirs.get(key)
            row[key.title()] = Score(ours.get(key), paper=differing, form=",.0f")
        share = 100 * ours["anomalies"] / ours["rows"] if "anomalies" in ours else None
        row |= {
            "Anomalies, %": Score(share, form=".2f"),
            "Copied, %": Score.of(100 * own.copied_share.dropna()),
        }
        if ours.get("training_anomalies"):
            row["Training anomalies"] = ours["training_anomalies"]
        rows.append(row)
    note = "Copied: the percentage of test rows that have an identical row in training."
    return Table.of(name, title, pd.DataFrame(rows, dtype=object), notes=[note])


def mark_best(scores: Sequence[Score], sign: int = 1) -> list[Score]:
    """Mark the two highest of two or more means as they are printed, or the lowest for a `sign` of -1."""
    printed = [None if s.mean is None else sign * float(f"{s.mean:{s.form}}") for s in scores]
    present = sorted((value for value in printed if value is not None), reverse=True)
    if len(present) < 2:
        return list(scores)
    return [
        replace(score, best=value == present[0], second=value == present[1] != present[0])
        for score, value in zip(scores, printed, strict=True)
    ]


def ranked_cells(
    values: "pd.Series[float]", form: str = ".1f", sign: int = 1, among: "pd.Series[bool] | None" = None
) -> list[Cell]:
    """A column of numbers with its best and second best marked, of all or of those `among`. NaN is a gap."""
    rivals = values.dropna() if among is None else values[among].dropna()
    marked = dict(zip(rivals.index, mark_best([Score(v, form=form) for v in rivals], sign), strict=True))
    return [marked.get(key, number(value, form)) for key, value in values.items()]


def _intervals(low: "pd.Series[float]", high: "pd.Series[float]", form: str) -> list[Cell]:
    return [f"{a:{form}} to {b:{form}}" if a < b else None for a, b in zip(low, high, strict=True)]


def _rounded(seconds: float) -> Score:
    """Two significant digits, without an exponent."""
    return Score(seconds, form=f".{max(0, 1 - math.floor(math.log10(max(seconds, 1e-3))))}f")
