"""Input that could be scored wrongly without a word is read rightly, warned of, or refused."""

import csv
import io
import json

import pytest
from support import pro_row, v1_row, warnings_of, write_lines

import lbmetrics as lb

CHAT = [{"role": "user", "content": "it's"}, {"role": "assistant", "content": "[Answer]\nA"}]
V2 = {
    "sub_domain": "Maps",
    "_id": "1",
    "answer": "A",
    "response": "The correct answer is (A)",
    "pred": "A",
    "judge": True,
}
CODE = v1_row(task="lcc")


def table(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return io.BytesIO(text.getvalue().encode())


@pytest.mark.parametrize("cell", [repr(CHAT), json.dumps(CHAT), json.dumps(CHAT, indent=1)])
def test_messages_in_a_cell_are_read_and_in_a_json_string_are_noticed(cell):
    assert lb.evaluate(table(pro_row(prediction=cell))) == lb.evaluate([pro_row(prediction=CHAT)])
    assert "messages_as_text" in warnings_of(lb.evaluate([pro_row(prediction=cell)]))


@pytest.mark.parametrize(
    ("kind", "suspect", "innocent"),
    [
        ("predictions_as_lists", ["['a']", "['b']"], ["['a']", "b"]),
        ("crlf_in_predictions", ["\r\na", "b"], ["\r\na", "\nb"]),
        ("spreadsheet_damage", ["#NAME?"], ["# name?"]),
        ("spreadsheet_damage", ["#" * 32_767], ["#" * 32_768]),
    ],
    ids=range(4),
)
def test_what_a_writer_did_to_cells_is_noticed(kind, suspect, innocent):
    for replies in (suspect, innocent):
        report = lb.evaluate(table(*({**CODE, "pred": reply} for reply in replies)))
        assert (kind in warnings_of(report)) == (replies is suspect)


@pytest.mark.parametrize("gold", ["[a, b]", '{"a","b"}', 'c("a", "b")', "a, b", "a|b", "[1, 2", json.dumps('["a"]')])
def test_gold_that_may_be_several_items_is_noticed(gold):
    row = {**pro_row(secondary_task="T5.1", prediction="a\nb"), "answer": gold}
    assert "gold_like_a_list" in warnings_of(lb.evaluate(table(row)))
    assert "gold_like_a_list" in warnings_of(lb.evaluate([row]))
    assert "gold_like_a_list" not in warnings_of(lb.evaluate(table({**row, "answer": [gold]})))


def test_one_item_may_hold_a_comma_but_may_not_be_blank():
    row = {**pro_row(prediction="Paris, TX"), "answer": "Paris, TX"}
    assert "gold_like_a_list" not in warnings_of(lb.evaluate([row]))
    with pytest.raises(lb.InputError, match="field answer is missing or empty"):
        lb.evaluate([{**row, "answer": ""}])


def test_a_misspelt_task_does_not_take_the_files_name(tmp_path):
    rows, path = [v1_row(task="hotpotqa"), v1_row(task="gov_reprot")], tmp_path / "qasper.jsonl"
    with pytest.raises(lb.InputError, match="line 2: field task: Unknown task"):
        lb.evaluate(write_lines(path, rows))
    assert "scored as qasper" in warnings_of(lb.evaluate(write_lines(path, rows[::-1])))["unknown_task"]
    assert "unknown_task" not in warnings_of(lb.evaluate(write_lines(path, [v1_row(task="my suite")] * 2)))
    with pytest.raises(lb.InputError, match="line 3: field task is missing"):
        lb.evaluate(table(rows[0], v1_row(task="")))


@pytest.mark.parametrize("row", [{"answer": "A", "judge": True}, {"answer": "A", "error": "timeout"}])
def test_v2_blank_cells_are_absent_fields(row):
    rows = [V2, {"_id": "2", **row}]
    from_table, from_rows = lb.evaluate(table(*rows)), lb.evaluate(rows)
    assert (from_table.scores.tolist(), from_table.warnings) == (from_rows.scores.tolist(), from_rows.warnings)


def test_v2_blank_error_does_not_excuse_missing_gold():
    assert lb.evaluate([V2, {"_id": "2", "error": ""}]).scores.tolist() == [1, 0]  # a time-out
    with pytest.raises(lb.InputError, match="line 3: field answer"):
        lb.evaluate(table(V2, {"_id": "2", "response": "The correct answer is (A)", "error": ""}))


def test_the_dataset_describes_the_question():
    dataset = [{"_id": "1", "dataset": "qasper", "answers": ["x"], "length": 9000}]
    replies = table({"_id": "1", "pred": "x", "length": 1, "dataset": ""})
    assert lb.evaluate(replies, dataset=dataset, benchmark="v1e").official()["qasper"]["8k+"] == 100


def test_a_list_inside_a_list_is_noticed():
    gold = ['["a", "b"]']
    assert "gold_like_a_list" in warnings_of(lb.evaluate([pro_row(prediction="a\nb", answer=gold)]))
    assert "gold_like_a_list" not in warnings_of(lb.evaluate([pro_row(prediction=gold[0], answer=gold)]))


def test_an_object_of_columns_is_not_one_row(tmp_path):
    path = tmp_path / "qasper.json"
    assert lb.evaluate(write_lines(path, [{"pred": ["x b", "c"], "answers": ["b", "d"]}])).scores.tolist() == [2 / 3, 0]
    assert lb.evaluate(write_lines(path, [{"pred": CHAT, "answers": ["b", "answer"]}])).scores.tolist() == [1]


def test_a_loaded_index_keyed_object_and_an_open_file(tmp_path):
    assert lb.evaluate({"0": pro_row()}) == lb.evaluate([pro_row()])
    with write_lines(tmp_path / "qasper.jsonl", [v1_row()]).open() as file:
        assert lb.evaluate(file).official() == {"qasper": 100}


def test_a_length_in_scientific_notation():
    assert len(lb.evaluate(table({**CODE, "length": "8.616E+03"}), where="length=8616")) == 1


def test_a_folder_of_data_inside_the_run_is_named(tmp_path):
    write_lines(tmp_path / "qasper.jsonl", [v1_row()])
    write_lines(tmp_path / "more" / "musique.jsonl", [v1_row()])
    assert "more (a folder" in warnings_of(lb.evaluate(tmp_path))["files_left_out"]
    assert "files_left_out" not in warnings_of(lb.evaluate([tmp_path, tmp_path / "more"]))


def test_settings_scores_and_empty_twins_do_not_hide_a_run(tmp_path):
    write_lines(tmp_path / "args.json", [{"temperature": 1}])
    write_lines(tmp_path / "model" / "rows.jsonl", [{"task": "T3.1", "score": 1, "status": "ok"}])
    (tmp_path / "model" / "run.jsonl").touch()
    (tmp_path / "model" / "run.csv").write_bytes(table(pro_row()).read())
    report = lb.evaluate(tmp_path)
    assert len(report) == 1
    assert "rows.jsonl" in warnings_of(report)["files_left_out"]


def test_a_shard_with_a_foreign_first_row_is_not_left_out(tmp_path):
    write_lines(tmp_path / "run_part1.jsonl", [pro_row("1")])
    write_lines(tmp_path / "run_part2.jsonl", [{"started": "today"}, pro_row("2")])
    with pytest.raises(lb.InputError, match=r"run_part2\.jsonl, line 1"):
        lb.evaluate(tmp_path)
    assert len(lb.evaluate(tmp_path, skip_bad_rows=True)) == 2


def test_endless_white_space_is_refused():
    with pytest.raises(lb.InputError, match="a row is longer than"):
        lb.evaluate(io.BytesIO(b" " * 2**27))


def test_text_after_a_row_is_named_as_the_fault(tmp_path):
    path = write_lines(tmp_path / "run.jsonl", [pro_row("a"), pro_row("b")])
    path.write_text(path.read_text(encoding="utf-8").rstrip() + " done\n", encoding="utf-8")
    with pytest.raises(lb.InputError, match=r"2: a whole row is followed by more characters, 'done'"):
        lb.evaluate(path)
