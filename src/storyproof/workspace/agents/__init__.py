"""Lets a coding agent be the model: it is briefed, and it submits."""
