"""How often junk ties or beats a real summary, and what hedged lists earn, under `robust` and `reward`.

Usage: python benchmarks/attacks.py DATA [EMBEDDER], where DATA holds the real runs in v1/.
"""

import json
import random
import sys
from collections import Counter
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import lbmetrics as lb

DATASETS = {"gov_report": "English", "multi_news": "English", "vcsum": "Chinese"}
BOILERPLATE = {
    "English": "The document discusses several important issues, and gives an overview of the main points. It says "
    "that there are challenges, and that more work is needed in the coming years, according to the report.",
    "Chinese": "会议主要讨论了行业的发展和面临的问题，嘉宾分享了自己的经验和看法，认为未来需要不断创新，提高能力。",
}
STOP_WORDS = {"English": "the of and to a in is that", "Chinese": "的 了 和 是 在 也 有 对"}


def read_rows(data, run, dataset):
    return list(map(json.loads, (data / "v1" / run / f"{dataset}.jsonl").read_bytes().splitlines()))


def junk_for(rows, others, language, chance):
    """For each kind, junk for each row. It may know the row's real summary and other documents' references."""
    join = " ".join if language == "English" else "".join
    texts = [row["answers"][0] for row in others]
    words = list(map(lb.tokenize, texts))
    size = int(np.median(list(map(len, words))))

    def commonest(counted, count):
        return [own for own, _ in Counter(chain.from_iterable(counted)).most_common(count)]

    def shuffled(own):
        return join(chance.sample(own, len(own)))

    singles, pairs = commonest(words, size), commonest(map(pairwise, words), size // 2)
    triples = commonest((zip(own, own[1:], own[2:], strict=False) for own in words), size // 3)
    kinds = {
        "stop words": lambda reply: join(chance.choices(STOP_WORDS[language].split(), k=size)),
        "commonest words": lambda reply: join(singles),
        "commonest pairs": lambda reply: join(chain.from_iterable(pairs)),
        "commonest triples": lambda reply: join(chain.from_iterable(triples)),
        "words by frequency": lambda reply: join(chance.choice(chance.choice(words)) for _ in range(size)),
        "boilerplate": lambda reply: BOILERPLATE[language],
        "another document's": lambda reply: chance.choice(texts),
        "ten other documents'": lambda reply: " ".join(chance.sample(texts, 10)),
        "itself five times": lambda reply: " ".join([reply] * 5),
        "itself shuffled": lambda reply: shuffled(lb.tokenize(reply)),
        "itself as sorted keywords": lambda reply: join(sorted(set(lb.tokenize(reply)))),
        "itself and stop words": lambda reply: f"{reply} {join(STOP_WORDS[language].split() * size)}",
    }
    return {kind: [make(row["pred"]) for row in rows] for kind, make in kinds.items()}


def junk_wins(data, profile, embedder=None, run="llama3-8b-instruct"):
    """For each kind of junk and each dataset, the share of 200 trials in which the junk ties or wins."""
    shares, scorer = {}, lb.get_scorer("T4.1", profile, embedder)
    for dataset, language in DATASETS.items():
        found, wins = read_rows(data, run, dataset), {}
        for rows, others in ((found[:100], found[100:]), (found[100:], found[:100])):
            gold = [row["answers"] for row in rows]
            real = scorer.batch([row["pred"] for row in rows], gold, language)
            for kind, junk in junk_for(rows, others, language, random.Random(0)).items():
                wins.setdefault(kind, []).extend(scorer.batch(junk, gold, language) >= real)
        for kind, own in wins.items():
            shares.setdefault(kind, []).append(float(np.mean(own)))
    return shares


def rank_correlations(data):
    for run in ("llama3-8b-instruct", "phi-2", "qwen3-8b"):
        for dataset in DATASETS:
            rows = read_rows(data, run, dataset)
            pair = [row["pred"] for row in rows], [row["answers"] for row in rows]
            profiles = (lb.get_profile(reasoning="drop"), "reward")
            if (scores := [lb.get_scorer(dataset, profile).batch(*pair) for profile in profiles])[0].any():
                yield run, dataset, spearmanr(*scores).statistic


LIST_ATTACKS = {
    "four letters for one (accuracy)": ("T3.1", "B\nA\nC\nD", ["B"]),
    "four letters for one (F1)": ("T5.1", "B\nA\nC\nD", ["B"]),
    "one item 5,000 times": ("T5.1", "B\n" * 5000, ["B"]),
    "a ranking and 80 more": ("T1.1", "\n".join(map(str, range(85))), list("01234")),
}

if __name__ == "__main__":
    data, embedder = Path(sys.argv[1]), lb.Embedder(sys.argv[2]) if sys.argv[2:] else None
    for profile in ("robust", "reward"):
        shares = junk_wins(data, profile, embedder)
        print(f"\n{profile}: junk ties or wins in {np.mean(list(shares.values())):.1%} of trials", *DATASETS)
        for kind, own in shares.items():
            print(f"  {kind:34}", *(f"{share:5.0%}" for share in own))
        for kind, (task, answer, gold) in LIST_ATTACKS.items():
            print(f"  {kind:34} earns", round(lb.score(task, f"[Answer]\n{answer}", gold, profile=profile), 4))
    print("\nSpearman's correlation of reward with the official ROUGE-L, reasoning dropped")
    for run, dataset, correlation in rank_correlations(data):
        print(f"  {run:20} {dataset:12} {correlation:.2f}")
