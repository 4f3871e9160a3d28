"""The benchmarks. Each has a declaration and a kind of scoresheet, and `catalogue.py` lists them."""
