"""Blocks decoded into columns, and ranges read by workers, give what reading line by line gives."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLE, read_lines, v1_row, warnings_of, write_lines

import lbmetrics as lb
from lbmetrics.reading import json_records

# With this much in each row, the file is several blocks, and is divided among the workers.
PADDING = "x" * 40_000
ROWS = [{**row, "extra": {"a": [1]}} for row in read_lines(EXAMPLE)]
VALUES = [
    None,
    "",
    " ",
    "NA",
    1,
    1.0,
    True,
    -1,
    10**30,
    float("nan"),
    "\ud800",
    "T9.9",
    "qasper",
    "Hard ",
    [],
    ["a", 1],
]
VALUES += ['["A"]', ['["A"]'], {"a": 1}, [{"role": "assistant", "content": "A"}], json.loads("[" * 100 + "]" * 100)]
DAMAGE = [
    lambda line: line[:40],
    lambda line: b"",
    lambda line: line + line,
    lambda line: b"\xef\xbb\xbf" + line,
    lambda line: line.replace(b", ", b",\r", 1),
    lambda line: line.replace(b"Full", b"F\xffll"),
    lambda line: line.replace(b'"id"', b'"other"'),
    lambda line: b"[1]",
]


def outcome(path, **options):
    try:
        report = lb.evaluate(path, **options)
    except lb.InputError as error:
        return str(error), error.code, error.line
    return list(report.rows()), report.warnings, report


@given(
    changes=st.lists(
        st.tuples(st.integers(0, 49), st.sampled_from(list(ROWS[0])), st.sampled_from(VALUES)), max_size=2
    ),
    damage=st.lists(st.tuples(st.integers(0, 49), st.sampled_from(DAMAGE)), max_size=1),
    line_end=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    skip=st.booleans(),
)
def test_the_same_scores_and_the_same_errors(tmp_path_factory, changes, damage, line_end, skip):
    rows, path = list(map(dict, ROWS)), tmp_path_factory.getbasetemp() / "run.jsonl"
    for row, field, value in changes:
        rows[row][field] = value

    def written(last_value):
        lines = [json.dumps({**row, "padding": [PADDING, last_value]}).encode() for row in rows]
        for row, spoil in damage:
            lines[row] = spoil(lines[row])
        path.write_bytes(line_end.join(lines))
        return path

    # Only Python's own decoder takes NaN, so a file that has one in each row is read line by line.
    line_by_line = outcome(written(float("nan")), skip_bad_rows=skip)
    assert outcome(written("a"), skip_bad_rows=skip) == line_by_line
    assert outcome(path, skip_bad_rows=skip, jobs=2) == line_by_line


def test_that_file_is_divided(tmp_path):
    path, steps = write_lines(tmp_path / "run.jsonl", [{**row, "padding": [PADDING]} for row in ROWS]), []
    lb.evaluate(path, jobs=2, progress=lambda rows, share: steps.append(rows))
    assert len(steps) > 1


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ({"task": "my suite"}, {"task": "qmsum"}),
        ({"task": "qmsum"}, {"task": "qmsumm"}),
        ({"task": "qmsum"}, {"task": "T3.1"}),
        ({"answers": "[a, b]"}, {"pred": '[{"role": "assistant", "content": "a"}]'}),
        ({"pred": "", "raw_output": "a"}, {"pred": " ", "raw_output": "a"}),
    ],
)
def test_what_only_two_ranges_together_show(tmp_path, first, last):
    rows = [{**v1_row(), "padding": PADDING, **(first if number < 25 else last)} for number in range(50)]
    path = write_lines(tmp_path / "qmsum.jsonl", rows)
    assert outcome(path, jobs=2) == outcome(path)
    assert outcome(path, jobs=2, skip_bad_rows=True) == outcome(path, skip_bad_rows=True)
    told = {"unknown_task", "skipped_rows", "messages_as_text", "wrong_field"}
    assert last == {"task": "T3.1"} or told & warnings_of(lb.evaluate(path, skip_bad_rows=True)).keys()


def test_columns_of_labels_may_gain_a_value_in_any_block(tmp_path):
    rows = [{**row, "id": f"{copy} {row['id']}"} for copy in range(200) for row in ROWS if row["id"][:2] != "T4"]
    rows[-1]["difficulty"] = "Unheard of"
    assert lb.evaluate(write_lines(tmp_path / "run.jsonl", rows)) == lb.evaluate(rows)


def test_a_clean_file_takes_the_quick_path(monkeypatch):
    parsed, parse = [], json_records._parse_line
    monkeypatch.setattr(json_records, "_parse_line", lambda line: parsed.append(line) or parse(line))
    assert (len(lb.evaluate(EXAMPLE)), len(parsed)) == (50, 1)
