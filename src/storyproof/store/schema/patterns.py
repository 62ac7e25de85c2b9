"""The tables of patterns and experiences."""
