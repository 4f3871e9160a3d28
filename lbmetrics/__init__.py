from lbmetrics.registry import *
