"""The tables as they are today. A change here needs a migration, and raises the format version."""

from sqlalchemy import Column, ForeignKey, Index, Integer, MetaData, String, Table, Text

# The number of the last migration. It is written here so that an up-to-date store opens without Alembic.
FORMAT_VERSION = 1

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    # Clocks can be set back, so the order of runs is that of their numbers.
    Column("number", Integer, primary_key=True),
    Column("id", String(40), nullable=False, unique=True),
    Column("kind", String(40), nullable=False),
    # ISO 8601 text, because SQLite drops the time zone of a date.
    Column("created_at", String(40), nullable=False),
    Column("summary", Text, nullable=False),
    # JSON in ASCII, because PostgreSQL refuses NUL in text.
    Column("document", Text, nullable=False),
    Index("runs_by_kind", "kind", "number"),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("criterion", Text, primary_key=True),
    Column("run", Integer, ForeignKey("runs.number"), primary_key=True),
    Column("verdict", String(40), nullable=False),
)
