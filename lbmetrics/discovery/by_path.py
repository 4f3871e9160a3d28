"""Joining the files that declared patterns say are one run: its tasks, its lengths and its shards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from enum import Enum, auto

from lbmetrics.discovery.copies import lesser_form
from lbmetrics.discovery.found_files import FoundFile, LeftOut
from lbmetrics.discovery.groups import Group, joined
from lbmetrics.discovery.path_labels import Label, Marked, labels_of, marks_in
from lbmetrics.discovery.questions import FOR_SHARDS, first_clash, hold_same_questions, share_a_task


class _Evidence(Enum):
    WEAK = auto()
    DECLARED = auto()


def grouped_by_path(files: Sequence[FoundFile], left_out: LeftOut) -> list[Group]:
    """Files that turn out to be a second form of another are added to `left_out`."""
    alike: dict[Label, list[Group]] = {}
    for file, label in labels_of(files).items():
        alike.setdefault(label, []).append(Group(label, (file,)))
    groups = [group for own in alike.values() for group in _of_one_label(own, left_out)]
    while len(fewer := _with_marks_joined(groups, left_out)) < len(groups):
        groups = fewer
    return groups


def _of_one_label(groups: Sequence[Group], left_out: LeftOut) -> list[Group]:
    uses = Counter(group.form for group in groups)
    run, *others = sorted(groups, key=lambda group: -uses[group.form])
    apart = []
    for group in others:
        if whole := _with_part(run, group, left_out, takes_more_rows=False):
            run = whole
        else:
            apart.append(group)
    return [run, *apart]


def _with_part(run: Group, part: Group, left_out: LeftOut, *, takes_more_rows: bool) -> Group | None:
    """One run from both, with one form of each task. `None` if they hold a task in ways that do not fit together."""
    ours, lesser, has_more_rows = _by_task(run), {}, False
    for task, files in _by_task(part).items():
        if task not in ours:
            continue
        if not hold_same_questions(ours[task], files):
            has_more_rows = True
        elif found := lesser_form(ours[task], files):
            lesser.update(found)
        else:
            return None
    if has_more_rows and not takes_more_rows:
        return None
    left_out.update(lesser)
    whole = joined([run, part], run.label, warns=has_more_rows)
    return replace(whole, files=tuple(file for file in whole.files if file not in lesser))


def _by_task(group: Group) -> dict[Hashable, list[FoundFile]]:
    files: dict[Hashable, list[FoundFile]] = {}
    for file in group.files:
        files.setdefault((file.dataset, file.meaning.length), []).append(file)
    return files


def _with_marks_joined(groups: Sequence[Group], left_out: LeftOut) -> list[Group]:
    """Each group is joined once at most. The last marks go first, since in `1/rank0` the first may name the run."""
    families: dict[Hashable, dict[Group, Marked]] = {}
    for group in groups:
        for marked in marks_in(group.label, group.files):
            families.setdefault((marked.mark, marked.family), {})[group] = marked
    untouched, results = dict.fromkeys(groups), list[Group]()
    by_label = {group.label: group for group in reversed(groups)}
    for family in sorted(families.values(), key=lambda own: len(next(iter(own.values())).family[1])):
        parts, marked = list(family), next(iter(family.values()))
        if not all(part in untouched for part in parts):
            continue
        unmarked = by_label.get(marked.without_it)
        is_lone = len(parts) == 1
        if (is_lone and not unmarked) or not (evidence := _evidence(family)):
            continue
        if first_clash([part.files for part in parts], FOR_SHARDS):
            continue
        run = joined(parts, marked.without_it, warns=evidence is _Evidence.WEAK and not is_lone)
        if unmarked and (whole := _with_part(unmarked, run, left_out, takes_more_rows=True)):
            run, parts = whole, [*parts, unmarked]
            results = [result for result in results if result is not unmarked]
        elif is_lone:
            continue
        for part in parts:
            untouched.pop(part, None)
        results.append(run)
        by_label = {label: group for label, group in by_label.items() if group not in family} | {run.label: run}
    return [*untouched, *results]


def _evidence(family: dict[Group, Marked]) -> _Evidence | None:
    """Whether a mark's values look like those of one run's parts."""
    marked = next(iter(family.values()))
    mark, count = marked.mark, len(family)
    if not mark.first_numbers:
        return (_Evidence.WEAK if count > 1 else None) if mark.is_weak else _Evidence.DECLARED
    numbers = sorted(own.number or 0 for own in family.values())
    counts_up = numbers[0] in mark.first_numbers and numbers[-1] - numbers[0] == count - 1
    lacks_few = numbers[-1] <= count + 1 and (marked.is_in_name or marked.is_whole_folder or numbers[0] == 0)
    if count == 1:
        return _Evidence.DECLARED if marked.is_in_name and (lacks_few or mark.may_start_anywhere) else None
    if not (counts_up or (not mark.is_weak and (lacks_few or mark.may_start_anywhere))):
        return None
    splits_a_task = share_a_task([group.files for group in family])
    if counts_up and not mark.is_weak:
        return _Evidence.DECLARED if splits_a_task else _Evidence.WEAK
    return _Evidence.WEAK if splits_a_task else None
