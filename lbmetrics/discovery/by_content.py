"""The one fallback: files of a folder that no pattern joins are one run if no question is in two of them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import zip_longest

from lbmetrics.discovery.groups import Group, joined
from lbmetrics.discovery.path_labels import shared_name
from lbmetrics.discovery.questions import WITHOUT_DECLARATION, first_clash, share_a_task


def grouped_by_content(groups: Sequence[Group]) -> list[Group]:
    neighbours: dict[Hashable, list[Group]] = {}
    for group in groups:
        neighbours.setdefault((group.label.folders, group.mode), []).append(group)
    return [run for own in neighbours.values() for run in _runs(own, is_whole_folder=True)]


def _runs(groups: Sequence[Group], *, is_whole_folder: bool) -> list[Group]:
    """Where two files are different runs, the word in which their names differ names the run, and parts the rest."""
    if len(groups) == 1:
        return list(groups)
    if rivals := _two_runs_among(groups):
        word_pairs = zip_longest(*(rival.label.words for rival in rivals))
        position = next((position for position, (ours, theirs) in enumerate(word_pairs) if ours != theirs), None)
        by_word: dict[object, list[Group]] = {}
        for group in groups:
            word = group if position is None else tuple(group.label.words[position : position + 1])
            by_word.setdefault(word, []).append(group)
        return [run for own in by_word.values() for run in _runs(own, is_whole_folder=False)]
    # Among several runs, files of different tasks are likelier unfinished runs than one run's parts.
    if not (is_whole_folder or share_a_task([group.files for group in groups]) or any(map(_only_failed, groups))):
        return list(groups)
    label = groups[0].label._replace(name=shared_name([group.label.name for group in groups]))
    is_declared = is_whole_folder and all(map(_is_declared_part, groups))
    return [joined(sorted(groups, key=_only_failed), label, warns=not is_declared)]


def _two_runs_among(groups: Sequence[Group]) -> tuple[Group, Group] | None:
    main = [group for group in groups if not group.label.is_of_other_tries and not _is_declared_part(group)]
    if groups[0].file_is_run and len(whole_runs := [group for group in main if not _only_failed(group)]) > 1:
        return whole_runs[0], whole_runs[1]
    for group in (group for group in groups if group.label.is_of_other_tries and not _is_declared_part(group)):
        words = group.label.words
        if stranger := next((own for own in main if own.label.words[: len(words)] not in (words, [])), None):
            return stranger, group
    # A failure and a success of one question are two runs' unless a file is named as one of failures or retries.
    clash = first_clash([group.files for group in main], WITHOUT_DECLARATION, counts_failures=True)
    if clash:
        return main[clash[0]], main[clash[1]]
    clash = first_clash([group.files for group in groups], WITHOUT_DECLARATION) if len(main) < len(groups) else None
    return (groups[clash[0]], groups[clash[1]]) if clash else None


def _is_declared_part(group: Group) -> bool:
    first_row = group.first.first_row
    return bool(first_row and first_row.layout and first_row.layout.files_are_parts)


def _only_failed(group: Group) -> bool:
    starts_with_failure = group.first.first_row and group.first.first_row.basis == "error"
    return bool(starts_with_failure) and all(set(file.sample.rows.basis) == {"error"} for file in group.files)
