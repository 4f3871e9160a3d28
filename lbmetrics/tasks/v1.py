"""LongBench v1's 21 datasets, which LongBench-E and MiniLongBench share."""

from __future__ import annotations

from lbmetrics.metrics.code import CodeSimilarity
from lbmetrics.metrics.mentions import Classification, Count, Retrieval
from lbmetrics.metrics.rouge import RougeL
from lbmetrics.metrics.token_f1 import TokenF1
from lbmetrics.tasks.task import Task

_EN, _ZH, _BOTH = ("English",), ("Chinese",), ("English", "Chinese")
_F1, _ROUGE_EN, _ROUGE_ZH = TokenF1(), RougeL(step_limit=991, chinese=False), RougeL(step_limit=990, chinese=True)

# Dataset, languages, metric, and the rows in v1, LongBench-E and MiniLongBench.
_TABLE = {
    "Single-document QA": (
        ("narrativeqa", _EN, _F1, (200, 0, 6)),
        ("qasper", _EN, _F1, (200, 224, 9)),
        ("multifieldqa_en", _EN, _F1, (150, 150, 7)),
        ("multifieldqa_zh", _ZH, TokenF1(chinese=True), (200, 0, 15)),
    ),
    "Multi-document QA": (
        ("hotpotqa", _EN, _F1, (200, 300, 13)),
        ("2wikimqa", _EN, _F1, (200, 300, 13)),
        ("musique", _EN, _F1, (200, 0, 7)),
        ("dureader", _ZH, _ROUGE_ZH, (200, 0, 6)),
    ),
    "Summarization": (
        ("gov_report", _EN, _ROUGE_EN, (200, 300, 12)),
        ("qmsum", _EN, _ROUGE_EN, (200, 0, 6)),
        ("multi_news", _EN, _ROUGE_EN, (200, 294, 11)),
        ("vcsum", _ZH, _ROUGE_ZH, (200, 0, 6)),
    ),
    "Few-shot": (
        ("trec", _EN, Classification(), (200, 300, 8)),
        ("triviaqa", _EN, _F1, (200, 300, 12)),
        ("samsum", _EN, _ROUGE_EN, (200, 300, 15)),
        ("lsht", _ZH, Classification(), (200, 0, 8)),
    ),
    "Synthetic": (
        ("passage_count", _EN, Count(), (200, 300, 4)),
        ("passage_retrieval_en", _EN, Retrieval("Paragraph "), (200, 300, 15)),
        ("passage_retrieval_zh", _ZH, Retrieval("段落"), (200, 0, 15)),
    ),
    "Code": (
        ("lcc", _BOTH, CodeSimilarity(), (500, 300, 26)),
        ("repobench-p", _BOTH, CodeSimilarity(), (500, 300, 23)),
    ),
}

CATEGORIES = tuple(_TABLE)
TASKS = tuple(
    Task(name, "v1", metric, category, name, languages=languages, first_line_only=category == "Few-shot")
    for category, datasets in _TABLE.items()
    for name, languages, metric, _ in datasets
)
ROWS = {
    benchmark: {name: rows[index] for datasets in _TABLE.values() for name, *_, rows in datasets if rows[index]}
    for index, benchmark in enumerate(("v1", "v1e", "mini"))
}
LENGTH_EDGES = (4000, 8000)
