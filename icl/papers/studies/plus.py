"""The neighbour blend against the cheap controls, with clean training rows and with anomalies among them."""

from dataclasses import replace

import pandas as pd

from icl.compare.tables import dataset_table, leads_table
from icl.core.methods import method_label
from icl.papers.frames import Drawn, by_protocol, contamination_notes, plan_of, scores_of, under
from icl.render.labels import assignments, file_stem


def against_controls(runs: pd.DataFrame) -> Drawn:
    """For each of the experiment's protocols, tables of F1 and AUC, and the blend's leads over datasets."""
    outputs = Drawn()
    for number, part in enumerate(by_protocol(runs)):
        plan = plan_of(part)
        stem = plan.name + f"-{file_stem(assignments(plan.protocol))}" * bool(number)
        where = under(plan.protocol)
        if plan.protocol == {"setting": "unsupervised"}:
            stem, where = f"{plan.name}_unsupervised", "fitted and scored on all rows"
        names = sorted(plan.variants, key=lambda name: not name.startswith("icl_plus"))
        for metric in ("f1", "auc"):
            scores = scores_of(part, metric, names)
            title = f"{method_label('icl_plus')}: {scores.metric_label} {where}"
            tables = [dataset_table(f"{stem}_{metric}", title, scores, contamination_notes(part))]
            tables += leads_table(f"{stem}_{metric}-leads", scores, names[0])
            outputs += [replace(table, detail=metric != "f1") for table in tables]
    return outputs
