"""The same rows, however they were saved, give the same scores; anything else gives an InputError."""

import csv
import gzip
import io
import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXAMPLE, cli, pro_row, read_lines, v1_row, warnings_of, write_lines

import lbmetrics as lb
from lbmetrics.base.values import parse_list

ROWS = read_lines(EXAMPLE)
AWKWARD = [
    "007",
    "1.50",
    "NA",
    "None",
    "it's",
    'say "hi"',
    "a,b;c\td",
    "x\u2028y\x85z",
    "back\\slash",
    "中文😀",
    "[1]x",
]
GOLD_FORMS = {
    "json": json.dumps,
    "python": repr,
    "numpy": lambda gold: str(np.array(gold, dtype=object)),
    "numpy repr": lambda gold: repr(np.array(gold)),
    "numpy items": lambda gold: repr(list(np.array(gold))),
    "one string": lambda gold: gold[0] if len(gold) == 1 else repr(tuple(gold)),
}


def as_table(rows, delimiter=",", title=""):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerows([list(rows[0]), [], *(row.values() for row in rows), [""] * len(rows[0])])
    return title + text.getvalue()


def dumps(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


CONTAINERS = {
    "lines": lambda rows: "\n".join(map(dumps, rows)),
    "lines, CRLF and blanks": lambda rows: "\r\n" + "\r\n\r\n".join(map(dumps, rows)) + "\r\n",
    "indented objects": lambda rows: "\n".join(dumps(row, indent=2) for row in rows),
    "array": dumps,
    "indented array": lambda rows: dumps(rows, indent=1),
    "keyed": lambda rows: dumps(dict(enumerate(rows))),
    "indented keyed": lambda rows: dumps(dict(enumerate(rows)), indent=4),
    "wrapped": lambda rows: dumps({"model": "m", "predictions": rows}, indent=2),
    "csv": as_table,
    "tsv": lambda rows: as_table(rows, "\t"),
    "semicolons and a title": lambda rows: as_table(rows, ";", "sep=;\r\n[Draft] My run, day 2;;\r\n\r\n"),
}


@settings(max_examples=settings().max_examples * 6)
@given(
    rows=st.lists(st.sampled_from(ROWS), min_size=1, max_size=4),
    gold=st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=3),
    container=st.sampled_from(list(CONTAINERS)),
    gold_form=st.sampled_from(list(GOLD_FORMS)),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030"]),
    header=st.sampled_from([str, str.upper, lambda name: f" {name.replace('_', ' ').title()} "]),
    informal=st.booleans(),
    compress=st.booleans(),
)
def test_every_container_and_variation(rows, gold, container, gold_form, encoding, header, informal, compress):
    rows = [ROWS[13], *rows, {**ROWS[34], "answer": gold, "prediction": "\n".join(gold)}]
    written = [{**row, "answer": GOLD_FORMS[gold_form](row["answer"])} for row in rows]
    for row in written if informal else ():
        row.update(bon_idx="1.0", secondary_task=row["secondary_task"].split()[0].lower())
        row.update(language={"English": "english", "Chinese": "zh"}[row["language"]])
    data = CONTAINERS[container]([{header(name): value for name, value in row.items()} for row in written])
    stream = io.BytesIO(gzip.compress(data.encode(encoding)) if compress else data.encode(encoding))
    report = lb.evaluate(stream, encoding=None if encoding.startswith("utf") else encoding)
    assert report == lb.evaluate(rows)
    assert report.scores[-1] == 1


@pytest.mark.parametrize("shape", [list, lambda rows: dict(enumerate(rows))], ids=["array", "object"])
def test_json_is_read_in_windows_that_may_end_anywhere(shape):
    rows = [{"task": "qasper", "pred": 'é"\\', "answers": [gold], "more": [True, None]} for gold in ("é", -1.5e3)]
    text, expected = json.dumps(shape(rows), indent=1), lb.evaluate(rows)
    for end in range(len(text)):  # the first window has 65,536 characters
        assert lb.evaluate(io.StringIO(" " * (2**16 - end) + text)) == expected


def test_fuzzed_files_give_scores_or_input_errors():
    chance, rows = random.Random(0), [{**row, "answer": json.dumps(row["answer"])} for row in ROWS[:3]]
    seeds = [
        write(rows).encode(encoding) for write in CONTAINERS.values() for encoding in ("utf-8", "utf-16", "gb18030")
    ]
    seeds += [gzip.compress(seed, mtime=0) for seed in seeds[:6]]
    pieces = [b'"', b"{", b"}", b"[", b"]", b",", b"\n", b"\r", b"\0", b"\xff", b"\\", b"null", b"1e999", b"9" * 5000]
    outcomes = set()
    for _ in range(3000):
        data = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(data) + 1)
            data[start : start + chance.choice([0, 1, 1, 9, 9999])] = chance.choice([*pieces, b"", chance.randbytes(2)])
        try:
            outcomes.add(type(lb.evaluate(io.BytesIO(data), skip_bad_rows=chance.random() < 0.3).warnings))
        except lb.InputError:
            outcomes.add(lb.InputError)
    assert outcomes == {tuple, lb.InputError}


