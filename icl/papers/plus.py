"""ICL+ against the cheap controls, with clean training rows and with anomalies among them."""

from collections.abc import Iterable
from dataclasses import replace

from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.papers.evidence import Statement
from icl.papers.leaderboard import leaderboard_table
from icl.papers.margins import LEAD_NEEDS, lead_claim, pairwise_leads
from icl.papers.study import contamination_notes, studies, under
from icl.render.labels import METRICS
from icl.render.outputs import BEYOND, Output


def against_controls(experiment: Experiment, records: Iterable[Record]) -> list[Output]:
    """For each of the experiment's protocols, tables of F1 and AUC, and whether ICL+ leads in them."""
    outputs: list[Output] = []
    for study in studies(experiment, records):
        stem, where = study.name, under(study.protocol)
        if study.protocol == {"setting": "unsupervised"}:
            stem, where = f"{experiment.name}_unsupervised", "fitted and scored on all rows"
        listed = study.comparison()
        ordered = listed.among(sorted(listed.variants, key=lambda variant: variant.method != "icl_plus"))
        for metric in ("f1", "auc"):
            comparison, name, label = replace(ordered, metric=metric), f"{stem}_{metric}", METRICS[metric]
            table = leaderboard_table(
                name, f"ICL+: {label} {where}", comparison, contamination_notes(ordered)
            )
            outputs.append(replace(table, detail=metric != "f1"))
            if len(ordered.variants) > 1 and ordered.variants[0].method == "icl_plus":
                text = f"ICL+ has a higher mean {label} than {' and '.join(ordered.labels[1:])}, {where}."
                statement = Statement("ICL+", text, "–", "", LEAD_NEEDS, BEYOND, name)
                outputs.append(lead_claim(statement, pairwise_leads(comparison)))
    return outputs
