"""Write docs/report.png: the top of the page of a generated Pro run of full size. It needs playwright and Chromium.

Usage: python benchmarks/make_picture.py
"""

import json
import random
import shutil
import tempfile
from itertools import product
from pathlib import Path

from playwright.sync_api import sync_playwright

import lbmetrics as lb
from lbmetrics.suites.pro import DIFFICULTIES, LENGTHS

DOCS = Path(__file__).parents[1] / "docs"
QUESTIONS_A_LENGTH, REPEATS = 5, 3
WIDTH = 1240  # in pixels, so that the curves stand beside the heat map


def generated_run():
    """Each example stands for its task and language. The longer the context, the more often the answer is wrong."""
    chance = random.Random(0)
    for example in map(json.loads, (DOCS / "example.jsonl").read_text(encoding="utf-8").splitlines()):
        skill = random.Random(example["secondary_task"]).uniform(0.65, 1.05)
        for (step, length), number in product(enumerate(LENGTHS), range(QUESTIONS_A_LENGTH)):
            ease = skill - 0.07 * step + chance.gauss(0, 0.15)
            question = {"id": f"{example['id']}-{length}-{number}", "token_length": length}
            question["difficulty"] = chance.choice(DIFFICULTIES)
            right = "\n".join(["[Answer]", *example["answer"]])
            if example["secondary_task"].startswith("T4"):
                right = example["prediction"]
            for repeat in range(1, REPEATS + 1):
                reply = right if chance.random() < ease else "[Answer]\nunknown"
                yield {**example, **question, "bon_idx": repeat, "prediction": reply}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        run, html = Path(folder, "generated-run.jsonl"), Path(folder, "report.html")
        run.write_text("".join(json.dumps(row) + "\n" for row in generated_run()), encoding="utf-8")
        html.write_text(lb.evaluate(run).render("html"), encoding="utf-8")
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1600})
        page.goto(html.as_uri())
        heat_map = page.locator(".heat").bounding_box()
        bottom = heat_map["y"] + heat_map["height"] + 8
        page.screenshot(path=DOCS / "report.png", clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom})
