import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from support import ROOT, SHARED, cards_in, cli, needs_data, read_json, warnings_of, write_lines

import lbmetrics as lb

RESULTS = SHARED / "infinitebench" / "results"
TEXT = st.lists(st.sampled_from([*"abcde", "A", "a1", "é", "K", " ", " ", " ", ". ", "\n", "\n"]), max_size=60).map(
    " ".join
)


@pytest.mark.parametrize(
    ("task", "reply", "gold", "score"),
    [
        ("passkey", "It is 071, not 71.", "71", 0),
        ("number_string", "７ 71.5", ["71"], 1),
        ("kv_retrieval", 'It is {"a-1"}.', ["a-1"], 1),
        ("kv_retrieval", "It is `a-1`", "a-1", 0),
        ("longdialogue_qa_eng", "It's ace!", ["ACE", "ACE ROTH"], 1),
        ("longdialogue_qa_eng", "roth", ["ACE", "ROTH"], 0),
        ("longbook_qa_chn", "田 归。", ["田归农人"], 2 / 3),
        ("longbook_choice_eng", " Based on the book, C", ["mill", "B"], 1),
        ("longbook_choice_eng", "mill", ["mill", "B"], 1),
        ("longbook_choice_eng", "The answer is: 'mill'", ["mill", "B"], 1),
        ("longbook_choice_eng", "It is B, so the answer is C", ["mill", "B"], 0),
        ("longbook_choice_eng", "It is BC or B", ["mill", "B"], 0),
        ("code_debug", "B: run", ["run", "B"], 1),
        ("code_debug", "B", ["run", "B"], 0),
        ("code_debug", "A. Or no, it is: **Option B**", ["run", "B"], 1),
        ("code_run", "So it returns `-4`.", -4, 1),
        ("code_run", "4 is returned", [4], 0),
        ("code_run", "9" * 5000, 4, 0),
        ("math_find", "It is -88.0, or 3", 88, 1),
        ("math_find", "88.5", [88], 0),
        ("math_calc", "[1, 02, -3, 9, 5]", [[1, 2, 3, 4, 5]], 0.6),
        ("math_calc", "1, -2, " + "9" * 5000, [1, -2], 0.5),
    ],
)
def test_the_rules_of_june(task, reply, gold, score):
    scorer = lb.get_scorer(f"infinitebench/{task}", infinitebench="2024-06")
    assert scorer(reply, gold) == scorer.batch([reply], [gold])[0] == scorer.explain(reply, gold).score == score
    assert lb.evaluate([{"task": task, "prediction": reply, "ground_truth": gold}], scorer.profile).overall == score


@pytest.mark.parametrize(
    ("task", "reply", "gold", "score"),
    [
        ("longdialogue_qa_eng", "It is Ace Roth's line", ["SAM", "ace roth"], 1),
        ("longdialogue_qa_eng", "Ann", ["ACE"], 0),
        ("longbook_choice_eng", "Based on the book, C", ["mill", "C"], 1),
        ("longbook_choice_eng", "Based on the book, C", ["mill", "B"], 1),
        ("longbook_choice_eng", "I see\nnot A but D\nC", ["mill", "D"], 1),
        ("longbook_choice_eng", "I see\nnot A but D\nC", ["mill", "C"], 0),
        ("code_debug", "B", ["run", "B"], 1),
        ("code_debug", "run fails", ["run", "B"], 1),
        ("code_debug", "So B, I think", ["run", "B"], 0),
        ("code_debug", "I say the answer is: run", ["run", "B"], 1),
    ],
)
def test_the_rules_of_august_are_the_default(task, reply, gold, score):
    scorer = lb.get_scorer(f"infinitebench/{task}")
    assert scorer(reply, gold) == scorer.batch([reply], [gold])[0] == scorer.explain(reply, gold).score == score


def test_the_rules_are_named_found_and_kept_apart():
    rows = [{"id": n, "task": "code_debug", "prediction": "B", "ground_truth": ["run", "B"]} for n in range(3)]
    august, june = lb.evaluate(rows), lb.evaluate(rows, infinitebench="2024-06")
    for report, rules, month in ((august, "2024-08", "August"), (june, "2024-06", "June")):
        assert f"|infinitebench:{rules}|" in report.signature
        assert f"rules of {month} 2024" in report.comparability
        assert lb.Report.from_json(report.to_json()) == report
    assert "infinitebench:2" not in lb.evaluate(rows, "robust").signature
    assert lb.audit(rows, {"code_debug": 0}).switches == {"infinitebench": "2024-06"}
    with pytest.raises(lb.InputError, match="different signatures"):
        lb.compare({"august": august, "june": june})
    saved = lb.Report.load(ROOT / "tests" / "stored" / "report-1-infinitebench.json")
    assert (saved.signature.rpartition("|")[0], saved.overall) == (june.signature.rpartition("|")[0], 0)
    assert len(lb.Report.merge([saved, june])) == 3


