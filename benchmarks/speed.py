"""CPU time of whole commands, children included, each beside its peer. Nothing is cached but bytecode.

`mutants` and `statuses` install the peers, and fetch two source distributions from PyPI, into a scratch folder.
`statuses` applies mutants to the files one at a time, runs pytest, and compares. The Flask and the Django application
are copied from `--checkouts`, the folder of real projects, and get the tests in `real/sound`. `service` verifies the
first.
"""

import argparse
import compileall
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from real.projects import Checkout, load_projects

import storyproof

STORYPROOF = Path(sys.executable).with_name("storyproof")
STORIES = Path(__file__).parent / "stories" / "development"
SOUND_TESTS = Path(__file__).parent / "real" / "sound"
PEERS = ("mutmut==3.10.0", "pytest==9.2.0", "irradiate==0.4.3", "hypothesis", "anyio", "pytest-cov")
NO_MUTANT, NO_TESTS = "no-such-mutant", 33  # a name, and an exit status, of mutmut's
# semver's own asks for pytest-cov, and mutmut stops at the tests that are left out here.
CONFIGURATION = """[pytest]
pythonpath = src tests
addopts = --import-mode=importlib --ignore=tests/test_pysemver-cli.py
"""
# pytest-django would otherwise find manage.py, and import the code beside it in place of mutmut's copy.
DJANGO_CONFIGURATION = """[pytest]
DJANGO_SETTINGS_MODULE = config.settings
django_find_project = false
pythonpath = .
"""


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    code: str
    tests: str
    configuration: str = ""  # a file to replace
    cap: int | None = None
    target: int = 5
    also: str = ""  # what mutmut has to copy besides

    @property
    def is_application(self) -> bool:
        return not self.version


PACKAGES = (
    Package("inflection", "0.6.1", "inflection", "test_inflection.py", target=10),
    Package("semver", "3.2.2", "src", "tests", configuration=".pytest.ini", cap=150),
    Package("kiro-hackaton", "", "app", "tests", cap=200, also="config.py"),
    Package(
        "test_backend",
        "",
        "authentication",
        "tests",
        cap=40,
        also="config\n core\n authorization\n resources\n pytest.ini",
    ),
)


def timed(*command: object, cwd: Path | None = None, statuses: tuple[int, ...] = (0,)) -> tuple[float, str]:
    """The CPU seconds of a command, and what it printed."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode not in statuses:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout


def checkout_of(package: Package, scratch: Path) -> Checkout:
    (project,) = [project for project in load_projects() if project.name == package.name]
    return Checkout(project, (scratch / "checkouts").resolve())


def peer_python(scratch: Path, package: Package) -> Path:
    """An environment with mutmut, pytest and common plugins, or an application's packages. Both tools use it."""
    folder = scratch / (f"peer-{package.name}" if package.is_application else "peer")
    python = folder / "bin" / "python"
    if not python.exists():
        base = checkout_of(package, scratch).python if package.is_application else Path(sys.executable)
        timed(base, "-m", "venv", folder)
        timed(python, "-m", "pip", "install", *(PEERS[:2] if package.is_application else PEERS))
        if package.is_application:
            (packages,), (ours,) = (place.glob("lib/*/site-packages") for place in (base.parents[1], folder))
            (ours / "application.pth").write_text(str(packages))
    return python


