"""Table 5: the size of each dataset, and why it differs from the paper's where it does."""

from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report.comparison import protocol_of
from icl.report.dataset_table import dataset_table
from icl.report.render.outputs import Output


def table5(experiment: Experiment, records: list[Record]) -> list[Output]:
    protocol = protocol_of(experiment)
    return [dataset_table(experiment.name, experiment.title, experiment.datasets, records, protocol)]
