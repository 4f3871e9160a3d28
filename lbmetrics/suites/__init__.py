"""The benchmarks. Each is one declaration in one file, and `built_in.py` lists them."""
