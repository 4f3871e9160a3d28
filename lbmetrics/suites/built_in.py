"""The list of the built-in benchmarks."""

from lbmetrics.suites.infinitebench import INFINITEBENCH
from lbmetrics.suites.minilongbench import MINILONGBENCH
from lbmetrics.suites.pro import PRO
from lbmetrics.suites.ruler import RULER
from lbmetrics.suites.v1 import V1
from lbmetrics.suites.v1e import V1E
from lbmetrics.suites.v2 import V2

LONGBENCH_FAMILY = (PRO, V1, V1E, V2, MINILONGBENCH)
"""Their bare task names, and their files, come before those of any other benchmark."""

OTHERS = (RULER, INFINITEBENCH)

HOST_OF_OWN_TASKS = PRO
"""The benchmark in whose way the tasks from `register_scorer` are read and averaged."""
