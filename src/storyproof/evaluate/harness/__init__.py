"""Modules that are sent to the sandbox as text. Each stands alone, on Python 3.9 and its standard library."""
