"""The official scripts' function names, so that changing one import moves a repository to lbmetrics."""

__all__ = ["pro", "v1"]

from lbmetrics.compat import pro, v1
