"""The tables as they are today. A change here needs a migration, and raises the format version."""

from sqlalchemy import (
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
)

# The number of the last migration. It is written here so that an up-to-date store opens without Alembic.
FORMAT_VERSION = 3

metadata = MetaData()


class _AnyText(TypeDecorator[str]):
    """People's text. PostgreSQL refuses NUL, and neither database takes half of a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


runs = Table(
    "runs",
    metadata,
    # Clocks can be set back, so the order of runs is that of their numbers.
    Column("number", Integer, primary_key=True),
    Column("id", String(40), nullable=False, unique=True),
    Column("kind", String(40), nullable=False),
    # ISO 8601 text, because SQLite drops the time zone of a date.
    Column("created_at", String(40), nullable=False),
    Column("summary", _AnyText, nullable=False),
    # JSON in ASCII, because PostgreSQL refuses NUL in text.
    Column("document", Text, nullable=False),
    Index("runs_by_kind", "kind", "number"),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("criterion", _AnyText, primary_key=True),
    Column("run", Integer, ForeignKey("runs.number"), primary_key=True),
    Column("verdict", String(40), nullable=False),
)

revisions = Table(
    "revisions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String(40), nullable=False),
    Column("parent", String(40)),
    Column("story", _AnyText, nullable=False),
    Column("kind", String(40), nullable=False),
    Column("framework", String(40), nullable=False),
    Column("created_at", String(40), nullable=False),
    Column("summary", _AnyText, nullable=False),
    Column("path", _AnyText, nullable=False),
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
