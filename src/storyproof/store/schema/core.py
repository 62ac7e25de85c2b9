"""The tables of runs, revisions and the service."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, String, Table, Text

from storyproof.store.schema.base import AnyText, metadata

runs = Table(
    "runs",
    metadata,
    # Clocks can be set back, so the order of runs is that of their numbers.
    Column("number", Integer, primary_key=True),
    Column("id", String(40), nullable=False, unique=True),
    Column("kind", String(40), nullable=False),
    # ISO 8601 text, because SQLite drops the time zone of a date.
    Column("created_at", String(40), nullable=False),
    Column("summary", AnyText, nullable=False),
    # JSON in ASCII, because PostgreSQL refuses NUL in text.
    Column("document", Text, nullable=False),
    Index("runs_by_kind", "kind", "number"),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("criterion", AnyText, primary_key=True),
    Column("run", Integer, ForeignKey("runs.number"), primary_key=True),
    Column("verdict", String(40), nullable=False),
)

revisions = Table(
    "revisions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String(40), nullable=False),
    Column("parent", String(40)),
    Column("story", AnyText, nullable=False),
    Column("kind", String(40), nullable=False),
    Column("framework", String(40), nullable=False),
    Column("created_at", String(40), nullable=False),
    Column("summary", AnyText, nullable=False),
    Column("path", AnyText, nullable=False),
    Column("document", Text, nullable=False),
    Index("revisions_by_story", "story", "kind", "framework", "number"),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", String(40), primary_key=True),
    Column("digest", String(64), nullable=False, unique=True),
    Column("owner", Text, nullable=False),
    Column("providers", Text, nullable=False),
    Column("folders", Text, nullable=False),
    Column("created_at", String(40), nullable=False),
    Column("revoked_at", String(40)),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String(40), primary_key=True),
    Column("owner", Text, nullable=False),
    Column("kind", String(40), nullable=False),
    Column("state", String(40), nullable=False),
    Column("instance", String(40), nullable=False),
    Column("key_digest", String(64), unique=True),
    Column("request_digest", String(64)),
    Column("cancel_requested", Boolean, nullable=False),
    # Seconds since 1970, by the database's clock.
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("leased_until", Double, nullable=False),
    Column("error", Text),
    # Always empty for a planning job.
    Column("result", Text),
    Index("jobs_by_owner", "owner", "created_at"),
    Index("jobs_by_state", "state", "instance"),
    Index("jobs_by_end", "finished_at"),
)
