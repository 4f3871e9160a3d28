"""Test your own scorer against the official one. Needs hypothesis, which the `testing` extra installs."""

from lbmetrics.testing import strategies
from lbmetrics.testing.check import check_scorer
from lbmetrics.testing.conformance import Case, conformance_cases

__all__ = ["Case", "check_scorer", "conformance_cases", "strategies"]
