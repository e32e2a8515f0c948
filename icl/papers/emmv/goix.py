"""Goix's dataset table, and his tables of ROC, PR, EM and MV."""

from statistics import median
from typing import Any

import pandas as pd

from icl import datasets
from icl.compare.tables import mark_best
from icl.core.methods import method_label
from icl.papers import printed
from icl.papers.emmv.agreement import FIGURES, METHODS, agreement_table, measured
from icl.papers.frames import Drawn, Plan, by_protocol, plan_of, rows_of
from icl.render.outputs import Cell, Score, Table

SETTINGS = {"holdout_clean": "novelty", "holdout_mixed": "unsupervised"}
NO_HITS = "†"


def tables(runs: pd.DataFrame) -> Drawn:
    plan, parts = plan_of(runs), dict.fromkeys(SETTINGS.values(), measured(runs)[:0])
    for part in by_protocol(runs):
        if setting := SETTINGS.get(plan_of(part).protocol.get("setting", "")):
            parts[setting] = measured(part)
    return [
        _dataset_table(plan, parts),
        *(_results_table(plan, setting, part) for setting, part in parts.items()),
        agreement_table(f"{plan.name}_agreement", parts),
    ]


def _dataset_table(plan: Plan, parts: dict[str, pd.DataFrame]) -> Table:
    novelty, unsupervised = (dict(zip(p["dataset"], p["record"], strict=True)) for p in parts.values())
    rows: list[list[Cell]] = []
    notes = [
        "Anomalies beyond 10% of the normal rows are dropped at random before each split. The rows used are "
        "those of the unsupervised setting; the novelty setting also drops the training half's anomalies."
    ]
    for known in [datasets.entry(name) for name in plan.datasets if name in datasets.suite("goix")]:
        assert known.paper_shape is not None
        his, record = known.paper_shape, (novelty | unsupervised).get(known.name)
        data = record.data if record else {}
        share = 100 * data["anomalies"] / data["rows"] if data else None
        rows.append(
            [
                _short(known.name),
                Score(data.get("rows"), paper=his.rows, form=",.0f"),
                Score(data.get("features"), paper=his.features, form=",.0f"),
                Score(share, paper=100 * his.anomalies / his.rows, form=".3g"),
                data["training_rows"] + data["test_rows"] if known.name in unsupervised else None,
            ]
        )
        notes += [f"{_short(known.name)}: {known.note}"] if known.note else []
    columns = ["Dataset", "Rows", "Features", "Anomalies, %", "Rows used"]
    return Table(f"{plan.name}_datasets", "Goix's datasets", columns, rows, notes=notes, detail=True)


def _results_table(plan: Plan, setting: str, runs: pd.DataFrame) -> Table:
    methods = [method for method in dict.fromkeys([*METHODS, *plan.methods]) if method in plan.methods]
    rows: list[list[Cell]] = []
    for dataset in plan.datasets:
        by_method = {method: rows_of(runs, method, dataset) for method in methods}
        figures = [_cells(setting, dataset, by_method, heading) for heading in FIGURES]
        rows += [
            [_short(dataset), method_label(method), *cells, *_hits(own["kept"])]
            for (method, own), *cells in zip(by_method.items(), *figures, strict=True)
        ]
    source = "his slides" if setting == "novelty" else "his thesis"
    notes = [
        f"Brackets hold Goix's values, from {source}. Larger EM and smaller MV are better; both use his "
        "grids and z-scored units. PR is the trapezoid area. Bold marks a dataset's best detector.",
        "Hits are the uniform points in the 90% level set, as the median over draws. With n hits, a draw's "
        "volume has a relative error of about 1/sqrt(n).",
        f"{NO_HITS} Some draws had no hit, and his grids then cap the area. Such a column has no best.",
    ]
    columns = ["Dataset", "Detector", *FIGURES, "Hits", "Draws without"]
    title = f"ROC, PR, EM and MV in the {setting} setting"
    return Table(f"{plan.name}_{setting}", title, columns, rows, notes=notes, detail=True)


def _hits(details: "pd.Series[Any]") -> list[Cell]:
    """The typical number of hits, and how many draws had none."""
    if not (kept := [own for own in details if "median_hits" in own]):
        return [None, None]
    draws = [area for own in kept for area in own["log_em"]]
    return [round(median(own["median_hits"] for own in kept)), f"{draws.count(None)}/{len(draws)}"]


def _cells(setting: str, dataset: str, by_method: dict[str, pd.DataFrame], heading: str) -> list[Score]:
    *_, form, sign = FIGURES[heading]
    cells = []
    for method, own in by_method.items():
        his = printed.column(method, f"goix {setting}").get((dataset, heading), Score())
        capped = heading in ("EM", "MV") and any(None in kept["log_em"] for kept in own["kept"])
        cells.append(Score.of(own[heading], paper=his.paper, mark=NO_HITS * capped, form=form))
    return cells if any(cell.mean is None or cell.mark for cell in cells) else mark_best(cells, sign)


def _short(dataset: str) -> str:
    return dataset.removeprefix("goix_")
