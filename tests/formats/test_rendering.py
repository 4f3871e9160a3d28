"""Users' text stays text."""

import csv
import io
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from support import HOSTILE, cards_in, cli, hostile_rows, is_required, pro_row, write_lines

import lbmetrics as lb


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """Every command that prints a prediction, an id or a label, by format."""
    folder = tmp_path_factory.mktemp("runs")
    a, b = (
        write_lines(folder / name, hostile_rows(right)) for name, right in (("=a_$x.jsonl", True), ("b.jsonl", False))
    )
    commands = [("score", b), ("compare", a, b), ("audit", b), ("analyze", a)]
    commands += [("explain", a, "--row", row + 1) for row in range(len(HOSTILE))]
    return lambda format: [cli(*command, "--format", format) for command in commands]


def test_the_terminal(outputs):
    found = outputs("table")
    text = "".join(outcome.out + outcome.err for outcome in found)
    assert [outcome.code for outcome in found] == [0] * len(found)
    assert not {"\x1b", "\x07", "\x9b", "\u202e", "\r"} & set(text)
    assert all(piece in text for piece in ("[bold]", "\\x1b[31m", "</script>"))


def test_csv(outputs):
    cells = [cell for outcome in outputs("csv") for row in csv.reader(io.StringIO(outcome.out)) for cell in row]
    assert "'=sum(a1)" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]


def test_markdown(outputs):
    page = "".join(MarkdownIt("commonmark").enable("table").render(outcome.out) for outcome in outputs("markdown"))
    assert not any(tag in page for tag in ("<script", "</script", "<img", "<a ", "<em>", "<code>"))
    assert all(piece in page for piece in (">a|b</td>", "&lt;/script&gt;", "\\input{x}"))


@pytest.mark.skipif(not shutil.which("pdflatex") and not is_required("programs"), reason="needs pdflatex")
def test_latex_compiles(outputs, tmp_path):
    body = "\n".join(outcome.out for outcome in outputs("latex"))
    (tmp_path / "tables.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}", "utf-8"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "tables.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout[-2000:]
    assert r"\textbackslash{}input\{x\}" in body


def test_notebooks():
    reports = {"<b>a": lb.evaluate(hostile_rows(True)), "b": lb.evaluate(hostile_rows(False))}
    for shown in (reports["b"]._repr_html_(), lb.compare(reports)._repr_html_()):
        assert "<table>" in shown
        assert "script>" not in shown


@pytest.mark.slow
def test_the_page_stays_small():
    def run(reply):
        return lb.evaluate([pro_row(n, "T5.1", reply, ["\x00<" * 3000, "A"], difficulty=n) for n in range(400)])

    reports = {"a": run("A\n" + "\n".join(f"{n}" + '"\x01' * 400 for n in range(30))), "b": run("\x01" * 9000)}
    for page in (reports["a"].render("html"), lb.compare(reports).render("html")):
        assert len(cards_in(page)) >= 400
        assert len(page.encode()) < 5_000_000


def test_a_page_does_not_tell_where_its_input_was_kept(tmp_path):
    write_lines(tmp_path / "run.jsonl", [pro_row()])
    write_lines(tmp_path / "stray.jsonl", [{"note": "no predictions"}])
    page = lb.evaluate(tmp_path).render("html")
    assert "stray.jsonl" in page
    assert str(tmp_path.parent) not in page + str(cards_in(page))


def test_rows_that_changed_since_scoring_are_not_shown(tmp_path):
    report = lb.evaluate(path := write_lines(tmp_path / "run.jsonl", [pro_row(prediction="first reply")]))
    assert "first reply" in str(cards_in(report.render("html")))
    write_lines(path, [pro_row(prediction="second reply")])
    assert "first reply" in str(cards_in(report.render("html")))  # it was read once
    stale = lb.evaluate(path)
    write_lines(path, [pro_row(prediction="third reply")])
    assert "Not available" in str(cards_in(stale.render("html")))