@contextmanager
def unpacked(package: Package, scratch: Path) -> Iterator[Path]:
    if package.is_application:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder, "project")
            checkout_of(package, scratch).copy_to(root)
            (root / "tests").mkdir(exist_ok=True)
            shutil.copy(SOUND_TESTS / f"{package.name}.py", root / "tests" / "test_sound.py")
            if (root / "pytest.ini").exists():  # its options ask for coverage, which neither tool wants
                (root / "pytest.ini").write_text(DJANGO_CONFIGURATION)
            (root / "conftest.py").touch()  # so that plain `pytest` finds the application
            yield root
        return
    archive = scratch / f"{package.name}-{package.version}.tar.gz"
    if not archive.exists():
        wanted = f"{package.name}=={package.version}"
        timed(sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", package.name, "-d", scratch, wanted)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(archive) as source:
        source.extractall(folder, filter="data")
        (root,) = Path(folder).iterdir()
        if name := package.configuration:
            (root / name).write_text(CONFIGURATION)
        yield root


def mutate(package: Package, root: Path, python: Path, *options: object) -> tuple[float, list[dict]]:
    places = ("--code", package.code, "--tests", package.tests, "--python", python)
    seconds, printed = timed(STORYPROOF, "mutate", *places, "--json", *options, cwd=root)
    document = json.loads(printed)
    if document["untried"] or not document["isolated"]:
        sys.exit(f"not every mutant was tried in a sandbox: {document['warnings']}")
    return seconds, document["mutants"]


def our_cost(package: Package, scratch: Path, limit: int | None) -> tuple[float, int]:
    """CPU seconds, and how many mutants were executed."""
    with unpacked(package, scratch) as root:
        seconds, mutants = mutate(package, root, peer_python(scratch, package), *(("--limit", limit) if limit else ()))
    return seconds, sum(mutant["status"] != "uncovered" for mutant in mutants)


def peer_cost(package: Package, scratch: Path, names: list[str]) -> tuple[float, dict[str, int | None]]:
    """CPU seconds of mutmut on these mutants, or on all, and the exit status of each of its mutants."""
    with unpacked(package, scratch) as root:
        settings = f"source_paths={package.code}\npytest_add_cli_args_test_selection={package.tests}\n"
        copied = f"also_copy={also}\n" if (also := package.configuration or package.also) else ""
        (root / "setup.cfg").write_text(f"[mutmut]\n{settings}{copied}")
        command = (peer_python(scratch, package).with_name("mutmut"), "run", "--max-children", 2, *names)
        seconds = timed(*command, cwd=root, statuses=(1,) if names == [NO_MUTANT] else (0,))[0]
        files = (json.loads(path.read_text()) for path in sorted(root.glob("mutants/**/*.meta")))
        return seconds, {name: status for file in files for name, status in file["exit_code_by_key"].items()}


def irradiate_cost(package: Package, scratch: Path) -> tuple[float, int]:
    """CPU seconds of irradiate on a whole package, and how many mutants it executed."""
    python = peer_python(scratch, package)
    with unpacked(package, scratch) as root:
        places = (package.code, "--tests-dir", package.tests, "--python", python, "--output", "report.json")
        seconds = timed(python.with_name("irradiate"), "run", *places, "--workers", 2, "--report", "json", cwd=root)[0]
        files = json.loads((root / "report.json").read_text())["files"].values()
    return seconds, sum(mutant["status"] != "NoCoverage" for file in files for mutant in file["mutants"])


def measure_mutants(scratch: Path, packages: list[Package]) -> bool:
    """Where only a sample is run, start-up would weigh too much, so each tool's is measured and taken off."""
    ratios = []
    for package in packages:
        names, our_start, their_start = [], 0.0, 0.0
        if cap := package.cap:
            their_start, every = peer_cost(package, scratch, [NO_MUTANT])
            wanted = [name for name in every if ".migrations." not in name]  # storyproof leaves those out
            names = [wanted[step * len(wanted) // cap] for step in range(cap)]
            our_start = our_cost(package, scratch, 1)[0]
        theirs, statuses = peer_cost(package, scratch, names)
        ours, executed = our_cost(package, scratch, package.cap)
        run_by_peer = sum(status not in (None, NO_TESTS) for status in statuses.values())
        each, peer = 1000 * (ours - our_start) / executed, 1000 * (theirs - their_start) / run_by_peer
        ratios.append(peer / each / package.target)
        if not package.cap:
            seconds, count = irradiate_cost(package, scratch)
            ratios.append(1000 * seconds / count / each / package.target)
            print(
                f"{package.name}: irradiate {seconds:.1f} s for {count} mutants, {1000 * seconds / count:.0f} ms each"
            )
        print(
            f"{package.name}: {ours:.1f} s less {our_start:.1f} for {executed} mutants, {each:.0f} ms each; "
            f"mutmut {theirs:.1f} s less {their_start:.1f} for {run_by_peer}, {peer:.0f} ms each; "
            f"{peer / each:.1f} times less (target {package.target})"
        )
    return min(ratios) >= 1


def measure_statuses(scratch: Path, packages: list[Package], sample: int) -> bool:
    agreed = True
    for package in packages:
        python = peer_python(scratch, package)
        with unpacked(package, scratch) as root:
            mutants = mutate(package, root, python, "--limit", sample)[1]
            expected = {"uncovered": "survived"}
            pairs = [(expected.get(m["status"], m["status"]), plain_status(m, package, root, python)) for m in mutants]
        for mutant, (ours, plain) in zip(mutants, pairs, strict=True):
            if ours != plain:
                agreed = False
                print(f"{mutant['file']}:{mutant['line']} is {ours}, but {plain} under pytest\n{mutant['diff']}")
        agreeing = Counter(ours for ours, plain in pairs if ours == plain)
        print(f"{package.name}: {agreeing.total()} of {len(pairs)} statuses agree with pytest {dict(agreeing)}")
    return agreed


def plain_status(mutant: dict, package: Package, root: Path, python: Path) -> str:
    path = root / mutant["file"]
    original = path.read_text()
    old, new = ([line[1:] for line in mutant["diff"].split("\n") if line[0] == sign] for sign in "-+")
    lines = original.split("\n")
    lines[mutant["line"] - 1 : mutant["line"] - 1 + len(old)] = new
    path.write_text("\n".join(lines))
    try:
        command = [python, "-B", "-m", "pytest", "-xq", "--tb=no", package.tests]
        return "killed" if subprocess.run(command, cwd=root, capture_output=True, timeout=60).returncode else "survived"
    except subprocess.TimeoutExpired:
        return "timeout"
    finally:
        path.write_text(original)


def measure_verify(python: Path) -> bool:
    ratios = []
    for story in sorted(path.parent for path in STORIES.glob("*/story.md")):
        with tempfile.TemporaryDirectory() as folder:
            root = shutil.copytree(story, Path(folder, "project"))
            places = ("--code", "app.py", "--tests", "test_reference.py", "--python", python)
            ours, printed = timed(STORYPROOF, "verify", "story.md", *places, "--json", cwd=root)
            cold = timed(python, "-m", "pytest", "-q", "-W", "ignore", cwd=root)[0]
        document = json.loads(printed)
        ratios.append(ours / cold)
        counts = f"{len(document['criteria'])} criteria, {len(document['mutants'])} mutants"
        print(f"{story.name} ({counts}): verify {ours:.2f} s, pytest {cold:.2f} s, {ratios[-1]:.1f} times")
    print(f"verify: {statistics.mean(ratios):.1f} cold pytest runs on average, {max(ratios):.1f} at worst (target 8)")
    return max(ratios) <= 8


def measure_service(scratch: Path) -> bool:
    """Verify the Flask service afresh, again, and after an edit, each against one cold pytest run of its tests."""
    package = next(package for package in PACKAGES if package.name == "kiro-hackaton")
    checkout, met = checkout_of(package, scratch), True
    with unpacked(package, scratch) as root:
        cold = min(timed(checkout.python, "-m", "pytest", "-q", cwd=root)[0] for _ in range(2))
        command = (STORYPROOF, "verify", checkout.project.specs, "--code", "app", "--tests", "tests", "--json")
        steps = (
            ("first verdicts", 2, "--no-mutation --repeats 1"),
            ("all", 10, ""),
            ("again", 1.5, ""),
            ("edited", 3, ""),
        )
        for name, target, options in steps:
            if name == "edited":
                path = root / "app" / "repositories" / "expense_repository.py"
                path.write_bytes(
                    path.read_bytes().replace(b"self.session.delete(expense)", b"self.session.delete(expense); pass")
                )
            seconds = timed(*command, "--python", checkout.python, *options.split(), cwd=root)[0]
            print(
                f"verify, {name}: {seconds:.1f} s, {seconds / cold:.1f} times pytest's {cold:.2f} s (target {target})"
            )
            met &= seconds <= target * cold
    return met


def measure_help() -> bool:
    commands = ((STORYPROOF, "--help"), (STORYPROOF.with_name("pytest"), "--version"))
    rounds = [[timed(*command)[0] for command in commands] for _ in range(9)]
    ours, theirs = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"storyproof --help {ours:.0f} ms, pytest --version {theirs:.0f} ms (target: no slower)")
    return ours <= theirs


def main() -> int:
    """Exit with 1 if a figure misses its mark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("help", "verify", "service", "mutants", "statuses"))
    parser.add_argument("--package", choices=[package.name for package in PACKAGES])
    parser.add_argument("--sample", type=int, default=60, help="how many mutants of each package `statuses` checks")
    parser.add_argument("--python", type=Path, default=sys.executable, help="the interpreter for the stories' tests")
    parser.add_argument("--scratch", type=Path, help="a folder in which to keep the downloads")
    parser.add_argument("--checkouts", type=Path, help="the folder of real projects; without it they are left out")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(Path(storyproof.__file__).parent, quiet=1)  # as pip does for what it installs
    packages = [package for package in PACKAGES if options.package in (None, package.name)]
    packages = [package for package in packages if options.checkouts or not package.is_application]
    with tempfile.TemporaryDirectory() as folder:
        scratch = (options.scratch or Path(folder)).absolute()
        if options.checkouts and not (scratch / "checkouts").exists():
            (scratch / "checkouts").symlink_to(options.checkouts.resolve())
        measures = {
            "help": measure_help,
            "verify": lambda: measure_verify(options.python.absolute()),
            "service": lambda: measure_service(scratch),
            "mutants": lambda: measure_mutants(scratch, packages),
            "statuses": lambda: measure_statuses(scratch, packages, options.sample),
        }
        names = (
            [options.only] if options.only else [name for name in measures if name != "service" or options.checkouts]
        )
        met = [measures[name]() for name in names]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
