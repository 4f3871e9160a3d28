"""`audit` names the scorers that people really use, from numbers as they really keep them."""

import json
import shutil

import pytest
from support import EXAMPLE, ROOT, SHARED, cli, needs_data, pro_row, read_lines, warnings_of, write_lines

import lbmetrics as lb


@pytest.mark.parametrize(
    ("switch", "task", "reply", "gold", "official", "theirs"),
    [
        ("answer_area=raw", "T3.1", "[Answer]\nA", ["A"], 1, 0),
        ("blank_lines=drop", "T5.1", "[Answer]\na\n\nb", ["a", "b"], 0.8, 1),
        ("ndcg=binary", "T1.1", "[Answer]\nb\na", ["a", "b"], 0.8597, 1),
        ("ndcg=repeats", "T1.1", "[Answer]\nb\nb", ["a", "b"], 0.3801, 0.6199),
        ("subem=substring", "T8.1", "[Answer]\nit is 12", ["12"], 0, 1),
        ("summaries=zero", "T4.1", "a b", ["a b"], 1, 0),
        ("segment=off", "T4.1", "北京", ["北京欢迎你"], 0.5, 0),
        ("first_line_on=qa", "qasper", "x\ny", ["x"], 0.6667, 1),
        ("first_line_on=all", "passage_count", "3\n4", ["3"], 0.5, 1),
        ("stop_strings=duoattention", "multifieldqa_zh", "石桥 问题：谁</s>", ["石桥"], 0.4, 1),
        ("code_similarity=rapidfuzz", "lcc", "abc", ["abcd"], 0.86, 0.8571),
    ],
)
def test_each_departure(switch, task, reply, gold, official, theirs):
    switches = dict([switch.split("=")])
    assert lb.score(task, reply, gold) == pytest.approx(official, abs=1e-4)
    assert lb.get_scorer(task, **switches).batch([reply] * 40, [gold] * 40) == pytest.approx(theirs, abs=1e-4)


@needs_data
@pytest.mark.parametrize(
    "switches",
    [{"answer_area": "raw", "summaries": "omitted"}, {"blank_lines": "drop", "summaries": "zero", "ndcg": "binary"}],
)
def test_ports_of_pro(switches):
    run = SHARED / "pro" / "model-a"
    summary = {key: value for key, value in lb.evaluate(run, **switches).official().items() if key != "signature"}
    assert lb.audit(run, summary).switches == switches


@needs_data
@pytest.mark.parametrize(
    ("folder", "run", "numbers", "switches"),
    [
        ("against-file-keys", "pred", "pred/tiny-7b/result.json", {}),
        ("first-line-everywhere", "pred", "pred/tiny/result.json", {"first_line_on": "all"}),
        ("llmlingua", "answer_longbench.json", "metrics_longbench.json", {"first_line_on": "all"}),
        ("run-on-replies", "pred", "pred/tiny/result.json", {"stop_strings": "duoattention"}),
        ("rapidfuzz", "pred", "pred/tiny/result.json", {"code_similarity": "rapidfuzz"}),
        ("fractions", "pred", "pred/tiny/result.json", {}),
        ("flat-average", "pred", "pred/tiny/result.json", {}),
        ("v2-error-rows", "results", "results/result.txt", {"errors": "omitted"}),
        ("summary-csv-stops-folder", "results/tiny-7b_128", "results/tiny-7b_128/results.csv", {}),
    ],
)
def test_runs_as_people_leave_them(folder, run, numbers, switches):
    found = lb.audit(SHARED / "field" / folder / run, SHARED / "field" / folder / numbers)
    assert (found.explained, found.switches) == (True, switches)


FULL = ROOT / "docs" / "sweep" / "full"


