"""kpedge beside the best that its users could use instead. `python benchmarks/compare.py --help` says how to run it."""
