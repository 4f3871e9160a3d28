from inspect import signature

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, needs, needs_data, read_lines, recipe

import lbmetrics as lb
from lbmetrics.testing.strategies import cases

theirs, registry = needs("opencompass.datasets.longbench"), needs("opencompass.registry")
Config, Dataset = needs("mmengine").Config, needs("datasets").Dataset
EVALUATORS = {"token_f1": "F1", "rouge_l": "Rouge", "class": "Classification", "code_similarity": "CodeSim"}


def test_its_config_and_registry_load_and_call_ours(tmp_path):
    (tmp_path / "recipe.py").write_text(recipe("OpenCompass"))
    Config.fromfile(tmp_path / "recipe.py", format_python_code=False).dump(tmp_path / "config.py")  # as its runner does
    evaluator = registry.ICL_EVALUATORS.build(Config.fromfile(tmp_path / "config.py").eval_cfg.evaluator)
    test_set = Dataset.from_list([{"subdivision": "triviaqa", "idx": index} for index in range(2)])
    available = {"predictions": ["Paris\nnext", "Rome"], "references": [["Paris"]] * 2, "test_set": test_set}
    arguments = {name: available[name] for name in signature(evaluator.score).parameters}
    assert evaluator.evaluate(1, 1, test_set, **arguments) == {"score": 50}


def their_score(task, prediction, answers, all_classes):
    metric = lb.get_scorer(task).metric
    options = {"language": "zh"} if task.endswith("_zh") or task in ("dureader", "vcsum") else {}
    evaluator = getattr(theirs, f"LongBench{EVALUATORS.get(metric, metric.title())}Evaluator")(**options)
    prediction = getattr(theirs, f"{task}_postprocess", str)(prediction)
    gold = {"answers": answers, "all_classes": all_classes} if metric == "class" else answers
    return evaluator.score([prediction], [gold])["score"]


@pytest.mark.parametrize("task", lb.list_scorers("v1"))
@given(data=st.data())
def test_the_profile_equals_its_evaluators(task, data):
    case = data.draw(cases(task))
    assert 100 * lb.score(**case.arguments, profile="opencompass") == their_score(
        task, case.prediction, case.answers, case.all_classes
    )


@needs_data
@pytest.mark.parametrize("task", ["dureader", "lcc", "trec", "triviaqa", "multifieldqa_zh"])
def test_the_profile_on_real_rows(task):
    path = SHARED / "v1" / "llama3-8b-instruct" / f"{task}.jsonl"
    expected = [their_score(task, row["pred"], row["answers"], row["all_classes"]) for row in read_lines(path)]
    assert (100 * lb.evaluate(path, "opencompass").scores).tolist() == expected
