"""Tables in the terminal."""

import os
import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from support import ROOT

from lbmetrics.formats.document import Document, Grid
from lbmetrics.formats.terminal import as_terminal


@pytest.mark.parametrize(
    ("width", "lines"),
    [
        (80, ["Run         Score", "----------- -----", "full cache   1.00", "----------- -----", "中文        20.00"]),
        (14, ["Run      Score", "-------- -----", "full      1.00", "cache", "-------- -----", "中文     20.00"]),
    ],
)
def test_a_table_has_one_style_whether_it_fits_or_is_folded(monkeypatch, width, lines):
    monkeypatch.setenv("COLUMNS", str(width))
    grid = Grid(["Run", "Score"], [["full cache", "1.00"], ["中文", "20.00"]], rules=[1])
    assert as_terminal(Document("", [grid])).splitlines() == lines


@given(st.text("ab 中"), st.integers(5, 90))
def test_folding_loses_no_text_and_breaks_no_number(name, width):
    with mock.patch.dict(os.environ, COLUMNS=str(width)):
        lines = as_terminal(Document("", [Grid(["Run", "Score"], [[name, "100.00"]])])).splitlines()[2:]
    assert lines[0].endswith("100.00")
    assert "".join(lines).replace("100.00", "").replace(" ", "") == name.replace(" ", "")
    assert max(map(cell_len, lines)) <= max(width, 12)


def test_a_report_that_fits_is_printed_without_rich(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    program = "import sys, lbmetrics; str(lbmetrics.evaluate(sys.argv[1])); sys.exit('rich' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, ROOT / "docs" / "example.jsonl"], check=True)


@given(st.lists(st.text("abc_-/", min_size=1, max_size=70), min_size=1, max_size=3), st.integers(1, 20))
def test_a_name_that_fits_the_screen_is_never_broken(names, columns):
    grid = Grid(["Run", *["Score"] * columns], [[name, *["100.00"] * columns] for name in names])
    with mock.patch.dict(os.environ, COLUMNS="80"):
        lines = as_terminal(Document("", [grid])).splitlines()
    assert {line.split()[0] for line in lines if "100.00" in line} == set(names)
    assert max(map(len, lines)) <= 80


def test_a_wider_name_breaks_after_a_separator(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    lines = as_terminal(Document("", [Grid(["Run", "Score"], [["llama/pyramid_budget", "1.00"]])])).splitlines()
    assert [line.split()[0] for line in lines[2:]] == ["llama/", "pyramid_", "budget"]
