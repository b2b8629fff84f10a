"""The experiments that `python benchmarks/evaluate.py --help` lists."""
