"""Evidence about models."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "verifications",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("reply", sa.String(64), nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("category", sa.Text, nullable=False),
        sa.Column("checker", sa.String(40), nullable=False),
        sa.Column("mark", sa.String(40), nullable=False),
        sa.Column("sample", sa.Integer),
        sa.Column("cause", sa.String(40), nullable=False),
        sa.Column("escalated", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.String(40), nullable=False),
    )
    op.create_index("verifications_by_reply", "verifications", ["reply"])
    op.create_index("verifications_by_model", "verifications", ["model", "checker", "category", "number"])
    op.create_table(
        "proficiency",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("category", sa.Text, primary_key=True),
        sa.Column("total", sa.Double, nullable=False),
        sa.Column("samples", sa.Integer, nullable=False),
        sa.Column("not_counted", sa.Text, nullable=False),
        sa.Column("folded_to", sa.Integer, nullable=False),
    )
    op.create_table(
        "authors",
        sa.Column("work", sa.String(64), primary_key=True),
        sa.Column("reply", sa.String(64), nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("category", sa.Text, nullable=False),
        sa.Column("escalated", sa.Boolean, nullable=False),
    )
    op.create_table(
        "sightings",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("trouble", sa.String(40), nullable=False),
        sa.Column("context", sa.BigInteger),
        sa.Column("parameters", sa.BigInteger),
    )
    op.create_table(
        "routings",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("category", sa.Text, nullable=False),
        sa.Column("step", sa.String(40), nullable=False),
        sa.Column("document", sa.Text, nullable=False),
    )
