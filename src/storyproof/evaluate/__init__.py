"""Has models solve coding tasks, judges their code in the sandbox, scores it, and compares runs."""
