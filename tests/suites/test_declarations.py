"""What one benchmark declares never changes how another's files are read, and shared code asks the declarations."""

import ast
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, cli, pro_row, v1_row, warnings_of, write_lines

import lbmetrics as lb
from lbmetrics.cli import main
from lbmetrics.metrics.named import METRICS
from lbmetrics.suites.catalogue import BUILT_IN

LATER_TASKS = (*lb.list_scorers("ruler"), *lb.list_scorers("infinitebench"))
V1_ROWS = [v1_row("red mill", ["red mill"]), v1_row("red barn", ["red pier"], length=7)]
V2_ROW = {"sub_domain": "Maps", "_id": "q", "response": "The correct answer is (B)", "answer": "B"}
RULER_ROWS = [{"index": 0, "pred": "k1", "outputs": ["k1", "k2"]}]


@given(
    word=st.sampled_from(LATER_TASKS),
    name=st.sampled_from(["{}", "llama_{}", "{}-7b", "preds_{}"]),
    layout=st.sampled_from(["{}/qasper.jsonl", "qasper/{}.json", "4096/qasper_{}.jsonl", "{}.jsonl"]),
)
def test_a_run_may_be_named_like_another_benchmarks_task(tmp_path_factory, word, name, layout):
    root, rows = tmp_path_factory.mktemp("runs"), [V2_ROW] if layout == "{}.jsonl" else V1_ROWS
    names = (name.format(word), "other")
    for run in names:
        write_lines(root / layout.format(run), [{**row, "pred": run, "response": run} for row in rows])
    found = cli("table", root, "--format", "json").json
    assert found["benchmark"] == ("v2" if layout == "{}.jsonl" else "v1")
    assert set(found["runs"]) == set(names)


@pytest.mark.parametrize("folder", ["run", "llama_vt", "vt", "4096/vt"])
def test_a_field_name_belongs_to_its_benchmark(tmp_path, registry, folder):
    lb.register_benchmark(lb.Benchmark("mine", {"who": "contains"}, fields={"answer": "truth"}))
    rows = [V1_ROWS[0], {"pred": "a", "outputs": ["a"], "truth": ["a"]}]
    with pytest.raises(lb.InputError, match="line 2: field answer is missing"):
        lb.evaluate(write_lines(tmp_path / folder / "hotpotqa.jsonl", rows))


def test_rows_of_no_known_task_are_not_taken_for_a_later_benchmarks(tmp_path):
    with pytest.raises(lb.InputError, match="--task NAME"):
        lb.evaluate(write_lines(tmp_path / "llama_vt" / "predictions.jsonl", V1_ROWS))


@pytest.fixture
def mixed(tmp_path):
    """The folder, and what its LongBench runs give by themselves."""
    for run in ("a", "b"):
        write_lines(tmp_path / run / "qasper.jsonl", V1_ROWS)
    alone = lb.table(tmp_path, mean="datasets").render("json")
    for run in ("a", "b"):
        write_lines(tmp_path / run / "4096" / "pred" / "vt.jsonl", RULER_ROWS)
        write_lines(tmp_path / run / "preds_passkey.jsonl", [{"prediction": "1", "ground_truth": "1"}])
    return tmp_path, alone


def test_a_table_for_each_benchmark(mixed, tmp_path_factory):
    root, _ = mixed
    write_lines(root / "pro" / "run.jsonl", [pro_row()])
    found = cli("table", root, "--format", "json").json
    assert list(found["benchmarks"]) == ["pro", "v1", "ruler", "infinitebench"]
    assert found["runs"] == found["benchmarks"]["pro"]["runs"]
    averages = {name: table.averages for name, table in lb.table(root).benchmarks.items()}
    assert [averages[name] for name in ("v1", "ruler")] == [{"a": 0.75, "b": 0.75}, {"a": 0.5, "b": 0.5}]
    page = tmp_path_factory.mktemp("out") / "page.html"
    for text in (cli("table", root, "--html", page).out, page.read_text()):
        assert all(BUILT_IN[name].title in text for name in averages)
    names = [line.split(",")[0] for line in cli("table", root, "--format", "csv").out.splitlines()]
    assert names[:4] == ["run", "pro", "v1/a", "v1/b"]
    assert list(lb.table(root, benchmark="ruler").benchmarks) == ["ruler"]


def test_longbench_gives_what_it_gave_alone(mixed):
    root, alone = mixed
    table = lb.table(root, mean="datasets")
    assert alone.split('"warnings"')[0] == table.render("json").split('"warnings"')[0]
    assert "RULER has no mean 'datasets'" in warnings_of(table)["benchmark_left_out"]
    assert lb.table(root, where="language=en").averages == {"a": 0.75, "b": 0.75}
    assert list(lb.evaluate_runs(root)) == ["a", "b"]
    assert lb.evaluate(root / "a").overall == 0.75
    assert "--benchmark infinitebench" in warnings_of(lb.evaluate(root / "a"))["files_left_out"]
    assert lb.evaluate(root / "a", benchmark="ruler").overall == 0.5


def test_mean_takes_its_choices_from_the_declarations(capsys):
    with pytest.raises(SystemExit):
        main(["table", "--help"])
    choices = re.search(r"--mean \{(.*?)\}", capsys.readouterr().out)[1]
    assert set(choices.split(",")) == {mean for benchmark in BUILT_IN.values() for mean in benchmark.means}


def test_no_shared_code_tests_a_name_or_a_class():
    classes = {type(metric).__name__ for metric in METRICS.values()}
    constants = {"PRO", "V1", "V1E", "V2", "MINILONGBENCH", "RULER", "INFINITEBENCH", "NDCG", "PAIRWISE", "ACCURACY"}
    found = []
    for path in (ROOT / "lbmetrics").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))) if path.parent.name != "metrics" else ():
            if isinstance(node, ast.FunctionDef | ast.Attribute):
                name = node.name if isinstance(node, ast.FunctionDef) else node.attr
                is_test = re.fullmatch(rf"_?is_(?:longbench|{'|'.join(BUILT_IN)})(?:_\w+)?", name)
            elif isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance":
                is_test = classes.intersection(re.findall(r"\w+", ast.unparse(node.args[1])))
            elif isinstance(node, ast.Compare):
                sides = [node.left, *node.comparators]
                texts = {part.value for side in sides for part in ast.walk(side) if isinstance(part, ast.Constant)}
                is_of_a_name = re.search(r"metric\.(name|label)|benchmark\b", ast.unparse(node))
                is_test = is_of_a_name and texts & {*BUILT_IN, *METRICS} and "switches" not in ast.unparse(node)
                is_test = is_test or any(ast.unparse(side).rpartition(".")[2] in constants for side in sides)
            else:
                continue
            found += [f"{path.name}: {ast.unparse(node)}"] if is_test else []
    assert found == []
