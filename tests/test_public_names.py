"""What is listed here is released. Names and parameters may be added; none may go, or change its place."""

import dataclasses
import importlib
import inspect

import pytest

import lbmetrics as lb
from lbmetrics import cli
from lbmetrics.profiles import SWITCHES

# For each module: its public names, each with its parameters in order. Those after * are keywords.
RELEASED = {
    "lbmetrics": {
        "Audit": "",
        "Benchmark": "name tasks title sizes fields breakdowns mean",
        "register_benchmark": "benchmark * replace",
        "BilingualTokenizer": "",
        "Figure": "",
        "Notice": "",
        "Pair": "",
        "Comparison": "",
        "Embedder": "model * name cache batch_size",
        "Explanation": "",
        "InputError": "",
        "Profile": "",
        "Report": "",
        "Scorer": "",
        "ServiceError": "",
        "__version__": "",
        "audit": "rows_or_paths against profile",
        "compare": "reports seed * shared",
        "evaluate": "rows_or_paths profile",
        "evaluate_runs": (
            "rows_or_paths profile * benchmark embedder where length_edges task fields dataset encoding "
            "skip_bad_rows unescape_newlines jobs executor progress seed"
        ),
        "explain_row": "rows_or_paths row profile",
        "get_profile": "profile",
        "get_scorer": "name profile embedder code_similarity",
        "list_scorers": "benchmark",
        "register_scorer": "name metric * primary_task context_requirement replace",
        "score": "task prediction answers language all_classes",
        "score_columns": "batch profile",
        "segment": "text",
        "tokenize": "text",
        "RunTable": "",
        "diagnose": "rows_or_paths profile * where",
        "Diagnosis": "",
        "table": "paths profile * by columns mean baseline label cache",
    },
    "lbmetrics.analysis": {
        "difficulty_labels": "top middle bottom",
        "effective_context_length": "report threshold language",
        "language_gap": "report",
        "length_curve": "report language",
        "load_leaderboard": "path",
        "standing": "report entries",
        "thinking_gains": "entries",
    },
    "lbmetrics.compat.v1": {
        **dict.fromkeys(("qa_f1_score", "qa_f1_zh_score", "rouge_score", "rouge_zh_score"), "prediction ground_truth"),
        **dict.fromkeys(("retrieval_score", "retrieval_zh_score", "count_score"), "prediction ground_truth"),
        **dict.fromkeys(("classification_score", "code_sim_score"), "prediction ground_truth"),
        "dataset2metric": "",
        "scorer": "dataset predictions answers all_classes",
        "scorer_e": "dataset predictions answers lengths all_classes",
    },
    "lbmetrics.compat.pro": {
        **dict.fromkeys(("NDCG", "Pairwise_Accuracy", "Accuracy", "F1_Score", "SubEM"), "answers prediction"),
        "Summary": "model answers prediction is_zh",
    },
    "lbmetrics.mini": {
        "ScoreTable": "items datasets models scores origin",
        "Subset": "",
        "estimate": "subset scores",
        "filter_dataset": "subset dataset out",
        "fit": "scores size * method seed embeddings texts embedder",
        "load_published": "folder",
    },
    "lbmetrics.testing": {
        "Case": "task prediction answers language all_classes",
        "check_scorer": "function tasks * profile tolerance examples",
        "conformance_cases": "",
        "strategies": "",
    },
    "lbmetrics.testing.strategies": {
        "any_text": "",
        "cases": "task",
        "gold_lists": "",
        "list_replies": "gold",
        "prose": "language",
    },
    "lbmetrics.integrations": {
        "embedding_server": "",
        "inspect_ai": "",
        "judge": "",
        "lm_eval": "",
        "opencompass": "",
        "trl": "",
        "verifiers": "",
        "verl": "",
    },
    "lbmetrics.integrations.embedding_server": {"ServerEmbedder": "base_url model * api_key timeout retries"},
    "lbmetrics.integrations.inspect_ai": {"longbench_scorer": "profile * embedder task"},
    "lbmetrics.integrations.judge": {"Judge": "judge model", "contains_answer": "prediction answers"},
    "lbmetrics.integrations.lm_eval": {
        "TASKS_FOLDER": "",
        "make_process_results": "profile * embedder task",
        "process_results": "doc results",
    },
    "lbmetrics.integrations.opencompass": {"LongBenchEvaluator": ""},
    "lbmetrics.integrations.trl": {
        "make_reward": "profile * embedder task starts_in_reasoning other_tasks name",
        "reward": "prompts completions * profile",
        "make_format_reward": "profile * task starts_in_reasoning other_tasks name",
    },
    "lbmetrics.integrations.verifiers": {
        "contains_answer_reward": "completion answer state",
        "make_judge_reward": "judge model",
        "rubric": "judge * profile embedder",
        "task_metric_reward": "completion answer info state",
        "task_rewards": "judge * profile embedder",
    },
    "lbmetrics.integrations.verl": {
        "compute_score": "data_source solution_str ground_truth extra_info",
        "compute_score_batch": (
            "data_sources solution_strs ground_truths extra_infos * profile embedder starts_in_reasoning"
        ),
    },
}
MEMBERS = {
    "Scorer": "batch context_requirement explain metric name primary_task profile",
    "Report": (
        "benchmark breakdown figures from_json leaderboard_range load merge name official overall "
        "profile render rows save scores seed signature skipped_rows status_counts to_json to_pandas "
        "warnings"
    ),
    "Explanation": "details extra extracted matched misordered missed reference score status",
    "Comparison": "breakdowns changes pairs render reports to_pandas warnings",
    "Subset": (
        "dataset_sizes datasets held_out items load method models save score_range seed stratified_random to_json"
    ),
    "ScoreTable": "datasets from_reports items models origin read scores select",
}
FLAGS = {
    "score": (
        "--benchmark --code-similarity --dataset --embedder --embedder-url --embedding-cache --encoding "
        "--field --format --html --jobs --length-edges --profile --rows --seed --set --skip-bad-rows "
        "--task --unescape-newlines --where"
    ),
    "table": "--baseline --by --cache --columns --embedder --format --html --label --mean --plot --set --where",
    "diagnose": "--format --profile --set --stop --where",
    "compare": (
        "--benchmark --code-similarity --dataset --embedder --embedder-url --embedding-cache --encoding "
        "--field --format --html --jobs --length-edges --profile --seed --set --shared --skip-bad-rows "
        "--task --unescape-newlines --where"
    ),
    "analyze": (
        "--benchmark --code-similarity --dataset --embedder --embedder-url --embedding-cache --encoding "
        "--field --format --jobs --leaderboard --length-edges --profile --seed --set --skip-bad-rows "
        "--task --threshold --unescape-newlines --where"
    ),
    "audit": (
        "--against --benchmark --code-similarity --dataset --embedder --embedder-url --embedding-cache "
        "--encoding --field --format --length-edges --profile --set --skip-bad-rows --task "
        "--unescape-newlines --where"
    ),
    "explain": (
        "--answer --benchmark --code-similarity --dataset --embedder --embedder-url --embedding-cache "
        "--encoding --field --format --id --length-edges --prediction --profile --row --set "
        "--skip-bad-rows --task --unescape-newlines --where"
    ),
    "tasks": "--benchmark --format",
    "profiles": "--format",
    "mini fit": (
        "--benchmark --code-similarity --dataset --embedder --embedder-url --embedding-cache --encoding "
        "--field --format --item-embedder --item-embeddings --item-texts --jobs --length-edges --method "
        "--out --profile --seed --set --size --skip-bad-rows --task --unescape-newlines --where"
    ),
    "mini estimate": (
        "--benchmark --code-similarity --dataset --embedder --embedder-url --embedding-cache --encoding "
        "--field --format --jobs --length-edges --profile --seed --set --skip-bad-rows --task "
        "--unescape-newlines --where"
    ),
    "mini filter": "--out",
}
RELEASED_SWITCHES = {
    "reasoning": "keep drop",
    "marker": "exact any",
    "summary_text": "whole answer",
    "dress": "keep strip",
    "repeated_items": "last first",
    "pairwise": "predicted larger",
    "subem": "gold larger",
    "rouge": "rouge rouge-chinese rouge-score",
    "rouge_failure": "zero repair",
    "segment": "once again",
    "strip": "none text left",
    "first_line": "newlines whitespace off",
    "code_line": "first nonblank",
    "code_similarity": "difflib levenshtein",
    "references": "max sum",
    "title_mark": "keep delete",
    "choice": "first last anywhere",
}


