"""The tables of patterns and experiences. Times are ISO 8601 text in UTC, and lists are JSON in ASCII."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, String, Table, Text

from storyproof.store.schema.base import AnyText, metadata

patterns = Table(
    "patterns",
    metadata,
    Column("id", String(40), primary_key=True),
    Column("name", AnyText, nullable=False),
    Column("text", AnyText, nullable=False),
    Column("type", AnyText, nullable=False),
    Column("domain", AnyText, nullable=False),
    Column("example", AnyText, nullable=False),
    Column("scope", String(40), nullable=False),
    Column("origin", String(40), nullable=False),
    Column("story", AnyText, nullable=False),
    Column("learned_from", Text, nullable=False),
    Column("confidence", Double, nullable=False),
    Column("tier", String(40), nullable=False),
    Column("usage_count", Integer, nullable=False),
    Column("successful_uses", Integer, nullable=False),
    Column("failures_in_a_row", Integer, nullable=False),
    Column("success_rate", Double, nullable=False),
    Column("quality_score", Double, nullable=False),
    Column("created_at", String(40), nullable=False),
    Column("updated_at", String(40), nullable=False),
    Column("last_used_at", String(40)),
    Column("retired_at", String(40)),
)

pattern_uses = Table(
    "pattern_uses",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("pattern_id", String(40), ForeignKey("patterns.id"), nullable=False),
    Column("success", Boolean, nullable=False),
    Column("source", String(40), nullable=False),
    Column("feedback", AnyText, nullable=False),
    Column("experience_id", String(40)),
    Column("metrics", Text, nullable=False),
    Column("confidence", Double, nullable=False),
    Column("tier", String(40), nullable=False),
    Column("created_at", String(40), nullable=False),
    Index("uses_by_pattern", "pattern_id", "number"),
)

experiences = Table(
    "experiences",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String(40), nullable=False, unique=True),
    Column("task", AnyText, nullable=False),
    Column("source", String(40), nullable=False),
    Column("agent", AnyText, nullable=False),
    Column("domain", AnyText, nullable=False),
    Column("scope", String(40), nullable=False),
    Column("model_tier", String(40), nullable=False),
    Column("approach", AnyText, nullable=False),
    Column("success", Boolean),
    Column("outcome", String(40), nullable=False),
    Column("quality", Double),
    Column("duration", Double, nullable=False),
    Column("trajectory", Text, nullable=False),
    Column("patterns", Text, nullable=False),
    Column("applied", Text, nullable=False),
    Column("occurrences", Integer, nullable=False),
    Column("created_at", String(40), nullable=False),
    # While it waits for its outcome: the digest of the name under which that will be told, and until when.
    Column("waits_as", String(64), unique=True),
    Column("waits_until", String(40)),
    Column("merged_into", String(40)),
    Index("experiences_by_outcome", "success", "number"),
)

insights = Table(
    "insights",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String(40), nullable=False, unique=True),
    Column("action", String(40), nullable=False),
    Column("summary", AnyText, nullable=False),
    Column("state", String(40), nullable=False),
    Column("pattern", Text, nullable=False),
)
