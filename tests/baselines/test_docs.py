"""docs/baselines.md: its examples run, and it covers every baseline."""

import re
from pathlib import Path

from sklearn.metrics import roc_auc_score

from icl.core.methods import method_config, method_names

PAGE = (Path(__file__).parents[2] / "docs" / "baselines.md").read_text("utf-8")
DEEP_PAGE = (Path(__file__).parents[2] / "docs" / "deep-baselines.md").read_text("utf-8")


def test_each_example_finds_wines_anomalies():
    examples, names = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL), {}
    assert examples
    for example in examples:
        exec(example, names)
        assert roc_auc_score(names["data"].y, names.pop("scores")) > 0.75


def test_every_baseline_is_listed():
    baselines = [name for name in method_names() if ".baselines." in method_config(name)["_target_"]]
    assert [name for name in baselines if f"`{name}`" not in PAGE + DEEP_PAGE] == []
