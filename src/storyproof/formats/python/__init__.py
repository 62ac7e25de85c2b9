"""Reads the user's Python code as text. Nothing here imports or runs it."""

from storyproof.formats.python.codebase import CodeBase, SourceFile, find_code
from storyproof.formats.python.outline import read_outline
from storyproof.formats.python.syntax import read_source

__all__ = ["CodeBase", "SourceFile", "find_code", "read_outline", "read_source"]
