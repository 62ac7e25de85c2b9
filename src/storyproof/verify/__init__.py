"""From tests and mutants to verdicts."""
