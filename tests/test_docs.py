"""The docs' examples run, their generated tables are current, and their links lead somewhere."""

import doctest
import importlib
import pkgutil
import re
import shlex
import shutil

import pytest
from support import ROOT, SHARED, cli, finished_pro_folder, needs_data

import lbmetrics as lb
from lbmetrics.metrics.outcomes import STATUSES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FIRST_PAGE = ROOT / "docs" / "longbench-pro.md"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=[needs_data] if page == FIRST_PAGE else [], id=page.name) for page in PAGES]
)
def test_examples(page, tmp_path, monkeypatch, registry):
    """`pycon` blocks are doctests. In `console` blocks, each line shown must be in its command's output."""
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    if page == FIRST_PAGE:
        shutil.copytree(SHARED / "pro" / "published", tmp_path / "published")
        shutil.copytree(SHARED / "pro" / "model-a", tmp_path / "my-model")
        finished_pro_folder(tmp_path / "finished")
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, str(page), 0)
    assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed
    for session in "".join(blocks(page, "console")).split("$ lbmetrics ")[1:]:
        command, *shown = session.splitlines()
        outcome = cli(*shlex.split(command))
        assert outcome.code == 0, outcome.err
        assert [line for line in shown if line != "..." and line not in outcome.out + outcome.err] == []


def test_docstrings():
    names = [module.name for module in pkgutil.walk_packages(lb.__path__, "lbmetrics.")]
    results = [
        doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS)
        for name in names
        if "opencompass" not in name
    ]
    assert sum(result.attempted for result in results) >= 5
    assert not any(result.failed for result in results)


def test_the_table_of_switches_is_current():
    generated = cli("profiles", "--format", "markdown").out.partition("\n\n")[2]
    page = (ROOT / "docs" / "profiles.md").read_text(encoding="utf-8")
    assert generated in page, "paste `lbmetrics profiles --format markdown`"


def test_each_task_stands_with_its_metric():
    page = (ROOT / "docs" / "scorers.md").read_text(encoding="utf-8")
    for task in cli("tasks", "--format", "json").json["tasks"]:
        name = "`niah`" if task["name"].startswith("niah") else re.escape(task["name"])
        metric = rf"^\| [^|]*\b{task['metric']}\b[^|]*\|[^|]* " if task["benchmark"] in ("pro", "v1") else ""
        assert re.search(rf"{metric}{name}(?!\w)", page, re.MULTILINE), task["name"]


def test_every_public_name_and_status_is_documented():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = [*lb.__all__, *lb.analysis.__all__, *lb.mini.__all__, *lb.testing.__all__, *STATUSES]
    assert [name for name in names if not re.search(rf"`(\w+\.)*{name}\b", text)] == []


@each_page
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
