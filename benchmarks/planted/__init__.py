"""Measures test generators against code with planted bugs. `benchmarks/verdicts.py` is its command."""
