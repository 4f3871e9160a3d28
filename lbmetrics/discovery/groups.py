"""Files that are taken to be one run, or a part of one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from lbmetrics.base.files import seen_from
from lbmetrics.base.notices import Notice, some
from lbmetrics.discovery.found_files import FoundFile
from lbmetrics.discovery.path_labels import Label, common_folder
from lbmetrics.reading.file_names import data_suffix


@dataclass(frozen=True, eq=False)
class Group:
    label: Label
    files: tuple[FoundFile, ...]
    notices: tuple[Notice, ...] = ()

    @property
    def first(self) -> FoundFile:
        return self.files[0]

    @property
    def file_is_run(self) -> bool:
        return not self.first.first_row or self.first.first_row.file_is_run

    @cached_property
    def is_plain(self) -> bool:
        """Whether its files are named after their tasks alone, so that their folder is the run's."""
        return bool(self.first.dataset) and not self.label.words

    @property
    def is_named(self) -> bool:
        """Whether the caller named each of its files."""
        return all(file.source.is_named for file in self.files)

    @property
    def mode(self) -> str:
        pattern = self.first.benchmark and self.first.benchmark.files.mode
        return found[0] if pattern and (found := re.match(pattern, self.label.name)) else ""

    @property
    def form(self) -> object:
        return frozenset(self.first.fields), data_suffix(self.first.path)


def joined(groups: Sequence[Group], label: Label, *, warns: bool) -> Group:
    notices = [notice for group in groups for notice in group.notices]
    if warns:
        paths = [group.first.path for group in groups]
        names = some(map(partial(seen_from, common_folder(paths)), paths), 12)
        text = f"Files with different names ({names}) were taken as one run, since no question is in two."
        notices.append(Notice("joined", f"{text} If they are not one run, give each by itself."))
    return Group(label, tuple(file for group in groups for file in group.files), tuple(notices))
