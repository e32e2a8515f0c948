"""Do the two points on which the authors' code departs from our defaults explain a gap to Table 2?"""

from dataclasses import replace

from icl.harness.experiment import Experiment
from icl.harness.record import Record
from icl.report.render.outputs import Output
from icl.report.studies.study import Study
from icl.report.studies.variants import variant_table

#: By setting: the code's value, its label, and what is known of it.
_DEPARTURES = {
    "permute": (
        "all",
        "All permuted",
        "The paper keeps the first repeat's columns in their order, and so does our default. The authors' "
        "code permutes them too. Both columns share every other repeat of a split.",
    ),
    "batch_size": (
        1000,
        "Batch of 1,000",
        "The paper states no batch size. Three public copies of the authors' code have 3,000, our default, "
        "and one has 1,000. It can matter only with over 1,000 training rows.",
    ),
}


def tables(experiment: Experiment, records: list[Record]) -> list[Output]:
    outputs: list[Output] = []
    for setting, (value, label, note) in _DEPARTURES.items():
        blocks = [block for block in experiment.blocks if setting in block.settings]
        if blocks:
            study = Study(replace(experiment, blocks=blocks), records)
            table = variant_table(study, [study.default(), study.variant(label, {setting: value})], [note])
            title = f"ICL with {setting}={value}, as in the authors' code"
            outputs.append(replace(table, name=f"{experiment.name}-{setting}", title=title))
    return outputs
