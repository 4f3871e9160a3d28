"""The rewards on data and replies as trainers hand them over."""

import json
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import EXAMPLE, letter_counts, read_lines

import lbmetrics as lb
from lbmetrics.integrations import lm_eval, trl, verl

ROWS = read_lines(EXAMPLE)
EXPECTED = lb.evaluate(ROWS, "reward").scores.tolist()
WRAPPERS = [
    lambda gold: gold,
    lambda gold: {key: np.array(value) for key, value in gold.items()},
    lambda gold: [gold],
    lambda gold: np.array([gold]),
    json.dumps,
    lambda gold: json.dumps([gold]),
    lambda gold: [json.dumps(gold)],
    lambda gold: json.dumps([json.dumps(gold)]),
]


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_verl_reads_the_task_from_reward_mode_and_the_gold_from_an_object(wrap):
    for row, expected in zip(ROWS, EXPECTED, strict=True):
        key = "summary" if row["secondary_task"].startswith("T4") else "doc_ids"
        gold = wrap({"doc_ids": ["unused"], "summary": "unused", key: row["answer"]})
        info = {"reward_mode": row["secondary_task"], "language": row["language"]}
        assert verl.compute_score("longbench_pro", row["prediction"], gold, info, profile="reward")["score"] == expected


def test_verl_reads_the_task_from_a_slug():
    for row, expected in zip(ROWS, EXPECTED, strict=True):
        info = {"task_name": "longbench_pro_" + row["secondary_task"].lower().replace(" ", "_")}
        assert verl.compute_score("mix", row["prediction"], row["answer"], info, profile="reward")["score"] == expected


@pytest.mark.parametrize(
    "gold",
    [
        {"target": ["A"]},
        '{"target": ["A"]}',
        [{"target": ["A"]}],
        '{"doc_ids": ["A"',
        '[{"doc_ids": ["A"',
        "{'doc_ids': ['A']}",
        "{}",
        {"summary": "A"},
        {"doc_ids": []},
        {"doc_ids": [["A"]]},
        {"doc_ids": {"A": 1}},
        [{"doc_ids": ["A"]}] * 2,
        None,
    ],
)
def test_gold_of_an_unknown_shape_raises(gold):
    with pytest.raises(lb.InputError):
        verl.compute_score("T3.1", "A", gold)
    with pytest.raises(lb.InputError):
        trl.reward(completions=["A"], answer=[gold], task="T3.1")


@pytest.mark.parametrize(("answer", "gold"), [('{"a": 1}', ['{"a": 1}']), ("{a, b}", "{a, b}"), ("[1]", ["[1]"])])
def test_an_answer_may_look_like_a_wrapper(answer, gold):
    assert verl.compute_score("T10.1", f"[Answer]\n{answer}", gold)["score"] == 1


def test_verl_takes_any_option_of_a_profile():
    def score(reply, **options):
        return verl.compute_score("T3.1", reply, ["A"], **options)["score"]

    assert (score("**A**"), score("**A**", dress="keep"), score("A", first_line=False)) == (1, 0, 1)
    assert score("<r>B</r>so=>A;B", reasoning_tags=["<r>", "</r>"], answer_marker="=>", stop=[";"]) == 1
    with pytest.raises(lb.InputError, match="dress cannot be"):
        score("A", dress="no")
    with pytest.raises(lb.InputError, match="Set embedder too"):
        score("A", embedder_url="http://127.0.0.1/v1")


def test_references_are_embedded_once_in_a_process():
    seen = Counter()

    def model(texts):
        seen.update(texts)
        return letter_counts(texts)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: verl.compute_score("T4.1", f"cat {n}", ["a cat"], embedder=model), range(24)))
    trl.reward(completions=["dog"], answer=[["a cat"]], task="T4.1", embedder=model)
    assert seen["a cat"] == 1


