"""Brings a database up to today's format. Each file in `versions/` is one step, numbered by the format it makes."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection


def migrate(connection: Connection) -> None:
    """Apply the missing steps inside the caller's transaction, so that all of them happen or none does."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")
