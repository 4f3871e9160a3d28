"""The names that the manual documents. They are promised: one goes only with an upgrade step in the changelog."""

import dataclasses
import importlib
import inspect
import operator
import re

import pytest
from support import ROOT

import lbmetrics as lb
from lbmetrics import cli, profiles

READING = "benchmark metric embedder where length_edges task fields pattern dataset encoding skip_bad_rows"
READING += " unescape_newlines"
WORK = "jobs executor progress seed keep_text"

# For each module: its public names, each with its parameters in order. Those after * are keywords.
RELEASED = {
    "lbmetrics": {
        "Accumulator": "profile * benchmark metric embedder length_edges task fields seed keep_text",
        "Audit": "",
        "Benchmark": "name tasks title sizes fields breakdowns mean",
        "register_benchmark": "benchmark * replace",
        "BilingualTokenizer": "",
        "Figure": "",
        "Notice": "",
        "Pair": "",
        "Comparison": "",
        "Embedder": "model * name cache batch_size batch_tokens",
        "Explanation": "",
        "InputError": "",
        "Profile": "",
        "Report": "",
        "Scorer": "",
        "ServiceError": "",
        "__version__": "",
        "audit": f"rows_or_paths against profile * {READING} jobs",
        "compare": f"reports * profile shared fail_if_worse columns mean exclude rename cache {READING} {WORK}",
        "evaluate": f"rows_or_paths profile * {READING} {WORK}",
        "evaluate_runs": f"rows_or_paths profile * {READING} {WORK}",
        "explain_row": f"rows_or_paths row profile * {READING}",
        "get_profile": "profile",
        "get_scorer": "name profile embedder",
        "list_scorers": "benchmark",
        "register_scorer": "name metric * primary_task context_requirement replace",
        "score": "task prediction answers language all_classes * profile embedder",
        "score_columns": "batch profile * benchmark metric embedder task fields",
        "segment": "text",
        "tokenize": "text",
        "RunTable": "",
        "diagnose": f"rows_or_paths profile * {READING} jobs",
        "Diagnosis": "",
        "table": f"paths profile * by columns mean baseline label exclude rename top bare cache {READING} {WORK}",
    },
    "lbmetrics.analysis": {
        "difficulty_labels": "top middle bottom",
        "effective_context_length": "report threshold language",
        "language_gap": "report",
        "length_curve": "report language",
        "load_leaderboard": "path",
        "standing": "report entries",
        "task_profile": "report leaderboard",
        "thinking_gains": "entries",
    },
    "lbmetrics.compat.v1": {
        **dict.fromkeys(("qa_f1_score", "qa_f1_zh_score", "rouge_score", "rouge_zh_score"), "prediction ground_truth"),
        **dict.fromkeys(("retrieval_score", "retrieval_zh_score", "count_score"), "prediction ground_truth"),
        **dict.fromkeys(("classification_score", "code_sim_score"), "prediction ground_truth"),
        "dataset2metric": "",
        "f1_score": "prediction ground_truth",
        **dict.fromkeys(("normalize_answer", "normalize_zh_answer"), "s"),
        "scorer": "dataset predictions answers all_classes",
        "scorer_e": "dataset predictions answers lengths all_classes",
    },
    "lbmetrics.compat.pro": {
        **dict.fromkeys(("NDCG", "Pairwise_Accuracy", "Accuracy", "F1_Score", "SubEM"), "answers prediction"),
        "Summary": "Embedding_Model answers prediction is_zh alpha beta",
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
    "Accumulator": "add report",
    "Audit": "causes differences explained gained lost notes render report runs switches verdict warnings",
    "Benchmark": "name title",
    "BilingualTokenizer": "tokenize",
    "Comparison": "breakdowns changes pairs passed render reports to_pandas verdict warnings",
    "Diagnosis": "by_task causes render report rows to_pandas warnings",
    "Embedder": "name",
    "Explanation": "details extra extracted matched misordered missed reference repeated score status",
    "Figure": "breakdown high low name partial percent questions rows score",
    "InputError": "code line path",
    "Notice": "code cost message minor summary",
    "Pair": "a b breakdown difference high losses low name p_uncorrected p_value score_a score_b significant ties wins",
    "Profile": "answer_marker name reasoning_tags stop switches",
    "Report": (
        "benchmark breakdown comparability comparable figures from_json leaderboard_estimate leaderboard_range load "
        "merge name official overall profile questions_checked render rows save scores seed signature skipped_rows "
        "status_counts to_json to_pandas warnings without_t4"
    ),
    "RunTable": "averages benchmarks columns plot render scores to_pandas warnings",
    "Scorer": "batch context_requirement explain metric name primary_task profile",
    "ScoreTable": "datasets from_reports items models read scores select",
    "Subset": ("datasets items load method models save seed to_json warnings"),
}
PARTLY_INTERNAL = ("Benchmark", "Embedder", "InputError", "Profile", "ScoreTable", "Subset")
ROW = {"task": "hotpotqa", "pred": "Paris", "answers": ["Paris"]}
# For the classes whose members are set on each instance.
EXAMPLES = {
    "Benchmark": lambda: lb.Benchmark("mine", {"who": "token_f1"}),
    "Diagnosis": lambda: lb.diagnose([ROW]),
    "Embedder": lambda: lb.Embedder(len),
    "InputError": lb.InputError,
    "RunTable": lambda: lb.table({"run": [ROW]}),
}
METHODS = {
    "Accumulator.add": "rows",
    "Report.breakdown": "name",
    "Report.from_json": "text",
    "Report.load": "path",
    "Report.merge": "reports",
    "Report.render": "format",
    "Report.rows": "text",
    "Report.save": "path",
    "Report.to_pandas": "rows",
    "RunTable.plot": "path ax kind",
    "Scorer.batch": "predictions answers language all_classes",
    "Scorer.explain": "prediction answers language all_classes",
}
SCORING = (
    "--benchmark --code-similarity --dataset --embedder --embedder-url --embedding-cache --encoding --field --format "
    "--length-edges --metric --profile --quiet --set --skip-bad-rows --stop --task --unescape-newlines --where"
    " --verbose --no-unescape-newlines --pattern"
)
SIDE_BY_SIDE = "--jobs --seed --cache --columns --exclude --html --mean --rename"
FLAGS = {
    "score": f"{SCORING} --jobs --seed --html --rows",
    "table": f"{SCORING} {SIDE_BY_SIDE} --bare --baseline --by --label --plot --plot-kind --top",
    "diagnose": SCORING,
    "compare": f"{SCORING} {SIDE_BY_SIDE} --fail-if-worse --shared",
    "analyze": f"{SCORING} --jobs --seed --leaderboard --plot --threshold",
    "audit": f"{SCORING} --against",
    "explain": f"{SCORING} --answer --id --prediction --row",
    "tasks": "--benchmark --format --quiet --verbose",
    "profiles": "--format --quiet --verbose",
    "mini fit": f"{SCORING} --jobs --seed --item-embedder --item-embeddings --item-texts --method --out --size",
    "mini estimate": f"{SCORING} --jobs --seed",
    "mini filter": "--out --quiet --verbose",
}
RELEASED_PROFILES = "official robust reward lm-eval opencompass kvpress minilongbench"
RELEASED_SWITCHES = {
    "reasoning": "keep drop",
    "marker": "exact any",
    "summary_text": "whole answer",
    "dress": "keep strip",
    "repeated_items": "last first",
    "pairwise": "predicted larger",
    "subem": "gold larger substring",
    "rouge": "rouge plain rouge-chinese rouge-score content",
    "rouge_failure": "zero repair",
    "segment": "once again off",
    "strip": "none text left",
    "first_line": "newlines whitespace off",
    "code_line": "first nonblank",
    "code_similarity": "difflib levenshtein rapidfuzz",
    "references": "max sum",
    "title_mark": "keep delete",
    "choice": "first last anywhere",
    "chat_tokens": "keep cut",
    "extra_items": "free cost",
    "cosine": "half scales",
    "answer_area": "stripped raw",
    "blank_lines": "keep drop",
    "ndcg": "graded binary repeats",
    "summaries": "scored zero omitted",
    "errors": "zero omitted",
    "first_line_on": "few-shot all qa",
    "stop_strings": "none duoattention",
    "control_characters": "break delete",
    "alternatives": "any share",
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
    """A member that is new must be listed too, so that its renaming is noticed later."""
    kind = getattr(lb if hasattr(lb, name) else lb.mini, name)
    example = EXAMPLES[name]() if name in EXAMPLES else kind
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    members = {member for member in (*dir(example), *fields) if not member.startswith("_")}
    assert set(MEMBERS[name].split()) <= members
    if name not in PARTLY_INTERNAL:
        assert members == set(MEMBERS[name].split())


def test_only_what_the_manual_documents_is_listed():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    words = {word.lstrip("-").replace("-", "_") for word in re.findall(r"[\w-]+", manual)}
    listed = {name for names in RELEASED.values() for name in names}
    listed.update(
        name.lstrip("-").replace("-", "_") for text in (*MEMBERS.values(), *FLAGS.values()) for name in text.split()
    )
    assert listed - words == set()


def test_every_switch_has_a_type_as_a_keyword():
    assert tuple(profiles.Switches.__annotations__) == profiles.OPTION_NAMES


def test_every_public_class_has_its_members_listed():
    classes = {name for name in lb.__all__ if inspect.isclass(getattr(lb, name))}
    assert classes - set(MEMBERS) == {"ServiceError"}


def test_the_parameters_of_methods():
    for path, released in METHODS.items():
        parameters = list(inspect.signature(operator.attrgetter(path)(lb)).parameters)
        assert [name for name in parameters if name != "self"][: len(released.split())] == released.split(), path


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command, capsys):
    """From the usage line alone, since the help of one flag may name another."""
    with pytest.raises(SystemExit):
        cli.main([*command.split(), "--help"])
    usage = re.sub(r"\x1b\[[0-9;]*m", "", capsys.readouterr().out).split("\n\n")[0]
    assert set(re.findall(r"--[a-z-]+", usage)) == set(FLAGS[command].split())


def test_switches_and_profiles():
    for name, values in RELEASED_SWITCHES.items():
        for value in values.split():
            assert getattr(lb.get_profile(**{name: value}), name) == value
    for name in RELEASED_PROFILES.split():
        assert lb.get_profile(name).name == name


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
