"""ICL+ against the cheap controls, with clean training rows and with anomalies among them."""

from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report.comparison import EXTRA_METHOD, Comparison, Contender, planned
from icl.report.leaderboard import leaderboard_table
from icl.report.leads import lead_claim, pairwise_leads
from icl.report.render.labels import assignments
from icl.report.render.outputs import BEYOND, Output
from icl.report.results import Results, in_paper_order

_METRICS = {"f1": "F1", "auc": "AUC"}


def against_controls(experiment: Experiment, records: list[Record]) -> list[Output]:
    """For each of the experiment's protocols, tables of F1 and AUC, and whether ICL+ leads in them."""
    by_protocol: dict[str, dict[str, Contender]] = {}
    for _, contender in planned(experiment, Results(records)):
        by_protocol.setdefault(assignments(contender.protocol), {})[contender.label] = contender

    outputs: list[Output] = []
    for number, (switches, labelled) in enumerate(by_protocol.items()):
        contenders = sorted(labelled.values(), key=lambda contender: contender.method != EXTRA_METHOD)
        if contenders[0].protocol == {"setting": "unsupervised"}:
            suffix, where = "_unsupervised", "fitted and scored on all rows"
        else:
            suffix = f"_{number + 1}" if number else ""
            where = f"under the protocol {switches}" if switches else "under the paper's protocol"
        for metric, label in _METRICS.items():
            comparison = Comparison(contenders, in_paper_order(experiment.datasets), metric)
            name = f"{experiment.name}{suffix}_{metric}"
            outputs.append(leaderboard_table(name, f"ICL+: {label} {where}", comparison, beside_paper=False))
            if contenders[0].method == EXTRA_METHOD and len(contenders) > 1:
                rivals = " and ".join(contender.label for contender in contenders[1:])
                statement = f"ICL+ has a higher mean {label} than {rivals}, {where}."
                outputs.append(lead_claim("ICL+", statement, "–", pairwise_leads(comparison), paper=BEYOND))
    return outputs
