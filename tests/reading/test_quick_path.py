"""Blocks decoded into columns, and ranges read by workers, give what reading line by line gives."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXAMPLE, read_lines

import lbmetrics as lb
from lbmetrics.reading import json_records, reader
from lbmetrics.reading.json_records import ColumnDecoder
from lbmetrics.runs.jobs import SECONDS_A_JOB, Scheduler

ROWS = [{**row, "extra": {"a": [1]}} for row in read_lines(EXAMPLE) if not row["id"].startswith("T4")]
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


@settings(max_examples=settings().max_examples * 3)
@given(
    changes=st.lists(
        st.tuples(st.integers(0, 45), st.sampled_from(list(ROWS[0])), st.sampled_from(VALUES)), max_size=2
    ),
    damage=st.lists(st.tuples(st.integers(0, 45), st.sampled_from(DAMAGE)), max_size=1),
    line_end=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    skip=st.booleans(),
)
def test_the_same_scores_and_the_same_errors(tmp_path_factory, changes, damage, line_end, skip):
    rows, path = list(map(dict, ROWS)), tmp_path_factory.getbasetemp() / "run.jsonl"
    for row, field, value in changes:
        rows[row][field] = value
    lines = [json.dumps(row).encode() for row in rows]
    for row, spoil in damage:
        lines[row] = spoil(lines[row])
    path.write_bytes(line_end.join(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_BLOCK_BYTES", 3000)
        patch.setattr(json_records, "_MOST_LABELS", 4)
        patch.setattr("lbmetrics.runs.jobs._seconds", lambda *_: 6 * SECONDS_A_JOB)
        patch.setattr("lbmetrics.runs.jobs._SMALLEST_RANGE", 1)
        patch.setattr(Scheduler, "_workers_wanted", lambda _: 0)  # the ranges are the point, and not who reads them
        quick, in_ranges = outcome(path, skip_bad_rows=skip), outcome(path, skip_bad_rows=skip, jobs=2)
        patch.setattr(ColumnDecoder, "of", lambda example: None)
        patch.setattr(reader, "_ROWS_A_BATCH", 1)
        assert quick == in_ranges == outcome(path, skip_bad_rows=skip)


def test_a_clean_file_takes_the_quick_path(monkeypatch):
    parsed, parse = [], json_records._parse_line
    monkeypatch.setattr(json_records, "_parse_line", lambda line: parsed.append(line) or parse(line))
    assert (len(lb.evaluate(EXAMPLE)), len(parsed)) == (50, 1)
