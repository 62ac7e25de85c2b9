import secrets

import pytest

from tests.servers import address_of


@pytest.fixture
def postgresql_url():
    """An empty database on the real server."""
    import psycopg

    server, name = address_of("POSTGRESQL"), f"test_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{server.rpartition('/')[0]}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
