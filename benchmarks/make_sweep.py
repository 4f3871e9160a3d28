"""Write the small generated sweep in docs/sweep: two made-up methods at three budgets, and the full cache.

Usage: python benchmarks/make_sweep.py
"""

import json
import random
from pathlib import Path

PLACES = [
    "amber quay",
    "north tower",
    "salt market",
    "old ferry",
    "glass bridge",
    "mill yard",
    "west gate",
    "long pier",
]
SKILLS = {
    "full": 0.86,
    "keep_128": 0.62,
    "keep_512": 0.76,
    "keep_2048": 0.84,
    "drop_128": 0.3,
    "drop_512": 0.52,
    "drop_2048": 0.74,
}
DATASETS = {"qasper": 0.7, "hotpotqa": 0.9, "musique": 0.6, "triviaqa": 1.1}

if __name__ == "__main__":
    for run, skill in SKILLS.items():
        folder = Path(__file__).parents[1] / "docs" / "sweep" / run
        folder.mkdir(parents=True, exist_ok=True)
        for dataset, ease in DATASETS.items():
            questions, luck, lines = random.Random(dataset), random.Random(f"{run} {dataset}"), []
            for _ in range(30):
                gold, other = questions.sample(PLACES, 2)
                reply = gold if questions.random() + luck.gauss(0, 0.08) < skill * ease else other
                if run == "drop_128" and luck.random() < 0.5:
                    reply += "</s>"
                lines.append(json.dumps({"pred": reply, "answers": [gold], "length": questions.randrange(2000, 12000)}))
            (folder / f"{dataset}.jsonl").write_text("\n".join(lines) + "\n")
