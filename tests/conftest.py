import os

import pytest
from hypothesis import HealthCheck, settings

from lbmetrics.suites import catalogue

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("brief", settings.get_profile("seeded"), max_examples=24)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# Harnesses stay offline and quiet. Only the embedding tests download anything.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_DATASETS_OFFLINE="1", WANDB_MODE="disabled", DO_NOT_TRACK="1")

os.environ["COLUMNS"] = "120"  # tables fit the terminal, and the tests should not depend on which one that is


@pytest.fixture
def registry(monkeypatch):
    """What a test registers is forgotten after it."""
    monkeypatch.setattr(catalogue, "_registry", catalogue._Registry())