def other_reward(data_source, solution_str, ground_truth, extra_info=None):
    return {"score": 0.25, "own": 1}


async def async_reward(**arguments):
    return arguments["bonus"]


def test_verl_gives_other_rows_to_the_fallback():
    batch = (
        ["gsm8k", "T3.1", "code"],
        ["7", "A", "x"],
        [{"any": 1}, ["A"], None],
        [{"reward_mode": "exact"}, {}, None],
    )
    for fallback in (other_reward, f"{__name__}.other_reward", async_reward):
        found = verl.compute_score_batch(*batch, fallback=fallback, bonus=0.25)
        assert [row["score"] for row in found] == [0.25, 1, 0.25]
        assert list(found[0]) == list(found[1])
    for fallback, message in [(None, "gold|task"), ("json.nothing", "did not load"), (lambda **_: None, "Return a")]:
        with pytest.raises(lb.InputError, match=message):
            verl.compute_score_batch(*batch, fallback=fallback)


def test_trl_skips_other_rows():
    mixed = {"completions": ["7", "A", "x"], "answer": [{"any": 1}, ["A"], None], "task": ["gsm8k", "T3.1", None]}
    skipping = pickle.loads(pickle.dumps(trl.make_reward("reward", other_tasks="skip")))
    assert skipping(**mixed) == [None, 1, None]
    assert skipping(completions=["7"], answer=["7"], data_source=["gsm8k"]) == [None]
    assert trl.make_format_reward(other_tasks="skip")(**mixed) == [None, 0, None]
    for make in (trl.make_reward, trl.make_format_reward):
        with pytest.raises(lb.InputError, match="Unknown task"):
            make()(**mixed)
    with pytest.raises(lb.InputError, match="No column names the task"):
        skipping(completions=["A"], answer=["A"])
    with pytest.raises(lb.InputError, match="raise or skip"):
        trl.make_reward(other_tasks="ignore")


@pytest.mark.parametrize(
    "name", ["T3.9", "T3", "t3_1", "T3.1 Multi-Doc", "hotpotq", "longbench_pro_t5.9_x", "longbench_pro"]
)
def test_a_mistyped_task_raises_in_mixed_data(name):
    with pytest.raises(lb.InputError, match="Unknown task"):
        trl.make_reward(other_tasks="skip")(completions=["A"], answer=["A"], secondary_task=[name])
    for source, info in [(name, None), ("longbench_pro", {"reward_mode": name}), ("mix", {"task_name": name})]:
        with pytest.raises(lb.InputError, match="Unknown task"):
            verl.compute_score(source, "A", ["A"], info, fallback=other_reward)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning", "thinking"])
def test_reasoning_that_was_parsed_out_has_ended_if_there_is_content(field):
    messages = [{field: "so", "content": "A"}, {field: "A", "content": ""}, {field: None, "content": "A"}]
    chats = [[{"role": "assistant", **message}] for message in messages]
    assert trl.make_reward(task="T3.1", starts_in_reasoning=True)(completions=chats, answer=["A"] * 3) == [1, 0, 1]


@pytest.mark.parametrize(("opening", "closing"), [("<seed:think>", "</seed:think>"), ("[THINK]", "[/THINK]")])
def test_a_prompt_may_open_any_form_of_reasoning(opening, closing):
    group = {"completions": ["A", f"{opening}so{closing}A"], "answer": ["A", "A"], "task": "T3.1"}
    assert trl.reward(prompts=[f"Use {opening}. {opening}\n"] * 2, **group) == [0, 1]
    assert trl.reward(prompts=[f"Use {opening} tags."] * 2, **group) == [1, 1]


CUT_OFF, FINISHED = "Perhaps\n[Answer]\nA", "It is A.</think>\n[Answer]\nA"


