"""The one line that names all that decides a run's numbers, and nothing else."""

from __future__ import annotations

from urllib.parse import quote

from lbmetrics.profiles import PROFILES, differences, text_options
from lbmetrics.rows.table import Table
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.settings import LENGTH_EDGES, Settings

_PLAIN_IN_SIGNATURE = "\"#'()*,/:<=>?[\\]{}"


def signature_of(benchmark: Benchmark, settings: Settings, table: Table, skipped_rows: int) -> str:
    profile = settings.profile
    base = benchmark.profile(profile.name) if profile.name in PROFILES else PROFILES["official"]
    parts = {"benchmark": catalogue.CUSTOM if settings.own_tasks and not settings.declared else settings.benchmark}
    if settings.own_tasks:
        parts["own_tasks"] = ",".join(f"{name}={metric}" for name, metric in settings.own_tasks)
    if settings.declared:
        parts["mean"] = settings.declared.mean
    if settings.metric:
        parts["metric"] = settings.metric
    if settings.metric_function:
        parts["function"] = settings.metric_function
    if settings.metric_takes_answer:
        parts["metric_on"] = "answer"
    parts["profile"] = profile.name
    parts.update(entry for entry in differences(profile, base).items() if entry[0] not in settings.unknown_switches)
    if settings.rules > 1:
        parts["rules"] = str(settings.rules)
    # The user's own text is escaped, so that two texts never look alike on one line.
    parts.update((name, quote(text, safe=_PLAIN_IN_SIGNATURE)) for name, text in text_options(profile).items())
    parts.update(benchmark.signature_parts(settings))
    if benchmark.files.stores_verdicts:
        parts["from"] = "+".join(sorted(set(table.basis.values) - {"error"})).replace("reply", "response")
    if settings.length_edges != LENGTH_EDGES:
        parts["edges"] = ",".join(map(str, settings.length_edges))
    if settings.unescape_newlines:
        parts["newlines"] = "unescaped"
    if settings.where:
        parts["where"] = ",".join(settings.where)
    parts["rows"] = str(len(table))
    if skipped_rows:
        parts["skipped"] = str(skipped_rows)
    parts["lbmetrics"] = settings.version
    return "|".join(f"{name}:{' '.join(value.replace('|', '/').split())}" for name, value in parts.items())
