"""From a sweep to the table that is submitted: baselines by label, the choice of runs, and bare output."""

import json
import random
import re

import pytest
from generated_runs import generated_rows, given_as
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, cards_in, cli, lines_of, v1_row, warnings_of, write_lines

import lbmetrics as lb
from lbmetrics.rows.averages import holm

SWEEP, LABEL, BUDGETS = ROOT / "docs" / "sweep", "{method}_{budget}", (128, 512, 2048)


@pytest.fixture(scope="module")
def reports():
    return lb.evaluate_runs(SWEEP)


def runs_of(given_runs, **options):
    return json.loads(lb.table(given_runs, **options).render("json"))["runs"]


def test_each_run_is_tested_against_the_one_with_its_other_labels(reports):
    runs = runs_of(reports, label=LABEL, baseline="method=drop")
    assert {name: run["baseline"] for name, run in runs.items() if "baseline" in run} == {
        f"keep_{budget}": f"drop_{budget}" for budget in BUDGETS
    }
    alone = [lb.compare([reports[f"keep_{budget}"], reports[f"drop_{budget}"]]).pairs[0] for budget in BUDGETS]
    found = [runs[f"keep_{budget}"]["differences"]["average"] for budget in BUDGETS]
    assert [own["difference"] for own in found] == [pair.difference for pair in alone]
    assert [own["p_value"] for own in found] == holm([pair.p_value for pair in alone])