@pytest.mark.parametrize("wrap", [str, lambda text: [{"role": "assistant", "content": text}]])
def test_a_sibling_shows_that_the_template_opened_the_reasoning(wrap):
    prompts = [[{"role": "user", "content": question}] for question in ("one", "one", "one", "two")]
    replies = [CUT_OFF, "[Answer]\nA", FINISHED, CUT_OFF]
    rows = {"prompts": prompts, "completions": list(map(wrap, replies)), "answer": ["A"] * 4, "task": "T3.1"}
    assert trl.reward(**rows) == trl.make_format_reward()(**rows) == [0, 0, 1, 1]
    assert trl.reward(profile="official", **rows) == [1] * 4
    as_arrays = [np.array([*prompt, *prompt]) for prompt in prompts]
    assert trl.reward(**{**rows, "prompts": as_arrays}) == [0, 0, 1, 1]
    assert trl.reward(**{**rows, "prompts": ["q<think>\n\n</think>\n\n"] * 4}) == [1] * 4
    infos = [{"index": index} for index in (1, 1, 1, 2)]
    found = verl.compute_score_batch(["T3.1"] * 4, replies, [["A"]] * 4, infos)
    assert [(row["score"], row["unfinished"]) for row in found] == [(0, 1), (0, 1), (1, 0), (1, 0)]


def test_a_dumps_input_shows_that_the_template_opened_the_reasoning():
    rows = [("<think>\n", CUT_OFF), ("<think>\n", "A"), ("<think>\n", FINISHED), ("<think>\n\n</think>\n\n", CUT_OFF)]
    dump = [{"input": f"q{n}\nassistant\n{end}", "output": text, "gts": ["A"]} for n, (end, text) in enumerate(rows)]
    assert lb.evaluate(dump, "reward", task="T3.1").scores.tolist() == [0, 0, 1, 1]
    assert lb.evaluate(dump, task="T3.1").scores.tolist() == [1] * 4
    own = [{"input": "q <plan>", "output": CUT_OFF, "gts": ["A"]}]
    assert lb.evaluate(own, "reward", task="T3.1", reasoning_tags="<plan>,</plan>").scores.tolist() == [0]


def test_the_default_is_safe_to_train_on():
    floods = [("T3.1", "B\nA\nC\nD", "B"), ("ruler/niah_single_1", " ".join(map(str, range(1000, 9999))), "4321")]
    for task, reply, gold in floods:
        expected = lb.score(task, reply, [gold], profile="reward")
        rows = {"completions": [reply], "answer": [[gold]], "task": task}
        assert trl.reward(**rows) == trl.make_reward()(**rows) == [expected]
        assert verl.compute_score(task, reply, [gold])["score"] == expected <= 0.25


@pytest.mark.parametrize(
    ("task", "reply", "fault"),
    [
        ("T3.1", "<think>so</think>[Answer] wrong", None),
        ("T3.1", "<think>[Answer] A", "unfinished"),
        ("T3.1", "<think>[Answer] A</think>A", "unmarked"),
        ("T4.1", "A summary.", "unmarked"),
        ("T3.1", "[Answer]<|im_end|>", "blank"),
        ("T3.1", None, "blank"),
        ("hotpotqa", "Paris", None),
        ("hotpotqa", "<think>so</think> ", "blank"),
    ],
)
def test_faults_of_form_are_logged_and_cost_the_format_reward(task, reply, fault):
    flags, logged = {name: float(name == fault) for name in ("unfinished", "unmarked", "blank")}, {}
    reward = trl.make_reward(name="r", other_tasks="skip")
    score, *_ = reward(
        completions=[reply, "[Answer] A", ""],
        answer=["A"] * 3,
        task=[task, "T3.1", "gsm8k"],
        log_metric=logged.setdefault,
    )
    assert logged == {f"r/{name}": flag / 2 for name, flag in flags.items()}
    assert trl.make_format_reward()(completions=[reply], task=task) == [fault is None]
    found = verl.compute_score(task, reply, ["A"], format_weight=0.5)
    assert found.items() >= {**flags, "format_reward": fault is None, "score": score + 0.5 * (fault is None)}.items()


