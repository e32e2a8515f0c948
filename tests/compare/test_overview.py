"""A researcher's methods, datasets and sweeps."""

from matplotlib.figure import Figure as Canvas

from icl import datasets
from icl.compare.overview import comparisons
from icl.compare.sweeps import summary_table, sweep_sections
from icl.report import Results


def by_name(section):
    return {output.name: output for output in section.outputs}


def test_own_methods_and_datasets_get_every_statistic(runs):
    names = ("wine", "pumps", datasets.suite("synthetic")[0])
    records = [r for name in names for method in ("knn", "mine") for r in runs(name, method, [10, 20])]
    (section,) = comparisons(Results(records))
    outputs = by_name(section)
    assert outputs["comparison"].columns == ["Dataset", "mine", "KNN"]
    assert [row[0] for row in outputs["comparison"].rows] == ["wine", "pumps"]
    assert outputs["comparison-mine-datasets"].rows[0][:3] == ["KNN", 2, "0/2/0"]
    assert {"comparison-mine-splits", "comparison-auc-ranks-diagram", "comparison-profile"} <= outputs.keys()
    assert outputs["comparison-data"].rows[0][-1].mean == 25


def test_each_protocol_has_a_comparison_of_its_own(runs):
    paper, other = comparisons(
        Results(runs("wine", "knn", [70], protocol={"scaling": "zscore"}) + runs("wine", "knn", [10]))
    )
    assert (paper.outputs[0].rows[0][1].mean, other.outputs[0].rows[0][1].mean) == (10, 70)
    assert "scaling=zscore" in other.outputs[0].title


def test_a_sweep_is_sorted_by_value_and_includes_the_default(runs):
    records = runs("wine", "mine", [50, 52], definition={"settings": {"depth": 5}})
    for depth in (100, 20):
        records += runs("wine", "mine", [depth / 2], {"depth": depth})
    (section,) = sweep_sections(Results(records + runs("yeast", "mine", [1])))
    table, figure = section.outputs
    summary = summary_table(Results(records).full_frame)
    assert [row[1] for row in summary.rows] == ["mine depth=5", "mine depth=20", "mine depth=100"]
    assert [(row[0], row[1], row[2].mean) for row in table.rows] == [
        ("wine", "5", 51),
        ("wine", "20", 10),
        ("wine", "100", 50),
    ]
    figure.draw(canvas := Canvas())
    assert canvas.axes[0].lines[0].get_xydata().tolist() == [[5, 51], [20, 10], [100, 50]]


def test_settings_swept_together_share_a_table_and_others_do_not(runs):
    grid = [{"a": [1, 2], "b": None}, {"a": "x", "b": True}, {"c": 1}, {}]
    records = [record for settings in grid for record in runs("wine", "mine", [50], settings)]
    records += runs("wine", "mine", [40], protocol={"train_share": 0.2})
    sweeps = sweep_sections(Results(records))
    assert [(sweep.tables[0].columns[1:-4], len(sweep.tables[0].rows)) for sweep in sweeps] == [
        (["a", "b"], 3),
        (["c"], 2),
        (["protocol.train_share"], 2),
    ]
    assert [row[1] for row in sweeps[2].outputs[0].rows] == ["0.2", "0.5"]
    sweeps[0].outputs[1].draw(canvas := Canvas())
    assert [label.get_text() for label in canvas.axes[0].get_xticklabels()] == ["[1, 2]", "default", "x"]


def test_a_method_that_was_only_swept_is_still_compared(runs):
    records = [record for depth in range(9) for record in runs("wine", "mine", [depth], {"depth": depth})]
    only_swept, with_default = Results(records), Results(records + runs("wine", "mine", [1]))
    table = comparisons(only_swept)[0].outputs[0]
    assert table.columns[1:] == [f"mine depth={depth}" for depth in range(6)]
    assert "first 6 variants of mine" in table.notes[-1]
    assert comparisons(with_default)[0].outputs[0].columns[1:] == ["mine"]


def test_a_sweep_of_contamination_counts_its_anomalies_and_keeps_to_one_test_set(runs):
    records = runs("wbc", "knn", [99])
    for level, count in (({}, 0), ({"contamination": 0.05}, 9)):
        data = {"training_anomalies": count, "test_anomalies": 12}
        records += runs("wbc", "knn", [50 - count], protocol={**level, "max_contamination": 0.05}, data=data)
    (section,) = sweep_sections(Results(records))
    rows = section.outputs[0].rows
    assert [(row[1], row[2].mean, *row[-2:]) for row in rows] == [("0.0", 50, 0, 12), ("0.05", 41, 9, 12)]
    apart = Results(runs("wbc", "knn", [99]) + runs("wbc", "knn", [9], protocol={"contamination": 0.05}))
    assert "one test set" in sweep_sections(apart)[0].outputs[0].notes[-1]
