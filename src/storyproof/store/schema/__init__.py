"""The tables as they are today. A change here needs a migration, and raises the format version."""

from storyproof.store.schema import evidence, patterns
from storyproof.store.schema.base import metadata
from storyproof.store.schema.core import jobs, revisions, runs, tokens, verdicts

__all__ = ["FORMAT_VERSION", "evidence", "jobs", "metadata", "patterns", "revisions", "runs", "tokens", "verdicts"]

# The number of the last migration. It is written here so that an up-to-date store opens without Alembic.
FORMAT_VERSION = 5
