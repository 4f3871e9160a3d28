"""Real pandas, Polars, Arrow and Hugging Face datasets."""

import gzip
import io

import pytest
from generated_runs import BENCHMARKS, generated_rows
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLE, needs, pro_row, read_lines

import lbmetrics as lb
from lbmetrics.suites import catalogue

pd, pl, pa, pq, datasets = map(needs, ("pandas", "polars", "pyarrow", "pyarrow.parquet", "datasets"))
ROWS = read_lines(EXAMPLE)
ROWS[4]["prediction"] = None
EXPECTED = lb.evaluate(ROWS)
TABLE = pa.Table.from_pylist(ROWS)
FRAMES = {
    "pandas": lambda: pd.DataFrame(ROWS),
    "pandas from Arrow": TABLE.to_pandas,
    "pandas on Arrow": lambda: TABLE.to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": lambda: pl.DataFrame(ROWS),
    "Arrow": lambda: TABLE,
    "datasets": lambda: datasets.Dataset.from_list(ROWS),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_frames_and_their_columns(kind):
    frame, scorer = FRAMES[kind](), lb.get_scorer("T4.1")
    assert lb.evaluate(frame) == EXPECTED
    assert lb.score_columns(frame)["score"].tolist() == EXPECTED.scores.tolist()
    expected = [scorer(row["prediction"], row["answer"], row["language"]) for row in ROWS]
    assert scorer.batch(frame["prediction"], frame["answer"], frame["language"]).tolist() == expected


def test_what_pandas_does_to_columns():
    counts = pd.read_csv(io.StringIO("task,answers,pred\npassage_count,3,3\npassage_count,4,\n"))
    assert lb.evaluate(counts).scores.tolist() == [1, 0]
    rows = [pro_row(bon_idx=1), pro_row(bon_idx=2)]
    frame = pd.DataFrame(rows)
    assert lb.evaluate(frame.set_index(["id", "bon_idx"])) == lb.evaluate(rows)
    with pytest.raises(lb.InputError, match="Two columns are named 'prediction'"):
        lb.evaluate(pd.concat([frame, frame[["prediction"]]], axis=1))


@given(st.lists(st.sampled_from([3, 4, None]), min_size=1, max_size=5))
def test_a_gap_never_turns_whole_numbers_into_other_replies(replies):
    rows = [{"task": "passage_count", "pred": reply, "answers": ["3"]} for reply in replies]
    expected = lb.evaluate(rows).scores.tolist()
    for dtype in ("float64", "Float64", "Int64", "category", "int64[pyarrow]", "double[pyarrow]"):
        if None in replies or "int" in dtype.lower() or dtype == "category":
            frame = pd.DataFrame(rows).assign(pred=pd.Series(replies, dtype=dtype))
            assert lb.evaluate(frame).scores.tolist() == expected, dtype


def test_a_datasets_stream_and_its_json_columns_give_their_rows_scores():
    stream = datasets.Dataset.from_list(ROWS).to_iterable_dataset().map(dict)
    assert lb.evaluate(stream) == EXPECTED
    rows = [pro_row(0, answer=["A"]), pro_row(1, answer="A")]
    features = datasets.Dataset.from_list(rows[:1]).features | {"answer": datasets.Json()}
    encoded = datasets.Dataset.from_list(rows, features=datasets.Features(features))
    assert lb.evaluate(encoded).scores.tolist() == lb.evaluate(rows).scores.tolist() == [1, 1]


def test_a_lazy_polars_frame():
    assert lb.evaluate(pl.LazyFrame(ROWS)) == EXPECTED


def test_files_that_pandas_writes(tmp_path):
    frame, path = TABLE.to_pandas(), tmp_path / "run"
    frame.to_parquet(path)
    data = path.read_bytes()
    assert lb.evaluate(path) == EXPECTED
    path.write_bytes(gzip.compress(data))
    assert lb.evaluate(path) == EXPECTED
    path.write_bytes(data[:-20])
    with pytest.raises(lb.InputError, match="Parquet"):
        lb.evaluate(path)
    frame.to_csv(path)  # gold as NumPy reprs
    assert lb.evaluate(path) == EXPECTED
    for orient in ("columns", "index", "records", "split", "table"):
        frame.to_json(path, orient=orient)
        assert lb.evaluate(path) == EXPECTED


def test_parquet_columns_that_nothing_reads_are_not_decoded(tmp_path):
    rows = [{**row, "context": f"text {n}", "meta": {"half": n % 2, "said": "x"}} for n, row in enumerate(ROWS)]
    pq.write_table(pa.Table.from_pylist(rows), path := tmp_path / "run.parquet", row_group_size=25)
    for options in ({"where": "meta.half=1"}, {"where": "context=text 7"}, {"fields": {"prediction": "meta.said"}}):
        assert lb.evaluate(path, **options) == lb.evaluate(rows, **options)
    contexts = pq.read_metadata(path).row_group(1).column(len(ROWS[0]))
    with path.open("r+b") as file:
        file.seek(contexts.dictionary_page_offset)
        file.write(b"\xff" * contexts.total_compressed_size)
    assert lb.evaluate(path) == EXPECTED
    with pytest.raises(lb.InputError, match="not a sound Parquet file"):
        lb.evaluate(path, where="context=text 7")


def test_a_report_as_a_frame():
    assert EXPECTED.to_pandas().iloc[0]["score"] == EXPECTED.overall


def test_datasets_map():
    mapped = datasets.Dataset.from_list(ROWS).map(lb.score_columns, batched=True, batch_size=16, num_proc=2)
    assert list(mapped["score"]) == EXPECTED.scores.tolist()
    assert list(mapped["status"]) == [row["status"] for row in EXPECTED.rows()]


@pytest.mark.parametrize("kind", FRAMES)
def test_two_frames_are_compared_as_two_paths_are(kind):
    worse = [{**row, "prediction": ""} for row in ROWS]
    for comparison in (lb.compare(FRAMES[kind](), pd.DataFrame(worse)), lb.compare([FRAMES[kind](), worse])):
        assert comparison.pairs[0].difference == pytest.approx(EXPECTED.overall)
    assert lb.table(FRAMES[kind]()).averages == {"run 1": EXPECTED.overall}


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_the_frame_of_rows_has_every_breakdown(benchmark):
    report = lb.evaluate(generated_rows(benchmark, size=4), benchmark=benchmark)
    frame = report.to_pandas(rows=True)
    for breakdown in catalogue.BUILT_IN[benchmark].breakdowns:
        if figures := [figure for figure in report.figures if figure.breakdown == breakdown.name and figure.rows]:
            column = "length_bucket" if breakdown.name == "length" and "length_bucket" in frame else breakdown.name
            labels = frame[column].str.split(" and ").explode() if breakdown.column == "languages" else frame[column]
            assert labels.value_counts().to_dict() == {figure.name: figure.rows for figure in figures}


def test_a_tables_frame_keeps_its_marks():
    frame = lb.table({"a": ROWS, "b": lb.evaluate(ROWS, "robust")}, by="language").to_pandas()
    assert frame["partial"].tolist() == ["Chinese; English; average"] * 2
    assert frame["unranked"].tolist() == ["", "Chinese; English; average"]
