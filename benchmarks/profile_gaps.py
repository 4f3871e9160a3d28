"""How far apart the profiles put the same predictions, as Markdown tables.

Usage: python benchmarks/profile_gaps.py DATA, where DATA holds the v1 runs.
"""

import sys
from pathlib import Path

import lbmetrics as lb
from lbmetrics.profiles import PROFILES

RUNS = ("llama3-8b-instruct", "qwen3-8b", "phi-2")
DATASETS = ("triviaqa", "trec", "gov_report", "vcsum", "lcc")

if __name__ == "__main__":
    print("| Run | Dataset |", " | ".join(PROFILES), "|\n|---|---|" + "--:|" * len(PROFILES))
    for run in RUNS:
        reports = [lb.evaluate(Path(sys.argv[1]) / "v1" / run, profile) for profile in PROFILES]
        print(f"| {run} | overall |", " | ".join(f"{100 * report.overall:.2f}" for report in reports), "|")
        for dataset in DATASETS:
            print(f"| | {dataset} |", " | ".join(f"{report.official()[dataset]:.2f}" for report in reports), "|")
