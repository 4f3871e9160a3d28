"""The benchmarks. Each is one declaration in one file, and `catalogue.py` lists them."""
