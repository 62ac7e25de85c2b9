"""The SQLite file: its connections, transactions, format version and failures. No other module knows the dialect."""

import contextlib
import errno
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError

from storyproof.errors import MachineError
from storyproof.formats.atomic import write_failure
from storyproof.store.schema import FORMAT_VERSION

_PATIENCE_SECONDS = 60


class Database:
    """A database that many processes may use at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # With no isolation level the driver starts no transaction by itself, so ours can say which lock they need.
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None, "timeout": _PATIENCE_SECONDS},
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)

    def close(self) -> None:
        """Close every connection."""
        self._engine.dispose()

    def reading(self) -> contextlib.AbstractContextManager[Connection]:
        """Open a transaction that sees one state of the data and blocks nobody."""
        return self._transaction("BEGIN")

    def writing(self) -> contextlib.AbstractContextManager[Connection]:
        """Open a transaction that is the only writer from its first read. It commits unless the block raises."""
        return self._transaction("BEGIN IMMEDIATE")

    def prepare(self, fill: Callable[[Connection], None]) -> None:
        """Create or migrate the tables if need be. `fill` runs in the transaction that creates them."""
        with self.reading() as connection:
            if self._version(connection) == FORMAT_VERSION:
                return
        from filelock import FileLock, Timeout

        from storyproof.store.migrations import migrate

        # SQLite does not wait when two processes change the journal mode at once; it fails one of them.
        try:
            with FileLock(f"{self.path}.lock", timeout=_PATIENCE_SECONDS):
                with self._transaction("PRAGMA journal_mode=WAL"):
                    pass
                with self.writing() as connection:
                    is_new = self._version(connection) == 0
                    migrate(connection)
                    if is_new:
                        fill(connection)
        except Timeout as error:
            raise self._busy() from error
        except OSError as error:
            raise write_failure(self.path, error) from error

    def check(self) -> None:
        """Read the whole file, and raise if any part of it is damaged."""
        with self.reading() as connection:
            finding = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
        if finding != "ok":
            raise self.damaged(finding.splitlines()[-1])

    def damaged(self, symptom: str) -> MachineError:
        """Make the error for a database that cannot be trusted."""
        remedy = "move it aside, and the next command rebuilds it from the run folders"
        return MachineError("store_damaged", f"{self.path} is damaged ({symptom}); {remedy}")

    def _version(self, connection: Connection) -> int:
        if not inspect(connection).has_table("alembic_version"):
            return 0
        written = str(connection.scalar(text("SELECT version_num FROM alembic_version")))
        if not written.isdecimal():
            raise self.damaged("it has no format version")
        if int(written) > FORMAT_VERSION:
            raise MachineError(
                "store_too_new",
                f"{self.path} has format {written}, and this storyproof reads up to {FORMAT_VERSION}; "
                "upgrade storyproof, or set STORYPROOF_HOME to another folder",
            )
        return int(written)

    @contextlib.contextmanager
    def _transaction(self, opening: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except DBAPIError as error:
            raise self._translated(error.orig) from error

    def _translated(self, error: BaseException | None) -> MachineError:
        # The low byte is the kind of failure; the rest refines it.
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL:
                return write_failure(self.path, OSError(errno.ENOSPC, "full"))
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return self._busy()
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM | sqlite3.SQLITE_IOERR:
                remedy = "check its permissions and the free space, or set STORYPROOF_HOME to a folder on a local disk"
                return MachineError("store_unavailable", f"{self.path} cannot be used ({error}); {remedy}")
        return self.damaged(str(error))

    def _busy(self) -> MachineError:
        message = f"{self.path} stayed locked for {_PATIENCE_SECONDS} seconds; close the program that holds it"
        return MachineError("store_busy", message)


def _configure(connection: sqlite3.Connection, record: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")