@pytest.mark.parametrize(
    "text",
    [
        '{"qasper.jsonl": 70.0, "hotpotqa.jsonl": 76.67}',
        '{"qasper": 0.7, "hotpotqa": 0.7667}',
        "72.22",
        "model,qasper,hotpotqa,musique,triviaqa,avg,n\nfull,70.00,76.67,43.33,86.67,69.17,120\n",
        "dataset,score,\nqasper,70.00,\nhotpotqa,76.67,\n",
        "score,dataset\n70.00,qasper\n76.67,hotpotqa\n",
        "model,qasper,hotpotqa\nfull,\\textbf{70.00},$76.67 \\pm 1.2$\n",
        "| model | qasper | hotpotqa |\n|--|--|--|\n| full | <u>70.00</u><sup>1</sup> | __76.67__ |\n"
        "| drop_128 | 1 | 2 |\n",
        "Kind,QA,QA\nmodel,qasper,hotpotqa\nfull,70.00,76.67\n  \n\n",
        "```csv\nmodel,qasper,hotpotqa\nfull,70.00,76.67\n```\n",
        ",model,qasper,hotpotqa\n0,full,70.00,76.67\n",
        "dataset,full,keep_128\nqasper,70.00,53.33\nhotpotqa,76.67,50.00\n",
        "dataset,version,metric,mode,full\nLongBench_hotpotqa,ab12,score,gen,76.67\nLongBench_lcc,-,-,-,-\n"
        "longbench,-,naive_average,gen,76.67\n",
        '[{"dataset": "qasper", "score": 70.0}, {"dataset": "hotpotqa", "score": 76.67}, {}]',
        '{"sweep/full/hotpotqa.jsonl": 76.67}',
        '{"Single-Doc QA": 70.0, "Few-shot Learning": 86.67, "EN": 72.22}',
        '{"results": {"longbench_hotpotqa": {"qa_f1_score,none": 0.7667, "qa_f1_score_stderr,none": 0.01}}, '
        '"versions": {"longbench_hotpotqa": 3.0}}',
        "dataset,score,count\nqasper,70.00,30\nhotpotqa,76.67,30\n",
    ],
)
def test_numbers_as_people_keep_them(tmp_path, text):
    (tmp_path / "numbers").write_text(text, encoding="utf-8")
    found = lb.audit(FULL, tmp_path / "numbers")
    assert (found.explained, found.switches) == (True, {})
    assert ("plain mean" in found.render()) == ("avg" in text)
    (tmp_path / "numbers").write_text(text.replace("67", "17").replace("22", "17"), encoding="utf-8")
    assert not lb.audit(FULL, tmp_path / "numbers").explained


@pytest.mark.parametrize(
    ("text", "explained", "said"),
    [
        ("Method,NrtvQA,Qasper,HotpotQA\nkeep_128,-,53.33,50.00\n", True, "Explained"),
        ("Method,Qasper,HotpotQA\nkeep_128,53.33,11.00\n", False, "HotpotQA"),
        ("Method,qasper,Xyz\nkeep_128,53.33,11.00\n", False, "no dataset has that name: keep_128/Xyz"),
        ("method,budget,qasper\nkeep,128,53.33\nkeep,512,63.33\n", True, "Explained"),
        ("method,qasper,n\nkeep_128,53.33,30\n", True, "Not taken for scores: n."),
        ('{"qasper": 53.33, "seed": 4}', False, "no dataset has that name: seed"),
    ],
)
def test_only_the_runs_own_numbers_count(tmp_path, text, explained, said):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    found = lb.audit(FULL.with_name("keep_128"), tmp_path / "a.csv")
    assert (found.explained, said in found.render()) == (explained, True)


@pytest.mark.parametrize("name", ["keep_512", "other", "llama-keep-128"])
def test_a_line_with_another_name_is_not_taken(name):
    with pytest.raises(lb.InputError, match=f"no number for keep_128, only for {name}. Give the run's numbers its"):
        lb.audit(FULL.with_name("keep_128"), {name: {"qasper": 53.33}})


def test_rows_in_memory_take_the_only_line():
    rows = [{"task": "qasper", "pred": "x", "answers": ["x"]}]
    assert lb.audit(rows, {"model": {"qasper": 100}}).explained


@pytest.mark.parametrize("numbers", [{"Qspr": 53.33}, {"per_task": {"Qspr": 53.33}, "avg": 60}])
def test_unknown_names_are_refused_with_the_cure(numbers):
    with pytest.raises(lb.InputError, match=r"no dataset has the name .*Qspr. `lbmetrics tasks` lists"):
        lb.audit(FULL.with_name("keep_128"), numbers)


def test_one_average_that_a_switch_hits_may_be_chance():
    run = FULL.with_name("drop_128")
    assert "by chance" in lb.audit(run, round(100 * lb.evaluate(run, chat_tokens="cut").overall, 2)).verdict


def test_a_papers_number_is_set_against_noise():
    assert "within sampling noise" in lb.audit(FULL, 70.13).verdict
    assert "larger than sampling noise" in lb.audit(FULL, 20.13).verdict
    assert "\n" not in repr(lb.audit(EXAMPLE))