NAMES = "prediction answer secondary_task id bon_idx language length all_classes pred response judge error doc resps"
NAMES += " epoch target output traces nodes task gts gold example_id completion info content role message choices"
KEYS = st.sampled_from(NAMES.split())
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "A", "T4.1", "trec", "{", "['a", "[]"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
SHAPES = [pro_row(), v1_row(task="trec", all_classes=["a"]), {"_id": "1", "answer": "A", "pred": "A"}]
SHAPES += [{"doc": pro_row(), "resps": [["A"]]}, {"epoch": 1, "target": "A", "output": {}}, {"nodes": [], "task": {}}]


@settings(max_examples=settings().max_examples * 15)
@given(st.sampled_from(SHAPES), st.dictionaries(KEYS, VALUES, min_size=1, max_size=3))
def test_fuzzed_fields_give_scores_or_input_errors(shape, changes):
    try:
        report, refusal = lb.evaluate([{**shape, **changes}]), ""
    except lb.InputError as error:
        report, refusal = None, str(error)
    assert "row 1" in refusal or lb.Report.from_json(report.to_json()) == report


GOOD = json.dumps(pro_row()).encode() + b"\n"
HEADER = b"secondary_task,answer,prediction\n"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (GOOD + b"\n" + GOOD[:30], "line 3: the last line is not valid JSON"),
        (GOOD[:30] + b"\n" + GOOD, "line 1: this is not valid JSON"),
        (GOOD + GOOD.replace(b'["A"]', b"[]"), "line 2: field answer"),
        (GOOD + GOOD.replace(b"T3.1", b"T3.9"), "line 2: field secondary_task: Unknown task"),
        (GOOD + GOOD.replace(b"prediction", b"text"), "line 2: field prediction is missing"),
        (GOOD + GOOD.replace(b"}", b', "bon_idx": "first"}'), "line 2: field bon_idx"),
        (GOOD + b"[1]\n", "line 2: a row must be an object"),
        (GOOD + GOOD.replace(b'"q"', b"[" * 200 + b"]" * 200), "line 2: the row nests"),
        (GOOD + b"[" * 100_000 + b"\n", "line 2: the row nests"),
        (HEADER + b"T3.1,A,A\nT3.1,caf\xe9s,caf\xe9s\n", "line 3: it holds bytes that are not utf-8"),
        (HEADER + b'T3.1,A,"A\nB"\nT3.1,A,x,y\n', "line 4: the row has 4 cells"),
        (HEADER + b'T3.1,A,A\nT3.1,A,"cut', "line 3: this is not valid CSV"),
        (HEADER + b"T3.1,A,A\nT3.1,,A\n", "line 3: field answer is missing"),
        (HEADER + b"T3.1,A,A\nT3.1,['a' ... 'z'],A\n", "line 3: field answer: .* starts like a list"),
    ],
)
def test_a_broken_row_is_named_or_skipped_and_counted(tmp_path, data, message):
    path = tmp_path / "run.jsonl"
    path.write_bytes(data)
    with pytest.raises(lb.InputError, match=f"run.jsonl, {message}") as caught:
        lb.evaluate(path)
    assert (caught.value.path, caught.value.line) == (str(path), int(message[5]))
    report = cli("score", path, "--skip-bad-rows", "--format", "json").json
    assert (report["skipped_rows"], len(report["rows"]["score"])) == (1, 1)
    assert "skipped:1" in report["signature"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no rows"),
        (b"[\n" + GOOD + b",\n" + GOOD[:20], "line 4: the file is cut off"),
        (gzip.compress(GOOD)[:-9], "cut off"),
        (gzip.compress(b" " * (2**26 + 2**21)), "expands"),
        (b"PK\x03\x04...", "Save the sheet as CSV"),
        (b"a,b\n1,2\n", "--field"),
        (b"answer,prediction,answer\n", "two columns"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=range(8),
)
def test_files_that_are_refused(data, message):
    with pytest.raises(lb.InputError, match=message):
        lb.evaluate(io.BytesIO(data), skip_bad_rows=True)


@pytest.mark.parametrize("start", [b'{"prediction": "', b'[{"prediction": "', HEADER])
def test_an_endless_row_is_refused_before_its_end(start):
    stream = io.BytesIO(start + b"x" * 2**27)
    with pytest.raises(lb.InputError, match="a row is longer than"):
        lb.evaluate(stream)
    assert stream.tell() < 101_000_000


def test_large_cells_leave_the_hosts_csv_limit_alone():
    limit = csv.field_size_limit()
    assert lb.evaluate(io.BytesIO(HEADER + b"T3.1,A," + b"x" * 3_000_000 + b"[Answer]A")).overall == 1
    assert csv.field_size_limit() == limit < 3_000_000


@given(st.lists(st.sampled_from(["é", "§", "¤", "😀", "’s", " the ", "Ã", "ÿ", "★", "中文"]), max_size=60).map("".join))
def test_utf8_is_read_as_it_is(reply):
    row = pro_row(prediction=reply)
    report = lb.evaluate(io.BytesIO(json.dumps(row, ensure_ascii=False).encode()))
    assert next(report.rows(text=True))["reply"] == reply


JOINABLE = {"lines": lambda rows: "".join(dumps(row) + "\n" for row in rows), "array": dumps, "csv": as_table}


@pytest.mark.parametrize(
    ("reply", "encoding"),
    [("10°C", "cp1252"), ("서울", "cp949"), ("北京", "gb18030"), ("東京です", "cp932"), ("臺北", "big5")],
)
@pytest.mark.parametrize("container", ["lines", "array", "csv"])
@pytest.mark.parametrize("rows_before", [0, 3000])
def test_any_other_encoding_must_be_named(reply, encoding, container, rows_before):
    rows = [{**pro_row(n), "answer": "A"} for n in range(rows_before)] + [
        {**pro_row(prediction=reply), "answer": reply}
    ]
    data = JOINABLE[container](rows).encode(encoding)
    with pytest.raises(lb.InputError, match=r"--encoding gb18030 .* --encoding cp1252"):
        lb.evaluate(io.BytesIO(data))
    assert lb.evaluate(io.BytesIO(data), encoding=encoding).overall == 1


def test_the_encoding_is_for_the_predictions_alone(tmp_path):
    question, reply = {"_id": "a", "dataset": "hotpotqa", "answers": ["10°C"]}, {"_id": "a", "pred": "10°C"}
    (run := tmp_path / "run.jsonl").write_text(dumps(reply), encoding="cp1252")
    (dataset := tmp_path / "questions.jsonl").write_text(dumps(question), encoding="utf-8")
    assert lb.evaluate(run, dataset=dataset, encoding="cp1252").overall == 1
    dataset.write_text(dumps(question), encoding="cp1252")
    with pytest.raises(lb.InputError, match=r"questions.jsonl, line 1: it is not Unicode text. Save it as UTF-8"):
        lb.evaluate(run, dataset=dataset, encoding="cp1252")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("container", ["lines", "array", "csv"])
def test_files_with_byte_order_marks_are_joined_or_refused(container, encoding):
    rows = [{**row, "answer": json.dumps(row["answer"])} for row in ROWS[:4]]
    first, second = (JOINABLE[container](part).encode(encoding) for part in (rows[:2], rows[2:]))
    for named in (None, "utf-8", "cp1252"):
        assert lb.evaluate(io.BytesIO(first), encoding=named) == lb.evaluate(ROWS[:2])
    if container == "csv" or (container, encoding) == ("lines", "utf-8-sig"):
        assert lb.evaluate(io.BytesIO(first + second)) == lb.evaluate(ROWS[:4])
    else:
        with pytest.raises(lb.InputError, match="JSON"):
            lb.evaluate(io.BytesIO(first + second))


def test_what_pythons_json_writes(tmp_path):
    rows = [pro_row("1", prediction="\ud800\0", answer=["\ud800\0"]), pro_row("2", prediction=float("nan"))]
    assert lb.evaluate(write_lines(tmp_path / "run", rows)).scores.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("[1.50, 007]", ["1.50", "007"]),
        ("['a'\n 'b']", ["a", "b"]),
        ("['\\u4e2d\\n']", ["中\n"]),
        ("[Part 1]", "[Part 1]"),
    ],
)
def test_lists_as_text(text, items):
    assert parse_list(text) == items


