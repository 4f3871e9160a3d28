"""The rows in verifiers' logs, where an agent may answer through a tool."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping

from lbmetrics.base.arguments import reply_text
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError
from lbmetrics.reading.records import FAILED, NOTE, Record, Rows, as_list, as_mapping, id_in, pinned

# The answer that an agent gave in a tool call. Its code is parsed, and never run.

_SUBMITTING_TOOLS = ("submit", "submit_answer", "final_answer", "answer")
_PYTHON, _BASH = "call_python_repl", "call_bash_repl"
# verifiers 0.1.14 renamed RLM_CONTENT and RLM_READY. A value with `$`, a backtick or a backslash is computed.
_SHELL_ASSIGNMENT = re.compile(
    r"""\b(?:RLM|ANSWER)_(CONTENT|READY)(?:=('[^']*'|"[^"$`\\]*"|[\w.,:-]+)(?![^\s;&])|\+?=)"""
)

_Values = dict[str, str | None]
"""Names with their text. `None` stands for a value that only running the code would give."""
_Call = tuple[object, Record]
"""A tool's name, and the arguments that the agent passed to it."""


def _drafted_answer(calls: Iterable[_Call]) -> _Values:
    """What the agent's code last put in `answer`, or in the shell's variables for it."""
    answer: _Values = {}
    variables: _Values = {}  # they last from call to call, as in the agent's interpreter
    for name, arguments in calls:
        if isinstance(code := arguments.get("code"), str):
            answer.update(_set_by_shell(code) if name == _BASH else _set_by_python(code, variables))
    return answer


def _object(value: object) -> Record:
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):  # the model wrote it, and the tool refused it too
        return {}
    return value if isinstance(value, Mapping) else {}


def _calls(messages: object) -> Iterator[_Call]:
    for message in map(_object, as_list(messages)):
        for call in map(_object, as_list(message.get("tool_calls"))):
            function = _object(call.get("function")) or call
            yield function.get("name"), _object(function.get("arguments"))


def _set_by_shell(code: str) -> _Values:
    assigned = (found.groups() for found in _SHELL_ASSIGNMENT.finditer(code))
    return {name.lower(): value[1:-1] if value and value[0] in "'\"" else value for name, value in assigned}


def _set_by_python(code: str, variables: _Values) -> _Values:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of the model's invalid escapes
            statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    answer: _Values = {}
    for statement in statements:
        # What is set in a branch, in a loop or by `+=` cannot be known without running it.
        is_plain = isinstance(statement, ast.Assign | ast.Expr)
        for node in ast.walk(statement):
            for key, value in _entries_set_by(node, statement):
                answer[_text(key, variables) or ""] = _text(value, variables) if is_plain else None
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                variables[node.id] = _text(_value_of(node, statement), variables)
    return answer


def _entries_set_by(node: ast.AST, statement: ast.stmt) -> Iterator[tuple[ast.expr | None, ast.expr | None]]:
    """The keys of `answer` that a node sets, with their values."""
    match node:
        case ast.Subscript(value=ast.Name("answer"), ctx=ast.Store()):
            yield node.slice, _value_of(node, statement)
        case ast.Name("answer", ast.Store()) if isinstance(entries := _value_of(node, statement), ast.Dict):
            yield from zip(entries.keys, entries.values, strict=True)
        case ast.Call(func=ast.Attribute(ast.Name("answer"), "update")):
            for given in node.args:
                if isinstance(given, ast.Dict):
                    yield from zip(given.keys, given.values, strict=True)
                else:
                    yield ast.Constant("content"), None
            yield from ((ast.Constant(keyword.arg), keyword.value) for keyword in node.keywords)


def _value_of(target: ast.expr, statement: ast.stmt) -> ast.expr | None:
    return statement.value if isinstance(statement, ast.Assign) and target in statement.targets else None


def _text(node: ast.expr | None, variables: _Values) -> str | None:
    if isinstance(node, ast.Name):
        return variables.get(node.id)
    return str(node.value) if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float) else None


