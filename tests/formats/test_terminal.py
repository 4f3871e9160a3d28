"""Tables in the terminal."""

import subprocess
import sys

import pytest
from support import ROOT

from lbmetrics.formats.document import Document, Grid
from lbmetrics.formats.result import as_terminal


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


def test_a_report_that_fits_is_printed_without_rich(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    program = "import sys, lbmetrics; str(lbmetrics.evaluate(sys.argv[1])); sys.exit('rich' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, ROOT / "docs" / "example.jsonl"], check=True)
