"""The tables of evidence about models."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, String, Table, Text

from storyproof.store.schema.base import AnyText, metadata

# Rows are only ever added. A missing category is the empty text.
verifications = Table(
    "verifications",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("reply", String(64), nullable=False),
    Column("model", AnyText, nullable=False),
    Column("category", AnyText, nullable=False),
    Column("checker", String(40), nullable=False),
    Column("mark", String(40), nullable=False),
    Column("sample", Integer),
    Column("cause", String(40), nullable=False),
    Column("escalated", Boolean, nullable=False),
    Column("created_at", String(40), nullable=False),
    Index("verifications_by_reply", "reply"),
    Index("verifications_by_model", "model", "checker", "category", "number"),
)

proficiency = Table(
    "proficiency",
    metadata,
    Column("model", AnyText, primary_key=True),
    Column("category", AnyText, primary_key=True),
    Column("total", Double, nullable=False),
    Column("samples", Integer, nullable=False),
    Column("not_counted", Text, nullable=False),
    # The highest of these is the last verification that has been folded.
    Column("folded_to", Integer, nullable=False),
)

authors = Table(
    "authors",
    metadata,
    Column("work", String(64), primary_key=True),
    Column("reply", String(64), nullable=False),
    Column("model", AnyText, nullable=False),
    Column("category", AnyText, nullable=False),
    Column("escalated", Boolean, nullable=False),
)

sightings = Table(
    "sightings",
    metadata,
    Column("model", AnyText, primary_key=True),
    Column("at", Double, nullable=False),
    Column("trouble", String(40), nullable=False),
    Column("context", BigInteger),
    Column("parameters", BigInteger),
)

routings = Table(
    "routings",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("category", AnyText, nullable=False),
    Column("step", String(40), nullable=False),
    Column("document", Text, nullable=False),
)
