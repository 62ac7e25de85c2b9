"""CPU time of the sandbox's operations, children included, beside a cold pytest run of the same small project.

Usage: python benchmarks/sandbox_cost.py [PYTHON]
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from storyproof.sandbox import Ending, Layout, Replacement, Session
from storyproof.settings.sandbox import SandboxSettings

CODE = "LIMIT = 50\n\n\ndef shipping(total):\n    return 0 if total >= LIMIT else 499\n"
TESTS = """
import pytest
from shop import shipping

@pytest.mark.parametrize("total", range(40, 60))
def test_shipping(total):
    assert shipping(total) == (0 if total >= 50 else 499)
"""
ROUNDS = 100


def cpu_ms(work: Callable[[], object]) -> float:
    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    before = used()
    work()
    return (used() - before) * 1000


def measure(python: Path, root: Path) -> None:
    code = root / "shop.py"
    code.write_text(CODE)
    (root / "test_shop.py").write_text(TESTS)

    def session_of(step: Callable[[Session], object], rounds: int, tests: Path | None = root) -> float:
        def work() -> None:
            with Session(python, Layout(root, (root,), (code,), tests), SandboxSettings(workers=1)) as session:
                for _ in range(rounds):
                    step(session)

        return cpu_ms(work)

    def each(step: Callable[[Session], object], tests: Path | None = root) -> float:
        return (session_of(step, ROUNDS + 1, tests) - session_of(step, 1, tests)) / ROUNDS

    def kill(old: str, new: str) -> Callable[[Session], None]:
        def step(session: Session) -> None:
            batch = session.run(
                ["test_shop.py::test_shipping[50]"], replacement=Replacement(code, CODE.replace(old, new))
            )
            assert batch.results[0].ending is Ending.ASSERTION, batch

        return step

    def cold() -> None:
        subprocess.run([python, "-m", "pytest", "-q"], cwd=root, capture_output=True, check=True)

    cold()  # fills the caches of bytecode
    figures = {
        "cold pytest run, 20 tests": cpu_ms(cold),
        "open a session and collect": session_of(Session.collect, 1),
        "run the 20 tests": each(lambda session: session.run([test.id for test in session.collect().tests])),
        "mutant in a function, one test": each(kill(">=", ">")),
        "mutant of a constant, one test": each(kill("= 50", "= 51")),
        "script": each(lambda session: session.run_script("result = 1"), None),
    }
    for name, milliseconds in figures.items():
        print(f"{name:<32}{milliseconds:8.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(sys.argv[1] if sys.argv[1:] else sys.executable), Path(folder))