@pytest.mark.parametrize("module_name", RELEASED)
def test_names_and_parameters(module_name):
    module = importlib.import_module(module_name)
    assert set(module.__all__) == set(RELEASED[module_name])
    for name, released in RELEASED[module_name].items():
        if released:
            parameters = inspect.signature(getattr(module, name)).parameters
            positional, _, keywords = (part.split() for part in released.partition("*"))
            assert list(parameters)[: len(positional)] == positional, name
            assert set(keywords) <= set(parameters), name


@pytest.mark.parametrize("name", MEMBERS)
def test_members(name):
    kind = getattr(lb if hasattr(lb, name) else lb.mini, name)
    assert set(MEMBERS[name].split()) <= {*dir(kind), *(field.name for field in dataclasses.fields(kind))}


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command, capsys):
    with pytest.raises(SystemExit):
        cli.main([*command.split(), "--help"])
    assert set(FLAGS[command].split()) <= set(capsys.readouterr().out.split())


def test_switches():
    assert all(set(values.split()) <= set(SWITCHES[name]) for name, values in RELEASED_SWITCHES.items())


def test_errors_keep_their_path():
    from lbmetrics.errors import InputError, ServiceError

    assert (InputError, ServiceError) == (lb.InputError, lb.ServiceError)


@pytest.mark.parametrize("name", ["evaluate", "evaluate_runs", "audit", "explain_row"])
def test_options_are_explicit_and_a_mistyped_one_is_named(name):
    function = getattr(lb, name)
    assert {"benchmark", "embedder", "where", "fields"} <= set(inspect.signature(function).parameters)
    assert "Args:" in function.__doc__
    with pytest.raises(lb.InputError, match=r"Unknown option 'embeder'\. Did you mean embedder") as caught:
        function([], embeder=None)
    assert caught.value.code == "unknown_option"
