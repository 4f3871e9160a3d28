"""The results that lie beside a run's predictions, which its authors may have quoted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from lbmetrics.auditing.checking import flags
from lbmetrics.auditing.claims import Claims
from lbmetrics.auditing.search import Search, Switches
from lbmetrics.auditing.their_numbers import readings
from lbmetrics.base.decoding import read_text
from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError
from lbmetrics.profiles import describe
from lbmetrics.runs.rescoring import Rescorer
from lbmetrics.runs.scored import ScoredRun


def own_result_files(runs: Mapping[str, ScoredRun]) -> dict[str, list[Path]]:
    """In a folder that several runs share, a file counts for those whose files it names."""
    files = {
        name: [Path(origin.file) for origin in run.table.origin.values if origin.file] for name, run in runs.items()
    }
    runs_in = Counter(folder for own in files.values() for folder in {path.parent for path in own})
    found = {}
    for name, own in files.items():
        summaries = (path.with_name(f"{path.name.partition('_inference')[0]}_summary.json") for path in own)
        beside = dict.fromkeys(path.with_name(result) for path in own for result in runs[name].benchmark.files.results)
        found[name] = [
            *filter(Path.is_file, dict.fromkeys(summaries)),
            *(path for path in filter(Path.is_file, beside) if runs_in[path.parent] == 1 or _names_any(path, own)),
        ]
    return found


def _names_any(result: Path, files: list[Path]) -> bool:
    try:
        text = read_text(result)
    except InputError:
        return False
    return any(f'"{file.name}"' in text or f"\n{file.stem}\t" in text for file in files)


def disagreements(runs: Mapping[str, ScoredRun]) -> Iterator[Notice]:
    explanations: list[Switches] = []  # a sweep's runs were mostly scored alike, so these are tried first
    for name, paths in own_result_files(runs).items():
        rescorer = Rescorer(runs[name])
        for path in paths:
            try:
                if text := _disagreement(rescorer, readings(runs[name], name, path), explanations):
                    yield Notice("own_result", f"{name}: its own {path} disagrees with this table{text}")
            except InputError:
                continue  # a file of that name which holds something else


def _disagreement(rescorer: Rescorer, found: list[Claims], explanations: list[Switches]) -> str:
    searches = [Search(rescorer, claims) for claims in found]
    if any(search.fits() for search in searches):
        return ""
    for search in searches:
        if switches := search.smallest(explanations):
            explanations += [] if switches in explanations else [switches]
            return f"{_misses(search)}. It was made with {describe(switches)}; {flags(switches)} reproduces it."
    return f"{_misses(searches[0])}, and no switch explains that. It may be of other predictions."


def _misses(search: Search) -> str:
    return f" on {some((f'{miss.name} ({miss.theirs:g}, not {miss.ours or 0:g})' for miss in search.misses({})), 3)}"