def test_every_repeat_in_lm_eval_is_read():
    doc = {"secondary_task": "T3.1", "answer": ["A"]}
    assert lm_eval.process_results(doc, [["A", "B"]]) == {"score": 0.5}
    logged = {"doc_id": 0, "doc": doc, "resps": [["B", "A", "A"]], "filtered_resps": ["B"], "filter": "none"}
    assert lb.evaluate([logged]).scores.tolist() == [0, 1, 1]
    assert lb.evaluate([{**logged, "filter": "vote", "filtered_resps": [["A"]]}]).scores.tolist() == [1]


def test_process_results_tries_its_embedder_when_it_is_made(tmp_path):
    with pytest.raises(lb.InputError, match="did not load"):
        lm_eval.make_process_results(embedder=tmp_path)


def chat(content, **more):
    return [{"role": "assistant", "content": content, **more}]


def test_a_parser_leaves_no_trace_of_empty_reasoning():
    reward = trl.make_reward("reward", task="T3.1", starts_in_reasoning=True)
    unparsed = [chat("[Answer]\nA"), chat("Maybe it is\n[Answer]\nA")]
    assert reward(completions=unparsed, answer=["A"] * 2) == [1, 0]
    assert reward(completions=[chat("A", reasoning_content="so")], answer=["A"]) == [1]
    assert reward(completions=unparsed, answer=["A"] * 2) == [1, 0], "a reward must not depend on earlier calls"
    assert reward(completions=[chat("A"), chat("The correct answer is (A).")], answer=["A"] * 2) == [1, 1]


@pytest.mark.parametrize(
    ("task", "reply"),
    [("T3.1", "I think it is **B**."), ("T3.1", '["B"]'), ("longbench_v2", "Let me look. (A) says that the bank")],
)
def test_what_only_looks_like_an_answer_earns_no_format_reward(task, reply):
    assert trl.make_format_reward(task=task)(completions=[reply]) == [0]


def test_a_rank_without_our_rows_logs_the_same_names():
    logged = [{}, {}]
    for names, task in zip(logged, ("T3.1", "gsm8k"), strict=True):
        reward = trl.make_reward(other_tasks="skip")
        reward(completions=["A"], answer=["A"], task=[task], log_metric=names.__setitem__)
    assert list(logged[0]) == list(logged[1])
    assert len(logged[0]) == 3


def test_verls_acc_is_the_score_without_the_format_reward():
    result = verl.compute_score("T3.1", "[Answer]\nB", ["A"], format_weight=0.1)
    assert (result["score"], result["acc"]) == (0.1, 0)


def test_a_v2_reply_without_a_letter_is_not_well_formed():
    replies = ["The correct answer is (B)", "Let me look at the first option, which"]
    assert trl.make_format_reward(task="longbench_v2")(completions=replies) == [1, 0]


def test_a_blank_gold_pays_nothing():
    assert trl.make_reward(task="T8.2")(completions=["[Answer]"], answer=[[""]]) == [0]
    assert verl.compute_score("T8.2", "[Answer]", [""])["score"] == 0


def test_a_numpy_string_names_a_task():
    task = np.str_("T3.1")
    assert trl.reward(completions=["A"], answer=["A"], secondary_task=[task]) == [1]
    assert verl.compute_score("longbench_pro", "A", ["A"], {"secondary_task": task})["score"] == 1


@pytest.mark.parametrize(
    "columns", [{"answer": ["Paris"]}, {"task": ["T3.1"]}, {"task": "T3.1", "gold": "A", "target": "B", "answers": "C"}]
)
def test_a_trainer_is_not_told_of_flags(columns):
    with pytest.raises(lb.InputError, match="column answer") as caught:
        trl.reward(completions=["A"], **columns)
    assert "--" not in str(caught.value)
