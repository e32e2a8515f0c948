"""The answer in five sentences, and the commands that would decide a claim."""

import shlex
from dataclasses import replace

import pytest

from icl.cli.main import main
from icl.papers import printed as papers
from icl.papers.evidence import Estimate
from icl.report import Results
from icl.report.build import Report


def verdicts(records, *names):
    report = Report(Results(records))
    report.add_experiments(names)
    assert not report.problems
    return report.verdicts()


@pytest.mark.parametrize(
    ("low", "high", "short_of", "expected"),
    [
        (1, 2, "", "holds"),
        (-1, 2, "", "too close to call"),
        (4, 6, "", "too close to call"),
        (-2, -1, "", "does not hold"),
        (6, 7, "", "does not hold"),
        (1, 2, "splits", "too few runs"),
    ],
)
def test_an_interval_against_the_bounds_0_and_5(low, high, short_of, expected):
    assert Estimate((low + high) / 2, low, high, "", short_of).verdict(0, 5) == expected


@pytest.mark.parametrize(
    ("shift", "words"),
    [
        (0, ["numbers reproduce: ", "30 of 30", "It beats all the deep", "It beats KNN", "none fails"]),
        (-2, ["largely", "but its mean is 2.0 points lower", "not clearly beat KNN", "fails: ICL's mean F1"]),
        (-30, ["do not reproduce", "it loses to GOAD (Thyroid)", "It loses to KNN"]),
    ],
)
def test_the_answer_follows_the_runs(papers_cells, shift, words):
    records = [
        replace(record, metrics={"f1": record.metrics["f1"] + shift * (record.run.method == "icl")})
        for record in papers_cells
    ]
    found = verdicts(records, "agreement", "significance")
    opening = found.markdown().split("\n\n")[1]
    assert [word for word in words if word not in opening] == []
    assert opening.endswith("too few runs to say what Goix's label-free criteria EM and MV are worth.")


def test_a_remedy_names_the_cheapest_missing_runs_and_their_cost(runs, capsys):
    """ICL's default has run everywhere, taking longer on each dataset, and k = 1 on the first 17."""
    names = [name for name in papers.DATASETS if name in papers.OBTAINED]
    records = [r for n, name in enumerate(names) for r in runs(name, "icl", [70], fit_seconds=100 * n - 0.5)]
    records += [record for name in names[:17] for record in runs(name, "icl", [69], {"k": 1})]
    entry = verdicts(records, "table7").entries[0]
    assert (entry.claim.verdict, entry.remedy.seconds) == ("too few runs", 1700 + 1800 + 1900)

    # Without its experiment's name, the command lists what it would run: both values of k on three datasets.
    _, command, _, *keys = shlex.split(entry.remedy.command)
    assert keys[0] == "datasets=[satellite,optdigits,satimage-2]"
    assert main([command, *keys]) == 0
    assert "0/6" in next(line for line in capsys.readouterr().out.splitlines() if "table7" in line)

    records += [record for name in names[17:20] for record in runs(name, "icl", [69], {"k": 1})]
    assert verdicts(records, "table7").entries[0].claim.verdict == "holds"
