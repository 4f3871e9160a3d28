"""Every known layout gives its runs, whole and under their names."""

import pytest
from generated_sweeps import LAYOUTS, expected, figures_of
from support import cli

import lbmetrics as lb

RIGHT = {"full": 12, "snap": 6, "h2o": 3}


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_a_sweep(tmp_path, layout):
    for run, right in RIGHT.items():
        layout.write(tmp_path, run, right)
    found = figures_of(lb.table(tmp_path))
    assert sorted(found.values()) == sorted(expected(layout, right) for right in RIGHT.values())
    for run, right in RIGHT.items():
        assert [figures for name, figures in found.items() if run in name] == [expected(layout, right)]
    if layout.benchmark != "v2":  # whose own scorer lists several runs
        assert "several runs" in cli("score", tmp_path).err


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_one_run(tmp_path, layout):
    files = layout.write(tmp_path, "snap", 6)
    for given in (tmp_path, files):
        report = lb.evaluate(given)
        assert (report.overall, len(report)) == expected(layout, 6)
