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
    # A failure and a success of one question are two tries of one run only in files that are named alike.
    own_names = [group for group in groups if group.label.words and not _is_declared_part(group)]
    are_named_alike = len({group.label.words[0] for group in own_names}) < 2
    if groups[0].file_is_run:
        whole_runs = _without_supplements(groups) if are_named_alike else own_names
        if len(whole_runs) > 1:
            rivals = (
                own for own in whole_runs[1:] if are_named_alike or own.label.words[0] != own_names[0].label.words[0]
            )
            return whole_runs[0], next(rivals)
    by_writer = {group.writer: group for group in groups if not _starts_with_failure(group)}
    if len(by_writer) > 1:
        first, second, *_ = by_writer.values()
        return first, second
    clash = first_clash([group.files for group in groups], WITHOUT_DECLARATION, counts_failures=not are_named_alike)
    return (groups[clash[0]], groups[clash[1]]) if clash else None


def _is_declared_part(group: Group) -> bool:
    first_row = group.first.first_row
    return bool(first_row and first_row.layout and first_row.layout.files_are_parts)


def _starts_with_failure(group: Group) -> bool:
    return bool(group.first.first_row and group.first.first_row.basis == "error")


def _only_failed(group: Group) -> bool:
    return _starts_with_failure(group) and all(set(file.sample.rows.basis) == {"error"} for file in group.files)


def _without_supplements(groups: Sequence[Group]) -> list[Group]:
    """Without the files that hold only failures, or only second tries at the others' failures."""
    sizes = {group: sum(file.source.size for file in group.files) for group in groups}
    answered = [group for group in groups if not _only_failed(group)]
    # Only a small file can be one of second tries, which spares reading the others.
    small = [group for group in answered if 2 * sizes[group] <= max(sizes.values())]
    tables = {group: [file.sample.rows for file in group.files] for group in groups} if small else {}

    def is_of_second_tries(group: Group) -> bool:
        others = (table for other, own in tables.items() if other is not group for table in own)
        failed = {key for table in others for key, basis in zip(table.id, table.basis, strict=True) if basis == "error"}
        return all(failed.issuperset(table.id) and not table.id.missing for table in tables[group])

    return [group for group in answered if group not in small or not is_of_second_tries(group)]
