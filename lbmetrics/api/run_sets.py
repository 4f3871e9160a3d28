"""From what a caller gives to `table` or `compare` to the runs that they set side by side."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from lbmetrics.api.loading import Source, sources_of
from lbmetrics.base.notices import some
from lbmetrics.discovery.finding import FoundRun
from lbmetrics.discovery.run_names import distinct, shown_names
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.results.report import Report
from lbmetrics.runs.options import Options
from lbmetrics.runs.storage.published import PublishedSummary

_Source = TypeVar("_Source", bound=Source | PublishedSummary)


def named_sources(
    given: object, options: Options, find: Callable[[Sequence[str]], list[FoundRun]], *, summaries: bool
) -> list[Source]:
    """Each under the name that it is to be shown by. `find` gives the runs under some paths."""
    sources: list[Source] = []
    if isinstance(given, Mapping) and given:
        for name, entry in given.items():
            found = sources_of(entry, options, summaries=summaries)
            sources += [replace(run, name=str(name) if len(found) == 1 else f"{name}/{run.name}") for run in found]
        return sources
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not listed or not all(isinstance(entry, str | os.PathLike | Report) for entry in listed):
        raise InputError(f"Cannot find runs in {brief(given)}. Give paths or reports, or a dict of runs by name.")
    paths = [os.fspath(entry) for entry in listed if isinstance(entry, str | os.PathLike)]
    found = find(paths) if paths else []
    reports = [entry._run for entry in listed if isinstance(entry, Report)]
    names = list(distinct([run.name or "run" for run in (*found, *reports)]))[len(found) :]
    ready = [replace(run, name=name) for run, name in zip(reports, names, strict=True)]
    # The paths are searched together, so their runs stand where the first of them does.
    leading = len(list(takewhile(lambda entry: isinstance(entry, Report), listed)))
    return [*ready[:leading], *found, *ready[leading:]]


class Exclusion:
    """Leaves out the runs that some globs fit. A file of several reports shows its runs only once it is opened."""

    def __init__(self, globs: str | Sequence[str] | None) -> None:
        self._globs = [str(glob) for glob in ([globs] if isinstance(globs, str | os.PathLike) else globs or ())]
        self._used: set[str] = set()
        self._names: dict[str, None] = {}

    def kept(self, sources: Sequence[_Source]) -> list[_Source]:
        kept, protected = [], list[Path]()
        self._names |= dict.fromkeys(source.name for source in sources)
        short_names = shown_names(list(self._names))
        for source in sources:
            if fitting := {glob for glob in self._globs if _fits(glob, source, short_names[source.name])}:
                self._used |= fitting
                protected += source.protected
            else:
                kept.append(source)
        if kept and protected:  # a run that is left out is still an input, which no output may replace
            kept[0] = replace(kept[0], protected=(*kept[0].protected, *dict.fromkeys(protected)))
        return kept

    def check(self, *, has_runs: bool) -> None:
        """Call it once all the runs have been through `kept`."""
        for glob in (glob for glob in self._globs if glob not in self._used):
            hint = f"{suggest(glob, self._names)} The runs are {some(self._names, 12)}."
            raise InputError(f"There is no run {brief(glob)} to exclude.{hint}")
        if self._used and not has_runs:
            raise InputError(f"Every run is excluded: {some(self._names, 12)}. Exclude fewer.")


def _fits(glob: str, source: Source | PublishedSummary, short_name: str) -> bool:
    """It may fit a run's name, its short form or some of its parts between slashes, or the path of its folder."""
    parts = source.name.split("/")
    spans = [short_name, *("/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end))]
    if any(span == glob.rstrip("/") or fnmatchcase(span, glob.rstrip("/")) for span in spans):
        return True
    paths = [file.path for file in source.files if file.source.path] if isinstance(source, FoundRun) else []
    is_a_path = os.path.dirname(glob.rstrip("/"))
    return bool(is_a_path and paths) and all(_is_under(path, glob) for path in paths)


def _is_under(path: Path, glob: str) -> bool:
    absolute = Path(os.path.abspath(path))
    return any(fnmatchcase(str(place), os.path.abspath(glob)) for place in (absolute, *absolute.parents))
