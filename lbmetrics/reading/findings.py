"""What reading a run has found beside its rows. The findings of its parts add up to those of the whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from lbmetrics.base.notices import Notice, counted
from lbmetrics.errors import InputError
from lbmetrics.reading.where import Selection
from lbmetrics.reading.wrong_field import WrongField


class Findings:
    def __init__(self, conditions: Sequence[str] = ()) -> None:
        self.rows_read = self.bytes_read = 0
        self.skipped: list[InputError] = []
        self.selection = Selection(conditions)
        self.wrong_field = WrongField()
        self.file_notices: dict[Notice, None] = {}
        self.row_notices: Counter[Notice] = Counter()
        """Each has a place in its message for the number of its rows."""
        self.may_be_letters = True
        """Whether every reply so far is a bare letter, in a field that may hold letters which were extracted."""
        self.has_rollouts = self.has_unescaped = False
        self.has_stored_summaries = self.has_read_csv = self.has_used_rows_field = self.has_mapped_task = False

    def absorb(self, later: Findings) -> None:
        self.rows_read += later.rows_read
        self.bytes_read += later.bytes_read
        self.skipped += later.skipped
        self.selection.absorb(later.selection)
        self.wrong_field.absorb(later.wrong_field)
        self.file_notices |= later.file_notices
        self.row_notices += later.row_notices
        self.has_rollouts |= later.has_rollouts
        self.has_stored_summaries |= later.has_stored_summaries
        self.may_be_letters &= later.may_be_letters
        self.has_unescaped |= later.has_unescaped
        self.has_read_csv |= later.has_read_csv
        self.has_used_rows_field |= later.has_used_rows_field
        self.has_mapped_task |= later.has_mapped_task

    def notices(self) -> list[Notice]:
        """Call it once all is read."""
        of_rows = (
            Notice(notice.code, notice.message.format(rows=counted(count, "row")))
            for notice, count in self.row_notices.items()
        )
        of_selection = self.selection.notices() if self.rows_read else ()
        return [*self.file_notices, *of_rows, *self.wrong_field.notices(), *of_selection]