def escaped_table(replies):
    rows = [{"task": task, "answers": json.dumps([gold]), "pred": reply} for task, gold, reply in replies]
    return io.BytesIO(as_table(rows).encode())


def test_backslash_n_is_a_line_break_where_the_file_has_no_real_one():
    rows = [
        ("triviaqa", "Paris", r"Paris\nNext"),
        ("lcc", r"p('\n')", r"# don't\np('\n')\nq()"),
        ("triviaqa", "Rome", "Rome"),
    ]
    report = lb.evaluate(escaped_table(rows))
    assert (report.scores.tolist(), "newlines:unescaped" in report.signature) == ([1, 1, 1], True)
    assert "in 2 predictions. --no-unescape-newlines" in warnings_of(report)["escaped_newlines"]
    assert "escaped_newlines" not in warnings_of(lb.evaluate(escaped_table(rows), unescape_newlines=True))
    as_written = lb.evaluate(escaped_table(rows), unescape_newlines=False)
    assert (as_written.scores[0], "newlines" in as_written.signature) == (0, False)
    assert lb.Report.merge([lb.evaluate(escaped_table(part)) for part in (rows[2:], rows[:2])]).overall == 1


@given(st.integers(0, 3000), st.booleans())
@settings(max_examples=10)
def test_one_real_line_break_anywhere_keeps_every_backslash_n(position, is_selected):
    rows = [("triviaqa", "Paris", r"Paris\nNext")] * 3000
    rows.insert(position, ("triviaqa" if is_selected else "hotpotqa", "Rome", "Oslo\nNext"))
    report = lb.evaluate(escaped_table(rows), where="task=triviaqa")
    assert (report.overall, len(report), "newlines" in report.signature) == (0, 3000 + is_selected, False)
