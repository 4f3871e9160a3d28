"""What release 0.1.0 wrote still opens, whole."""

import json
import shutil

import pytest
from support import EXAMPLE, ROOT, cli, read_json, read_lines

import lbmetrics as lb

STORED = ROOT / "tests" / "stored"
V2_ROWS = [
    {
        "_id": letter,
        "difficulty": "easy",
        "length": "short",
        "answer": "A",
        "response": f"The correct answer is {letter}",
    }
    for letter in "AB"
]


@pytest.mark.parametrize("name", ["report-1.json", "report-1-robust.json"])
def test_reports(name):
    stored, report = read_json(STORED / name), lb.Report.load(STORED / name)
    assert (report.overall, report.signature) == (stored["overall"], stored["signature"])
    assert json.loads(report.to_json())["rows"] == stored["rows"]


def test_a_first_kvpress_report_merges_and_compares_with_a_new_one():
    old, new = lb.Report.load(STORED / "report-1-kvpress.json"), lb.evaluate(V2_ROWS, "kvpress", benchmark="v2")
    assert lb.compare({"old": old, "new": new}).pairs[0].difference == 0
    assert lb.Report.merge([old, new]).overall == old.overall


def test_a_first_report_under_rules_that_were_corrected_does_not():
    old, new = lb.Report.load(STORED / "report-1-robust.json"), lb.evaluate(EXAMPLE, "robust", chat_tokens="keep")
    with pytest.raises(lb.InputError, match="scored differently"):
        lb.Report.merge([old, new])


@pytest.mark.parametrize(("column", "value"), [("status", "fine"), ("basis", "luck"), ("reasoning", 7), ("score", "")])
def test_an_unknown_value_in_a_report_is_refused(column, value):
    record = read_json(STORED / "report-1.json")
    record["rows"][column][3] = value
    with pytest.raises(lb.InputError, match=f"damaged.*{column}"):
        lb.Report.from_json(json.dumps(record))


def test_row_files():
    assert lb.audit(EXAMPLE, STORED / "rows-1.jsonl").switches == {}
    assert lb.audit(EXAMPLE, STORED / "rows-1.jsonl", "robust").switches == {"summary_text": "whole"}
    old, new = read_lines(STORED / "rows-1.jsonl")[0], next(lb.evaluate(EXAMPLE).rows())
    assert {**old, "file": new["file"]}.items() <= new.items()


def test_the_embedding_cache(tmp_path):
    shutil.copytree(STORED / "embedding-cache-1", tmp_path / "cache")
    embedder = lb.Embedder(
        lambda texts: pytest.fail("the cache was not used"), name="letters", cache=tmp_path / "cache"
    )
    assert lb.score("T4.1", "a cat sat", ["the cat", "one dog"], embedder=embedder) == 0.5535533881932737


def test_a_saved_report_takes_a_seed_and_refuses_another_benchmark(tmp_path):
    lb.evaluate(EXAMPLE, seed=3).save(path := tmp_path / "report.json")
    assert lb.evaluate(path).seed == 3
    assert lb.evaluate(path, seed=5).figures == lb.evaluate(EXAMPLE, seed=5).figures
    assert "another benchmark" in cli("score", path, "--benchmark", "v1").err


def test_a_first_subset_of_robust_runs_still_takes_robust_runs(tmp_path):
    rows = read_lines(EXAMPLE)
    runs = {
        str(n): lb.evaluate([{**row, "prediction": ""} for row in rows[:n]] + rows[n:], "robust") for n in (0, 9, 30)
    }
    subset = lb.mini.fit(runs, size=12)
    del subset.scoring["switches"]["chat_tokens"]
    subset.save(path := tmp_path / "subset.json")
    assert list(lb.mini.estimate(path, runs).models) == list(runs)

    keeping = {name: lb.evaluate(rows[n:] + rows[:n], "robust", chat_tokens="keep") for n, name in enumerate("abc")}
    lb.mini.fit(keeping, size=12).save(path)
    assert list(lb.mini.estimate(path, keeping).models) == list(keeping)
    with pytest.raises(lb.InputError, match="Match them"):
        lb.mini.estimate(path, runs)


def test_a_subset_with_a_switchs_old_value_takes_new_runs(tmp_path):
    rows = read_lines(EXAMPLE)
    runs = {name: lb.evaluate(rows[n:] + rows[:n], choice="last") for n, name in enumerate("abc")}
    subset = lb.mini.fit(runs, size=12)
    subset.scoring["switches"]["choice"] = "leading"
    subset.save(path := tmp_path / "subset.json")
    assert list(lb.mini.estimate(path, runs).models) == list(runs)


@pytest.mark.parametrize(("profile", "old_rules", "rules"), [("robust", 1, 2), ("reward", 1, 3), ("reward", 2, 3)])
def test_the_signature_tells_the_corrected_rules_from_earlier_ones(profile, old_rules, rules):
    new = lb.evaluate(EXAMPLE, profile)
    record = json.loads(new.to_json())
    del record["settings"]["rules"]
    record["settings"].update({"rules": old_rules} if old_rules > 1 else {})
    old = lb.Report.from_json(json.dumps(record))
    assert f"profile:{profile}|rules:{rules}|" in new.signature
    assert old.signature == new.signature.replace(f"|rules:{rules}", "|rules:2" if old_rules == 2 else "")
    assert "rules" not in lb.evaluate(EXAMPLE, "lm-eval").signature
    with pytest.raises(lb.InputError, match="scored differently"):
        lb.Report.merge([old, new])