@pytest.mark.parametrize(("task", "gold"), [("code_debug", "run"), ("math_find", "many"), ("math_calc", [1, "x"])])
def test_gold_that_no_reply_could_match_is_refused(task, gold):
    with pytest.raises(lb.InputError, match="the gold"):
        lb.score(task, "1", gold)


@settings(max_examples=settings().max_examples * 5)
@given(TEXT, st.lists(TEXT, min_size=1, max_size=2))
def test_summaries_equal_rouge_score(reply, references):
    theirs = RougeScorer(["rougeLsum"]).score_multi(references, reply)["rougeLsum"].fmeasure
    assert lb.score("longbook_sum_eng", reply, references) == theirs


@pytest.mark.parametrize(
    ("name", "reply", "gold"),
    [
        ("preds_{}.jsonl", "prediction", "ground_truth"),
        ("preds_{}.jsonl", "pred", "label"),
        ("prediction_{}.jsonl", "prediction", "ground_truth"),
        ("{}.jsonl", "pred", "answers"),
        ("{}.jsonl_0", "pred", "answers"),
    ],
)
def test_each_layout(tmp_path, name, reply, gold):
    for run, keys in {"full": "12", "ft_qasper": "1x"}.items():
        rows = [{"id": n, reply: key, gold: [str(n + 1)]} for n, key in enumerate(keys)]
        write_lines(tmp_path / run / name.format("passkey"), rows)
        write_lines(tmp_path / run / name.format("code_debug"), [{"id": 0, reply: "B.", gold: ["run", "B"]}])
    assert lb.table(tmp_path).averages == {"full": 1, "ft_qasper": 0.75}


def test_a_broken_file_among_its_own_is_an_error(tmp_path):
    write_lines(tmp_path / "preds_passkey.jsonl", [{"prediction": "1", "ground_truth": "1"}])
    write_lines(tmp_path / "preds_code_run.jsonl", [{"prediction": "1"}])
    assert "preds_code_run.jsonl, line 1: field answer" in cli("score", tmp_path).err


@needs_data
@pytest.mark.parametrize("model", ["gpt4", "kimi", "yi-6b-200k"])
@pytest.mark.parametrize("rules", [None, "2024-06"])
def test_every_row_equals_the_official_scorers(model, rules):
    expected = json.loads(gzip.decompress((RESULTS.parent / "expected" / f"{model}.json.gz").read_bytes()))
    expected.update({} if rules else read_json(RESULTS.parent / "expected-2024-08" / f"{model}.json"))
    report, ours = lb.evaluate(RESULTS / model, infinitebench=rules), {}
    assert report.comparable == (model != "kimi")
    for row in report.rows():
        ours.setdefault(row["task"], []).append(row["score"])
    assert ours == expected
    means = {task: sum(scores) / len(scores) for task, scores in expected.items()}
    assert report.overall == pytest.approx(sum(means.values()) / 12, abs=1e-12)
    assert set(warnings_of(report)) - {"blank_replies", "leaked_tokens", "ran_on"} == {
        "gpt4": {"files_left_out"},
        "kimi": {"partial"},
    }.get(model, set())


@needs_data
def test_the_commands_on_real_runs(tmp_path):
    table = cli("table", RESULTS, "--format", "latex", "--html", tmp_path / "page.html").out
    assert "Retrieve.KV & En.Sum" in table
    assert r"89.00\textsuperscript{\ddag} & 14.73" in table  # its questions for Retrieve.KV are not the other runs'
    assert {card["run"] for card in cards_in((tmp_path / "page.html").read_text())} == {"gpt4", "kimi", "yi-6b-200k"}
    found = lb.audit(RESULTS / "yi-6b-200k", {"Retrieve.Number": 94.92, "En.MC": 36.68, "En.Dia": 23.5})
    assert [miss.name for miss in found.differences] == ["En.Dia"]