def test_two_scorers_that_the_rows_cannot_tell_apart_are_both_named():
    rows = [{"task": "qasper", "pred": "x\ny", "answers": ["x"]}]
    assert "LLMLingua-2" in lb.audit(rows, {"qasper": 100}).notes[0]
    rows.append({"task": "passage_count", "pred": "3\n4", "answers": ["3"]})
    found = lb.audit(rows, {"qasper": 100, "passage_count": 50})
    assert (found.switches, found.notes) == ({"first_line_on": "qa"}, ())


def test_a_sweep(tmp_path):
    sweep = shutil.copytree(FULL.parent, tmp_path / "sweep")
    for path in (sweep / "drop_128").iterdir():
        path.write_text(path.read_text(encoding="utf-8").replace("</s>", " (Passage 2)"), encoding="utf-8")
    for name, switches in (("full", {}), ("drop_128", {"stop_strings": "duoattention"})):
        (sweep / name / "result.json").write_text(json.dumps(lb.evaluate(sweep / name, **switches).official()))
    for against in ((), ("result.json",)):
        found = json.loads(cli("audit", sweep, "--format", "json", "--against", *against).out)
        assert {name: list(own["switches"]) for name, own in found["runs"].items()} == {
            "full": [],
            "drop_128": ["stop_strings"],
        }
    assert len(lb.audit(sweep).runs) == 7


def test_a_marker_in_the_reasoning_is_warned_of(tmp_path):
    path = write_lines(tmp_path / "run.jsonl", [pro_row(prediction="<think>End with [Answer].</think>[答案]\nA")])
    assert "beats a later [答案]" in cli("audit", path).err


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("model,qasper,hotpotqa\nfull,70.00,76.67 (ours)\n", "76.67 (ours)"),
        ("model,qasper,hotpotqa\nfull,70.00,\\cellcolor{red!20}76.67\n", "full/hotpotqa"),
        ("model,qasper,avg\nfull,70.00,~69.17\n", "full/avg"),
        ("model,qasper\nfull,70.00a\n", "70.00a"),
        ("model,qasper,hotpotqa\nfull,70.00,77pts\n", "77pts"),
        ("model,qasper,hotpotqa\nfull,70.00,-76.67\n", "-76.67"),
        ("model,qasper,lcc\nfull,70.00,9x\n", "9x"),
        ("model,qasper,hotpotqa\nfull,70.00,76.67\n,99,99\n", "no run's name"),
        ('{"qasper": 70.0, "hotpotqa": "76.67 F1"}', "76.67 F1"),
        ("dataset,score\n,12.34\nhotpotqa,76.67\n", "unnamed"),
        ("model,qasper,hotpotqa\nfull,70.00,76.67\nours,99.10,99.00\n", "ours match no run"),
        ("model,average\nfull,72.22\nours,99.10\n", "ours match no run"),
    ],
)
@pytest.mark.parametrize("runs", [FULL, FULL.parent], ids=["run", "sweep"])
def test_every_number_is_compared_or_named(tmp_path, runs, text, named):
    (tmp_path / "numbers").write_text(text, encoding="utf-8")
    outcome = cli("audit", runs, "--against", tmp_path / "numbers", "--format", "json")
    assert (outcome.code, outcome.json["explained"]) == (1, False)
    assert named in outcome.out


@needs_data
def test_a_dataset_that_was_cut_off_hides_no_rule(tmp_path):
    run = tmp_path / "phi-2"
    run.mkdir()
    for name in ("lcc", "repobench-p", "trec"):
        rows = read_lines(SHARED / "v1" / "phi-2" / f"{name}.jsonl")
        write_lines(run / f"{name}.jsonl", rows[:51] if name == "trec" else rows)
    theirs = json.loads((SHARED / "v1" / "phi-2" / "result.json").read_text())
    (run / "result.json").write_text(json.dumps({name: theirs[name] for name in ("lcc", "repobench-p", "trec")}))
    warning = warnings_of(lb.table(tmp_path))["own_result"]
    assert "Apart from trec, they fit" in warning
    assert "--set code_similarity=levenshtein reproduces" in warning
    found = lb.audit(run, run / "result.json")
    assert (found.explained, [miss.name for miss in found.differences]) == (False, ["trec"])
    assert "--set code_similarity=levenshtein" in found.verdict
