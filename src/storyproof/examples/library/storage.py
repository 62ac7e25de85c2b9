"""The library's database, and how it keeps passwords."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

from fastapi import Depends

TABLES = Path(__file__).with_name("tables.sql")


def connect() -> sqlite3.Connection:
    connection = sqlite3.connect(os.environ.get("LIBRARY_DATABASE", "library.db"), check_same_thread=False)
    connection.executescript(TABLES.read_text())
    return connection


def database() -> Iterator[sqlite3.Connection]:
    with closing(connect()) as connection, connection:
        yield connection


Database = Annotated[sqlite3.Connection, Depends(database, scope="function")]


def scrambled(username: str, password: str) -> bytes:
    return hashlib.scrypt(password.encode(), salt=username.encode(), n=1024, r=8, p=1)
