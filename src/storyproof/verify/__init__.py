"""Verdicts for marked tests: repeats, then mutants, then a search for inputs that expose the survivors."""