# The logs of verifiers: the results of 0.3 and before, and the episodes of 0.4.

_COMPUTED = Notice(
    "computed_answers",
    "In {rows} the agent's code computed the answer, so the log does not hold it, and each counts as 0. "
    "Run verifiers with --state-columns final_answer to save it.",
)
_NOT_SUBMITTED = Notice(
    "unsubmitted_answers",
    "In {rows} the log does not show that the agent submitted an answer, and each counts as 0. "
    "Run verifiers with --state-columns final_answer to save the answer that the environment took.",
)
_OTHER_AGENT = Notice(
    "other_agents", "The traces of agents that are not trainable, such as a judge, were left out: {rows}."
)


def result(record: Record) -> Rows:
    info = as_mapping(record.get("info"))
    score = record.get("task_metric_reward", as_mapping(record.get("metrics")).get("task_metric_reward"))
    question = id_in(info, info.get("dataset_example_id", record.get("id", record["example_id"])))
    yield {**record, **info, **pinned(id=question, score=score), **_reply(record)}


def _reply(record: Record) -> Record:
    if (saved := record.get("final_answer")) is not None:
        return pinned(prediction=saved)
    calls = list(_calls(record["completion"]))
    for name, arguments in reversed(calls):
        if name in _SUBMITTING_TOOLS and isinstance(text := arguments.get("answer", arguments.get("content")), str):
            return pinned(prediction=text)
    # verifiers' RLM environment takes the answer from a variable of its interpreter, and never from a message.
    draft = _drafted_answer(calls)
    is_ready = draft.get("ready") not in (None, "", "0", "False")
    tools = [name for name, _ in calls] + [as_mapping(tool).get("name") for tool in as_list(record.get("tool_defs"))]
    if not (is_ready or _PYTHON in tools or _BASH in tools or "repl_call_count" in as_mapping(record.get("metrics"))):
        return pinned(prediction=record["completion"])
    # Code may crash before its last line, so the reason for stopping outranks what the code says.
    was_submitted = record["stop_condition"] == "answer_ready" if record.get("stop_condition") else is_ready
    if was_submitted and draft.get("content") is not None:
        return pinned(prediction=draft["content"])
    if record.get("error"):
        return FAILED
    return {**pinned(prediction=None), NOTE: _COMPUTED if was_submitted else _NOT_SUBMITTED}


def episode(record: Record) -> Rows:
    traces = list(map(as_mapping, as_list(record["traces"])))
    if not traces and not record.get("task"):
        raise InputError("field traces: the episode has no trace and no task, so it has no gold. Remove the row.")
    if not traces:
        yield from trace({"task": record["task"], "ok": False})
    # verifiers' own mean is over the trainable traces, or over all if none is.
    is_trainable = [as_mapping(entry.get("agent")).get("trainable", True) for entry in traces]
    for entry, counts in zip(traces, is_trainable, strict=True):
        yield from trace(entry) if counts or not any(is_trainable) else [_OTHER_AGENT]


def trace(record: Record) -> Rows:
    data = as_mapping(as_mapping(record.get("task")).get("data"))
    fields = {**as_mapping(data.get("info")), **{name: value for name, value in data.items() if value is not None}}
    reply = record.get("root_reply")
    if reply is None:
        # A node that was not sampled came with the prompt, as a few-shot answer does.
        nodes = [node for node in map(as_mapping, as_list(record.get("nodes"))) if node.get("sampled", True)]
        reply = reply_text([node["message"] for node in nodes if node.get("message")])
    score = as_mapping(as_mapping(record.get("rewards")).get("task_metric_reward")).get("score")
    has_failed = record.get("ok") is False and (not reply or (record.get("errors") and score is None))
    row = {**fields, **pinned(prediction=reply, id=id_in(fields, data.get("idx")), score=score)}
    yield {**row, **FAILED} if has_failed else row
