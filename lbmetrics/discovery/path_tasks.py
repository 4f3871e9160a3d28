"""Which task a file holds when its path names two, as `qasper/ft_hotpotqa.json` does, and its rows name none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lbmetrics.discovery.found_files import PREDICTIONS, FoundFile
from lbmetrics.discovery.path_labels import parts_without_task
from lbmetrics.reading.path_patterns import meaning_in


def with_tasks_settled(files: Sequence[FoundFile]) -> list[FoundFile]:
    """The order of the declared patterns decides, unless the other files speak for another of the tasks."""
    readings = {file: _readings(file) for file in files}
    if all(len(own) == 1 for own in readings.values()):
        return list(files)
    by_rest_of_path: dict[tuple[str, ...], list[FoundFile]] = {}
    clear_by_task: dict[str | None, FoundFile] = {}
    for own in readings.values():
        for reading in (reading for reading in own if reading.first_row and reading.dataset):
            by_rest_of_path.setdefault(parts_without_task(reading), []).append(reading)
            if len(own) == 1:
                clear_by_task.setdefault(reading.dataset, reading)

    def support(reading: FoundFile) -> tuple[bool, bool]:
        """A task's name stands where other names go with other questions, and it goes with the same questions."""
        siblings = by_rest_of_path.get(parts_without_task(reading), ())
        clear = clear_by_task.get(reading.dataset)
        return bool(clear and _has_same_gold(reading, clear)), any(not _has_same_gold(reading, own) for own in siblings)

    settled = []
    for file, own in readings.items():
        sound = [reading for reading in own if reading.first_row] if len(own) > 1 else []
        best = max(sound, key=support, default=None)
        settled.append(best if best and any(support(best)) else file)
    return settled


def _readings(file: FoundFile) -> list[FoundFile]:
    if file.kind != PREDICTIONS or file.options.task or (file.first_row and file.first_row.names_its_task):
        return [file]
    meaning = meaning_in(file.namespace, file.path)
    if not meaning.listed or not meaning.rivals:
        return [file]
    tasks = (meaning.listed.task.name, *meaning.rivals)
    return [replace(file, source=replace(file.source, task_in_path=task)) for task in tasks]


def _has_same_gold(file: FoundFile, other: FoundFile) -> bool:
    ours, theirs = (set(own.sample.rows.gold.tolist()) for own in (file, other))
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))
