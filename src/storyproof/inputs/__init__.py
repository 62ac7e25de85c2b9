"""Makes inputs for Python calls from their signatures.

Rules, reference implementations and the search for an input that exposes a mutant all get theirs here.
"""