def test_runs_without_a_label_or_a_baseline_are_named(reports):
    table = lb.table(reports, label=LABEL, baseline="method=drop", exclude="drop_512")
    assert "does not fit full" in warnings_of(table)["label_misfit"]
    assert "full, keep_512." in warnings_of(table)["no_baseline"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"baseline": "method=drop"}, "Pass --label"),
        ({"baseline": "press=drop", "label": LABEL}, "fields are method, budget"),
        ({"baseline": "method=dorp", "label": LABEL}, "Did you mean drop"),
        ({"baseline": "drop", "label": LABEL}, "--baseline method=drop"),
        ({"baseline": "method=full", "label": LABEL, "rename": {"full": "full_0"}}, "--baseline full_0"),
        ({"exclude": "kep_128"}, "Did you mean keep_128"),
        ({"exclude": "*"}, "Every run is excluded"),
        ({"rename": {"kee": "Ours"}}, "no word in one"),
        ({"rename": {"keep": "drop"}}, "would both be named"),
        ({"rename": ["full"]}, "OLD=NEW"),
        ({"top": 0}, "from 1 up"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(reports, options, words):
    with pytest.raises(lb.InputError, match=re.escape(words)):
        lb.table(reports, **options)


@settings(max_examples=20)
@given(st.text(min_size=1).filter(lambda name: name.strip() and name != "keep"), st.integers(1, 7))
def test_renaming_and_top_change_no_number(reports, new_name, top):
    plain = runs_of(reports, label=LABEL, baseline="method=drop")
    runs = runs_of(reports, label=LABEL, baseline="method=drop", rename={"drop": new_name}, top=top)
    best = sorted(plain, key=lambda name: -plain[name]["average"])[:top]
    kept = {*best, *(plain[name].get("baseline", name) for name in best)}
    assert set(runs) == {name.replace("drop", new_name) for name in kept}
    for name in kept:
        assert runs[name.replace("drop", new_name)]["differences"] == plain[name]["differences"]


def test_a_renamed_run_keeps_its_place_and_shows_its_name(reports):
    table = lb.table(reports, label=LABEL, baseline="method=drop", rename=["keep_128=Ours (k=4)", "full=none_4096"])
    assert [list(row[:2]) for row in lines_of(table) if row[0] in ("128", "4096")] == [
        ["128", "drop"],
        ["128", "Ours (k=4)"],
        ["4096", "none"],
    ]


def test_renamings_add_up_and_the_names_shown_can_be_given(reports):
    runs = {f"Llama-3.1-8B/{name}": reports[name] for name in ("full", "keep_128", "drop_128")}
    renames = {"Llama-3.1-8B": "L3", "Llama-3.1-8B/full": "Llama-3.1-8B/full_9999"}
    labels = [run["labels"] for run in runs_of(runs, label="{model}/" + LABEL, rename=renames).values()]
    assert labels[0] == {"model": "L3", "method": "full", "budget": "9999"}
    assert {own["model"] for own in labels} == {"L3"}
    runs = {name.replace("/", "_"): report for name, report in runs.items()}
    table = lb.table(runs, exclude="drop_128", rename={"Llama-3.1-8B_keep_128": "Ours"})
    assert [row[0] for row in lines_of(table)] == ["full", "Ours"]


@pytest.mark.parametrize("glob", ["drop_*", "*rop*", f"{SWEEP}/drop_*/"])
def test_exclusion_by_name_or_by_path(glob):
    assert list(lb.table(SWEEP, exclude=[glob, "full"]).averages) == [f"keep_{budget}" for budget in BUDGETS]


def test_an_excluded_run_is_still_an_input(tmp_path):
    a, b = (write_lines(tmp_path / name / "qasper.jsonl", [v1_row()]) for name in "ab")
    assert "is an input" in cli("table", f"a={a}", f"b={b}", "--exclude", "b", "--html", b).err


def test_top_keeps_ones_own_predictions_beside_summaries(tmp_path):
    runs = {"mine": [{**row, "response": ""} for row in generated_rows("pro", size=2)]}
    for seed in range(3):
        (folder := tmp_path / str(seed)).mkdir()
        runs[f"published {seed}"] = given_as("summary", generated_rows("pro", seed), "pro", folder)
    averages = lb.table(runs).averages
    assert list(lb.table(runs, top=1).averages) == [max(averages, key=averages.get), "mine"]
    assert "mine is not comparable" in lb.table(runs, top=1).render("html")


def test_a_bare_table_has_its_marks_and_nothing_around_it(reports):
    table = lb.table(reports, label=LABEL, baseline="method=drop", bare=True)
    latex = table.render("latex")
    assert re.fullmatch(r"\\begin\{tabular\}\{l+r+\}\n\\toprule\n.*\\bottomrule\n\\end\{tabular\}\n", latex, re.DOTALL)
    runs = runs_of(reports, label=LABEL, baseline="method=drop").values()
    significant = sum(own["significant"] for run in runs for own in run["differences"].values())
    assert latex.count("arrow$") == len(re.findall("[↑↓]", table.render())) == significant > 0
    assert [line[0] for line in table.render("markdown").splitlines()] == ["|"] * 9
    assert "difference" not in table.render() + table.render("csv")
    assert "partial" in warnings_of(table)


def test_a_screen_has_the_average_first_and_no_shared_part(reports):
    long_names = {f"mistral-7B-instruct-v0.2/{name}": report for name, report in reports.items()}
    for label in (None, LABEL):
        table = lb.table(long_names, label=label)
        grid, _, notes = table.render().partition("Average is")
        assert re.search(r"(Run|Method) +Average +qasper", grid)
        assert "mistral" not in grid
        assert "mistral-7B-instruct-v0.2" in notes
        assert "triviaqa | Average |" in table.render("markdown")


def test_a_page_is_about_the_chosen_columns(reports):
    for page in (lb.table(reports, columns="qasper,musique"), lb.compare(reports, columns="qasper,musique")):
        html = page.render("html")
        assert {card["labels"]["task"][0] for card in cards_in(html)} == {"qasper", "musique"}
        assert "hotpotqa" not in html
        assert "56.67" in html.partition("</header>")[0]


def test_a_page_has_curves_for_runs_with_different_lengths():
    def run(*lengths):
        rows = generated_rows("ruler", size=2, tasks=["vt"])
        return [{**row, "max_length": length} for length in lengths for row in rows]

    page = lb.table({"a": run(8192, 32768), "b": run(4096, 16384)}).render("html")
    assert re.findall(r'text-anchor="middle">(\w+)<', page) == ["4k", "8k", "16k", "32k"]


def test_a_file_of_several_reports_has_runs_to_exclude_and_rename(tmp_path):
    paths = [write_lines(tmp_path / f"{name}.jsonl", generated_rows("v2", seed, 9)) for seed, name in enumerate("abc")]
    (saved := tmp_path / "all.json").write_text(cli("score", *paths, "--format", "json").out, encoding="utf-8")
    assert list(lb.table(saved, exclude="b", rename={"c": "new"}).averages) == ["a", "new"]
    assert list(lb.compare(saved, exclude="b", rename={"c": "new"}).reports) == ["a", "new"]
    other = write_lines(tmp_path / "d.jsonl", generated_rows("v2", 3, 9))
    assert len(lb.table([saved, other], exclude=str(saved)).averages) == 1
    assert "is an input" in cli("table", saved, "--exclude", "a", "--html", saved).err


def test_the_pages_budget_goes_to_the_rows_that_differ_most_in_each_task():
    # Each question has a second gold of random characters, which do not pack, so that the rows exceed 8 MB.
    chance, size = random.Random(0), 100
    fillers = ["".join(map(chr, chance.choices(range(0x4E00, 0x9FFF), k=11_000))) for _ in range(size)]
    words = [f"word{n}" for n in range(200)]

    def run(is_worse):
        for n, filler in enumerate(fillers):
            yield {"task": "hotpotqa", **v1_row("no" if is_worse and n < size / 2 else f"a{n}", [f"a{n}", filler])}
        for n, filler in enumerate(fillers):
            reply = " ".join(words[: 150 - n if is_worse else 150])
            yield {"task": "qmsum", **v1_row(reply, [filler, " ".join(words)], length=n)}

    cards = cards_in(lb.table({"a": list(run(False)), "b": list(run(True))}).render("html"))
    assert len(cards) == 4 * size
    for task in ("hotpotqa", "qmsum"):
        worse = [card for card in cards if card["run"] == "b" and card["labels"]["task"] == [task]]
        with_text = [card["points"] for card in worse if card["fields"]]
        assert max(with_text) <= min(card["points"] for card in worse if not card["fields"])
    assert worse[0]["fields"]["reference"].endswith("word199")


def test_the_page_gives_the_leaderboards_estimate_as_the_terminal_does():
    rows = generated_rows("pro")
    report = lb.evaluate([{**row, "response": row["answer"][0]} if row["task"][:2] == "T4" else row for row in rows])
    (sentence,) = (line for line in report.render("markdown").splitlines() if line.startswith("Estimate"))
    assert sentence.replace("'", "&#39;") in report.render("html").partition("</header>")[0]


def test_a_share_is_not_shown_as_a_score():
    runs = {name: lb.evaluate(generated_rows("v2", seed, size=20)) for seed, name in enumerate("ab")}
    assert re.search(r"Share .*\n.*\nReplies with no letter +\d+\.\d%", runs["a"].render())
    assert re.search(r"no letter +[\d.]+% +[\d.]+% [^/]+\n", lb.compare(runs).render())
    assert not re.search(r"\[[\d.]+%", lb.table(runs, by="letters").render())
