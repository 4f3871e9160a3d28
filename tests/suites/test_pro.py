import dataclasses
import json
import pickle
import random

import pytest
from support import EXAMPLE, cli, pro_row, read_lines, warnings_of, write_lines

import lbmetrics as lb

RIGHT, WRONG = "[Answer]\nA", "[Answer]\nB"


def run(*replies, first=1):
    return [
        pro_row(f"q{question}", prediction=reply, bon_idx=repeat)
        for question, own in enumerate(replies)
        for repeat, reply in enumerate(own, first)
    ]


def scores(report, breakdown):
    return [figure.score for figure in report.breakdown(breakdown).values()]


def test_repeats_best_of_n_and_passes():
    report = lb.evaluate(run([WRONG, WRONG, RIGHT], [RIGHT, WRONG, WRONG], [WRONG, "", WRONG], [RIGHT] * 3))
    assert report.overall == pytest.approx(5 / 12)
    assert scores(report, "repeat") == [0.5, 0.25, 0.5]
    assert scores(report, "best_of_n") == scores(report, "pass_at_n") == [0.5, 0.5, 0.75]
    assert scores(report, "unbiased_pass_at_k") == pytest.approx([5 / 12, 7 / 12, 0.75])
    assert report.status_counts == {"ok": 11, "empty": 1}
    assert report.official()["fail_samples_num"] == 1


def test_irregular_runs_are_reported():
    regular, from_zero = lb.evaluate(run([RIGHT, WRONG])), lb.evaluate(run([RIGHT, WRONG], first=0))
    assert set(warnings_of(regular)) == {"partial"}
    assert from_zero.official() == regular.official()
    assert "repeats_from_zero" in warnings_of(from_zero)
    uneven = lb.evaluate(run([RIGHT], [WRONG] * 3))
    assert (uneven.overall, uneven.official()["inference_inconsistent_samples_num"]) == (0.5, 1)
    assert "1 question" in warnings_of(uneven)["missing_repeats"]
    assert "replaced 1 row" in warnings_of(lb.evaluate(run([RIGHT]) * 2))["duplicates"]
    assert "repeats_unnumbered" in warnings_of(lb.evaluate([pro_row(), pro_row()]))
    assert lb.evaluate([pro_row(None), pro_row(None)]).figures[0].questions == 2


def test_t4_without_an_embedder():
    report = lb.evaluate([pro_row("1", "T4.1", "a b c d", ["a b c x"]), pro_row("2", "T4.1", " ", ["a"])])
    assert report.official()["pass@1"] == 0.5
    assert report.leaderboard_range == pytest.approx((0, (0.5 + 0.5 * 0.75) / 2))
    assert "rouge-only" in report.official()["signature"]


@pytest.mark.parametrize(
    ("where", "count"),
    [
        ("language=zh", 25),
        (["primary_task!=T4", "language=English"], 23),
        ({"secondary_task": ["t1.1", "T2.1 Global Timeline Reconstruction"]}, 4),
        ("task=T1", 4),
        ("contextual_requirement=partial", 22),
        ("bon_idx=1", 50),
        ("id!=T1.1-en", 49),
    ],
)
def test_subsets(where, count):
    report = lb.evaluate(EXAMPLE, where=where)
    assert len(report) == count
    assert "where:" in report.signature


def test_subsets_by_any_field_and_their_mistakes():
    rows = [pro_row(n, meta={"split": n % 2}) for n in range(4)]
    assert len(lb.evaluate(rows, where="meta.split=1")) == 2
    assert "unknown_value" in warnings_of(lb.evaluate(rows, where="meta.split!=7"))
    for where, message in [
        ("langauge=en", "Did you mean language"),
        ("difficulty=Tough", "easy"),
        ("x", "FIELD=VALUE"),
    ]:
        with pytest.raises(lb.InputError, match=message):
            lb.evaluate(EXAMPLE, where=where)


def test_order_and_sharding_change_nothing(tmp_path):
    rows, whole = read_lines(EXAMPLE), lb.evaluate(EXAMPLE)
    shards = [write_lines(tmp_path / "run" / f"x_{n + 1}-of-10.jsonl", rows[n * 5 : n * 5 + 5]) for n in range(10)]
    merged = lb.Report.merge(map(lb.evaluate, shards))
    assert merged == whole == lb.evaluate(tmp_path / "run")
    assert merged.to_json() == whole.to_json()
    for n, shard in enumerate(shards):
        lb.evaluate(shard).save(tmp_path / f"{n}.json")
    assert cli("score", *sorted(tmp_path.glob("*.json")), "--format", "json").out == whole.to_json()
    random.Random(0).shuffle(rows)
    assert lb.evaluate(rows).figures == whole.figures
    with pytest.raises(lb.InputError, match="scored differently"):
        lb.Report.merge([whole, lb.evaluate(EXAMPLE, "robust")])


def test_reports_are_immutable_and_travel():
    report = lb.evaluate(EXAMPLE, marker="any")
    assert lb.Report.from_json(report.to_json()) == pickle.loads(pickle.dumps(report)) == report
    assert "profile:official|marker:any" in report.signature
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.seed = 1
    with pytest.raises(ValueError, match="read-only"):
        report.scores[0] = 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "Upgrade"),
        ({"rows": {}}, "damaged"),
        ({"settings": 1}, "damaged"),
        ({"format": 1}, "not in"),
    ],
)
def test_bad_saved_reports(change, message):
    with pytest.raises(lb.InputError, match=message):
        lb.Report.from_json(json.dumps({**json.loads(lb.evaluate([pro_row()]).to_json()), **change}))
