"""All that decides a report's numbers besides its rows, and the signature that names it."""

from __future__ import annotations

from dataclasses import dataclass

from lbmetrics.profiles import PROFILES, Profile, differences, profile_for
from lbmetrics.reports.table import Table
from lbmetrics.tasks import pro, v1
from lbmetrics.text.jieba_model import JIEBA_VERSION
from lbmetrics.version import __version__

BENCHMARKS = {
    "pro": "LongBench Pro",
    "v1": "LongBench v1",
    "v1e": "LongBench-E",
    "v2": "LongBench v2",
    "mini": "MiniLongBench",
}
_ROUGE_VERSIONS = {"rouge": "rouge-1.0.1", "rouge-chinese": "rouge-chinese-1.0.3", "rouge-score": "rouge-score"}


@dataclass(frozen=True)
class Settings:
    benchmark: str
    profile: Profile
    embedder: str | None = None
    where: tuple[str, ...] = ()
    length_edges: tuple[int, ...] = v1.LENGTH_EDGES
    unescape_newlines: bool = False
    version: str = __version__

    @property
    def family(self) -> str:
        return "v1" if self.benchmark in v1.ROWS else self.benchmark


def is_rouge_only(settings: Settings, table: Table) -> bool:
    """Whether T4 rows were scored without their semantic half."""
    return settings.embedder is None and not set(pro.SUMMARY_TASKS).isdisjoint(table.task)


def signature(settings: Settings, table: Table, skipped: int) -> str:
    profile = settings.profile
    base = profile_for(settings.benchmark, profile.name, {}) if profile.name in PROFILES else PROFILES["official"]
    parts = {"benchmark": settings.benchmark, "profile": profile.name, **differences(profile, base)}
    if settings.family == "v1":
        parts["code_similarity"] = profile.code_similarity
    if settings.family == "v2":
        parts["from"] = "+".join(sorted(set(table.basis) - {"error"})).replace("reply", "response")
    else:
        parts.update(rouge=_ROUGE_VERSIONS[profile.rouge], tokenizer=f"jieba-{JIEBA_VERSION}")
    if settings.family == "pro":
        parts["embedder"] = settings.embedder or "none(T4=rouge-only)"
    if settings.length_edges != v1.LENGTH_EDGES:
        parts["edges"] = ",".join(map(str, settings.length_edges))
    if settings.unescape_newlines:
        parts["newlines"] = "unescaped"
    if settings.where:
        parts["where"] = ",".join(settings.where)
    parts["rows"] = str(len(table))
    if skipped:
        parts["skipped"] = str(skipped)
    parts["lbmetrics"] = settings.version
    return "|".join(f"{name}:{' '.join(value.replace('|', '/').split())}" for name, value in parts.items())
