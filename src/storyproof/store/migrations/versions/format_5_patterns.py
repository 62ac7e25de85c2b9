"""Patterns and experiences."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.create_table(
        "patterns",
        sa.Column("id", sa.String(40), primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("domain", sa.Text, nullable=False),
        sa.Column("example", sa.Text, nullable=False),
        sa.Column("scope", sa.String(40), nullable=False),
        sa.Column("origin", sa.String(40), nullable=False),
        sa.Column("story", sa.Text, nullable=False),
        sa.Column("learned_from", sa.Text, nullable=False),
        sa.Column("confidence", sa.Double, nullable=False),
        sa.Column("tier", sa.String(40), nullable=False),
        sa.Column("usage_count", sa.Integer, nullable=False),
        sa.Column("successful_uses", sa.Integer, nullable=False),
        sa.Column("failures_in_a_row", sa.Integer, nullable=False),
        sa.Column("success_rate", sa.Double, nullable=False),
        sa.Column("quality_score", sa.Double, nullable=False),
        sa.Column("created_at", sa.String(40), nullable=False),
        sa.Column("updated_at", sa.String(40), nullable=False),
        sa.Column("last_used_at", sa.String(40)),
        sa.Column("retired_at", sa.String(40)),
    )
    op.create_table(
        "pattern_uses",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("pattern_id", sa.String(40), sa.ForeignKey("patterns.id"), nullable=False),
        sa.Column("success", sa.Boolean, nullable=False),
        sa.Column("source", sa.String(40), nullable=False),
        sa.Column("feedback", sa.Text, nullable=False),
        sa.Column("experience_id", sa.String(40)),
        sa.Column("metrics", sa.Text, nullable=False),
        sa.Column("confidence", sa.Double, nullable=False),
        sa.Column("tier", sa.String(40), nullable=False),
        sa.Column("created_at", sa.String(40), nullable=False),
    )
    op.create_index("uses_by_pattern", "pattern_uses", ["pattern_id", "number"])
    op.create_table(
        "experiences",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String(40), nullable=False, unique=True),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("source", sa.String(40), nullable=False),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("domain", sa.Text, nullable=False),
        sa.Column("scope", sa.String(40), nullable=False),
        sa.Column("model_tier", sa.String(40), nullable=False),
        sa.Column("approach", sa.Text, nullable=False),
        sa.Column("success", sa.Boolean),
        sa.Column("outcome", sa.String(40), nullable=False),
        sa.Column("quality", sa.Double),
        sa.Column("duration", sa.Double, nullable=False),
        sa.Column("trajectory", sa.Text, nullable=False),
        sa.Column("patterns", sa.Text, nullable=False),
        sa.Column("applied", sa.Text, nullable=False),
        sa.Column("occurrences", sa.Integer, nullable=False),
        sa.Column("created_at", sa.String(40), nullable=False),
        sa.Column("waits_as", sa.String(64), unique=True),
        sa.Column("waits_until", sa.String(40)),
        sa.Column("merged_into", sa.String(40)),
    )
    op.create_index("experiences_by_outcome", "experiences", ["success", "number"])
    op.create_table(
        "insights",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String(40), nullable=False, unique=True),
        sa.Column("action", sa.String(40), nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("pattern", sa.Text, nullable=False),
    )
