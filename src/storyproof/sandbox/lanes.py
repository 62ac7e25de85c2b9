"""A lane runs one child at a time in a scratch folder of its own, and keeps the warm points that it has reached."""

import contextlib
import secrets
import shutil
import socket
import stat
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from storyproof.sandbox.executors import Launcher, Station
from storyproof.sandbox.jobs import Job
from storyproof.sandbox.worker.wire import Message
from storyproof.settings.sandbox import SandboxSettings


@dataclass(frozen=True)
class _WarmPoint:
    """A pytest session that waits as a station, the job that it is, and the station that forked it."""

    station: Station
    job: Job
    parent: Station

    def close(self) -> None:
        self.job.end()
        self.station.close()
        self.parent.close()


class Lane:
    """A warm point is named by the file before whose import it waits, or by None for the end of collection."""

    def __init__(
        self, scratch: Path, launcher: Callable[[Path], Launcher], settings: SandboxSettings, cancel: threading.Event
    ) -> None:
        self._scratch, self._launcher, self._settings, self._cancel = scratch, launcher, settings, cancel
        self._cold: Launcher | None = None
        self._warm: dict[str | None, _WarmPoint | None] = {}
        for name in ("home", "tmp", "cache"):
            (scratch / name).mkdir(parents=True)

    @contextlib.contextmanager
    def job(self, request: Message, station: Station | None = None) -> Iterator[Job]:
        """Run a request from a warm point's station, or from nothing."""
        launcher = station or self._cold or self._launcher(self._scratch)
        self._cold = self._cold if station else launcher
        tag = _tag()
        job = Job(launcher.launch({**request, "tag": tag}), tag, self._settings, self._cancel)
        try:
            if station is None:
                job.expect_start()
            yield job
        finally:
            if job.end().exceeded == "station":
                self.close()
            self._wipe()

    def warm_up(self, request: Message, follow: Callable[[Job], bool]) -> None:
        """Try to reach the request's warm point. `follow` reads the job's events, and says whether it waits there."""
        point = request["pause_before"]
        for other in [name for name in self._warm if name == point or (name and point)]:
            self._forget(other)  # each holds a whole interpreter's memory
        parent = self._launcher(self._scratch)
        if not isinstance(parent, Station):
            with self.job(request) as job:
                follow(job)
            return
        ours, theirs = socket.socketpair()
        tag = _tag()
        with theirs:
            child = parent.launch({**request, "tag": tag}, theirs)
        self._warm[point] = warm = _WarmPoint(Station(ours), Job(child, tag, self._settings, self._cancel), parent)
        waiting = False
        try:
            warm.job.expect_start()
            waiting = follow(warm.job)
        finally:
            if waiting:
                child.settle()
            else:
                warm.close()
                self._warm[point] = None
                self._wipe()

    def station(self, request: Message, follow: Callable[[Job], bool]) -> Station | None:
        """The station at the request's warm point, or None if forks from there would not be independent."""
        if request["pause_before"] not in self._warm:
            self.warm_up(request, follow)
        warm = self._warm.get(request["pause_before"])
        return warm.station if warm else None

    def _forget(self, point: str | None) -> None:
        warm = self._warm.pop(point)
        if warm:
            warm.close()

    def _wipe(self) -> None:
        """No job may see what another left, Hypothesis's failing examples included."""
        for name in ("home", "tmp", "cache/hypothesis/examples"):
            folder = self._scratch / name
            with contextlib.suppress(OSError):
                if not folder.is_symlink() and not any(folder.iterdir()):
                    continue
            remove(folder)
            with contextlib.suppress(OSError):
                folder.mkdir()

    def close(self) -> None:
        """End every process of this lane. It starts new ones if it is used again."""
        for point in list(self._warm):
            self._forget(point)
        if self._cold:
            self._cold.close()
            self._cold = None


def _tag() -> str:
    return f"\0{secrets.token_hex(8)}"


def remove(path: Path) -> None:
    """Delete a scratch tree, whatever modes the code gave its folders, and follow no link out of it."""
    with contextlib.suppress(OSError):
        if not stat.S_ISDIR(path.lstat().st_mode):
            path.unlink()
            return
        with contextlib.suppress(RecursionError):
            shutil.rmtree(path, ignore_errors=True)
            if path.exists():
                path.chmod(0o700)
                for entry in path.iterdir():
                    remove(entry)
                path.rmdir()
