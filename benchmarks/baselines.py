"""What people run today: one call of `rouge`, jieba, pytrec_eval or fuzzywuzzy for each row.

`python benchmarks/baselines.py FOLDER` scores a v1 run as a whole process, and prints its result.json. Given a Pro
run's file, it prints the overall score, with T4 as ROUGE-L alone.
"""

import contextlib
import json
import logging
import re
import string
import sys
import warnings
from collections import Counter
from itertools import combinations
from pathlib import Path

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import jieba
    from fuzzywuzzy import fuzz
    from rouge import Rouge

jieba.setLogLevel(logging.ERROR)
ASCII_MARKS = set(string.punctuation)
CHINESE_MARKS = ASCII_MARKS | {chr(ord(mark) + 0xFEE0) for mark in string.punctuation if mark != "."}
CHINESE_MARKS |= set("｡。｟｠｢｣､、〃》「」『』【】〔〕〖〗〘〙〚〛〜〝〞〟〰〾〿–—‘’‛“”„‟…‧﹏")


def f1(common, predicted, gold):
    return common and 2 * (common / predicted) * (common / gold) / (common / predicted + common / gold)


def rouge_l(prediction, reference, classes=None):
    # As in the official scorers, the package also computes ROUGE-1 and ROUGE-2, which are a small part of its time.
    with contextlib.suppress(ValueError, RecursionError):
        return Rouge().get_scores([prediction], [reference], avg=True)["rouge-l"]["f"]
    return 0.0


def chinese_rouge_l(prediction, reference, classes):
    return rouge_l(" ".join(jieba.cut(prediction)), " ".join(jieba.cut(reference)))


def english_words(text):
    return re.sub(r"\b(a|an|the)\b", " ", "".join(c for c in text.lower() if c not in ASCII_MARKS)).split()


def chinese_words(text):
    words = ("".join(c for c in word.lower() if c not in CHINESE_MARKS and not c.isspace()) for word in jieba.cut(text))
    return list(filter(None, words))


def word_f1(words_of):
    def metric(prediction, reference, classes):
        ours, theirs = words_of(prediction), words_of(reference)
        return f1((Counter(ours) & Counter(theirs)).total(), len(ours), len(theirs))

    return metric


def number_share(prediction, reference, classes):
    numbers = re.findall(r"\d+", prediction)
    return numbers.count(re.search(r"\d+", reference)[0]) / len(numbers) if numbers else 0.0


def class_share(prediction, reference, classes):
    named = [name for name in classes if name in prediction]
    for name in named:
        if name != reference and name in reference:
            named.remove(name)
    return (reference in named) / max(len(named), 1)


def code_ratio(prediction, reference, classes):
    lines = (line for line in prediction.lstrip("\n").split("\n") if not re.search("`|#|//", line))
    return fuzz.ratio(next(lines, ""), reference) / 100


V1 = {
    **dict.fromkeys(("narrativeqa", "qasper", "multifieldqa_en", "hotpotqa"), word_f1(english_words)),
    **dict.fromkeys(("2wikimqa", "musique", "triviaqa"), word_f1(english_words)),
    "multifieldqa_zh": word_f1(chinese_words),
    **dict.fromkeys(("gov_report", "qmsum", "multi_news", "samsum"), rouge_l),
    **dict.fromkeys(("dureader", "vcsum"), chinese_rouge_l),
    **dict.fromkeys(("trec", "lsht"), class_share),
    **dict.fromkeys(("passage_count", "passage_retrieval_en", "passage_retrieval_zh"), number_share),
    **dict.fromkeys(("lcc", "repobench-p"), code_ratio),
}


def read_v1(folder, dataset):
    return [json.loads(line) for line in (Path(folder) / f"{dataset}.jsonl").read_bytes().splitlines()]


def score_v1(folder):
    result = {}
    for dataset, metric in V1.items():
        rows, total = read_v1(folder, dataset), 0.0
        for row in rows:
            cut = dataset in ("trec", "triviaqa", "samsum", "lsht")
            prediction = row["pred"].lstrip("\n").split("\n")[0] if cut else row["pred"]
            total += max(metric(prediction, answer, row["all_classes"]) for answer in row["answers"])
        result[dataset] = round(100 * total / len(rows), 2)
    return result


def pairwise(gold, lines):
    if len(gold) == 1 or len(lines) == 1:
        return 0.0
    at = {line: index for index, line in enumerate(lines)}
    return sum(a in at and b in at and at[a] < at[b] for a, b in combinations(gold, 2)) / (
        len(lines) * (len(lines) - 1) // 2
    )


def pro_loops():
    """For each list metric's task, a tight loop over replies and gold."""
    import pytrec_eval

    def ndcg(gold, lines):
        k = len(gold)
        evaluator = pytrec_eval.RelevanceEvaluator({"q": {g: k - i for i, g in enumerate(gold)}}, {f"ndcg_cut.{k}"})
        return evaluator.evaluate({"q": {p: len(lines) - i for i, p in enumerate(lines)}})["q"][f"ndcg_cut_{k}"]

    def loop(metric):
        def score_all(replies, answers):
            scores = []
            for reply, gold in zip(replies, answers, strict=True):
                area = reply.rpartition("[Answer]" if "[Answer]" in reply else "[答案]")[2]
                lines = [" ".join(line.lower().split()) for line in area.strip().split("\n")]
                scores.append(metric([" ".join(item.lower().split()) for item in gold], lines))
            return scores

        return score_all

    return {
        "T1.1": loop(ndcg),
        "T2.1": loop(pairwise),
        "T3.1": loop(lambda gold, lines: float(gold[0] == lines[0])),
        "T5.1": loop(lambda gold, lines: f1(len(set(gold) & set(lines)), len(set(lines)), len(set(gold)))),
        "T8.1": loop(lambda gold, lines: sum(item in lines for item in gold) / len(gold)),
    }


def score_pro(path):
    loops, scores = pro_loops(), []
    like = {
        "T1": "T1.1",
        "T2": "T2.1",
        "T6.3": "T2.1",
        "T3": "T3.1",
        "T11": "T3.1",
        "T6.1": "T8.1",
        "T8": "T8.1",
        "T10": "T8.1",
    }
    for row in map(json.loads, Path(path).read_bytes().splitlines()):
        task, reply = row["secondary_task"].split()[0], row["prediction"]
        if not reply or (task.startswith("T4") and not reply.strip()):
            scores.append(0.0)
        elif task.startswith("T4"):
            scores.append(pro_rouge_l(reply, row["answer"], row["language"] == "Chinese"))
        else:
            (score,) = loops[like.get(task) or like.get(task.split(".")[0], "T5.1")]([reply], [row["answer"]])
            scores.append(score if score <= 1 else 0.0)
    return sum(scores) / len(scores)


def pro_rouge_l(prediction, references, is_chinese):
    reply, *references = (" ".join(text.lower().split()) for text in (prediction, *references))
    if is_chinese:
        reply, *references = (" ".join(jieba.cut(text)) for text in (reply, *references))
    with contextlib.suppress(ValueError, RecursionError):
        return max(score["rouge-l"]["f"] for score in Rouge().get_scores([reply] * len(references), references))
    return 0.0


if __name__ == "__main__":
    print(json.dumps(score_v1(sys.argv[1]) if Path(sys.argv[1]).is_dir() else score_pro(sys.argv[1])))
