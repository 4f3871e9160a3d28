"""Fails if a test was skipped in every environment, given pytest's JUnit files."""

import sys
from xml.etree import ElementTree

LEFT_TO_TRAINERS = {"tests.integrations.test_opencompass", "tests.integrations.test_trl_and_verl"}

ran, skipped = set(), set()
for path in sys.argv[1:]:
    for case in ElementTree.parse(path).iter("testcase"):
        module, name = case.get("classname"), case.get("name")
        test = f"{module}::{name}" if module else name  # a file that is skipped whole has only a name
        if case.find("skipped") is None:
            ran |= {module, test}
        else:
            skipped.add(test)

if missed := sorted(skipped - ran - LEFT_TO_TRAINERS):
    sys.exit("\n".join(["These tests ran nowhere. Add them to a job that has what they need:", *missed]))
print("Every test ran somewhere, but for those of .ci/trainers.")
