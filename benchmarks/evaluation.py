"""The speed and memory of `storyproof eval`, and of listing a long history.

Usage: python benchmarks/evaluation.py [speed] [memory] [listing] [--peer PYTHON] [--repeats N]

speed    820 distinct samples beside human-eval 1.0.3 with two workers. PYTHON is an interpreter that has it.
memory   the peak resident size of the main process, with 1,640 and with 16,400 samples.
listing  `runs list` and `runs gate` with 10 and with 10,000 stored evaluations.

CPU time is that of the whole process with its children. Each run has a new project folder, so nothing is cached but
Python's bytecode, and the sandbox and all three layers of persistence are on.
"""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(os.environ.get("STORYPROOF_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data") / "humaneval"
TASKS = DATA.resolve() / "HumanEval.jsonl.gz"
PEER = """
import sys
from human_eval.evaluation import evaluate_functional_correctness
evaluate_functional_correctness(sys.argv[1], [1], 2, 3.0, sys.argv[2])
"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def measure(command: list[Any], folder: Path, **variables: str) -> Cost:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("STORYPROOF_")}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    began = time.monotonic()
    with (folder / "output").open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, env=kept | variables, stdout=output, stderr=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return Cost(used.ru_utime + used.ru_stime, time.monotonic() - began, used.ru_maxrss / 1024)


def storyproof(*arguments: Any) -> list[Any]:
    return [sys.executable, "-m", "storyproof", *arguments, "--json"]


def write_samples(path: Path, completions: list[dict[str, Any]], count: int) -> Path:
    """`count` samples, made distinct by a last statement, so that no cache could serve one for another."""
    with path.open("w") as lines:
        for number in range(count):
            sample = completions[number % len(completions)]
            completion = f"{sample['completion']}\n\nvariant = {number}\n"
            lines.write(json.dumps({"task_id": sample["task_id"], "completion": completion}) + "\n")
    return path


def canonical() -> list[dict[str, Any]]:
    with gzip.open(TASKS) as lines:
        return [task | {"completion": task["canonical_solution"]} for task in map(json.loads, lines)]


def written_by_models() -> list[dict[str, Any]]:
    files = sorted(DATA.glob("samples-*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def evaluate(root: Path, samples: Path, *options: str, **variables: str) -> tuple[Cost, list[bool], Path]:
    folder = Path(tempfile.mkdtemp(dir=root))
    cost = measure(storyproof("eval", "--tasks", TASKS, "--samples", samples, *options), folder, **variables)
    document = json.loads((folder / "output").read_bytes())
    if any("not saved" in warning for warning in document["warnings"]) or not document["isolated"]:
        raise SystemExit(f"a layer or the sandbox was off: {document['warnings']}")
    return cost, [result["passed"] for result in document["results"]], folder


def speed(root: Path, peer: str, repeats: int) -> None:
    ways = {
        "default": ((), {}),
        "a process for each sample": ((), {"STORYPROOF_EVAL_SHARE_PROCESSES": "false"}),
        "with --edge-cases": (("--edge-cases",), {}),
    }
    for name, completions in {"canonical solutions": canonical(), "models' samples": written_by_models()}.items():
        samples = write_samples(root / "samples.jsonl", completions, 820)
        costs: dict[str, list[Cost]] = {way: [] for way in ("human-eval", *ways)}
        for repeat in range(repeats):
            costs["human-eval"].append(measure([peer, "-c", PEER, samples, TASKS], root))
            judged = Path(f"{samples}_results.jsonl").read_text().splitlines()
            for way, (options, variables) in ways.items():
                if way == "default" or not repeat:
                    cost, passed, _ = evaluate(root, samples, *options, **variables)
                    costs[way].append(cost)
                    if differing := sum(a != json.loads(b)["passed"] for a, b in zip(passed, judged, strict=True)):
                        print(f"  {way}: {differing} verdicts differ from human-eval's")
        print(f"820 {name}, {sum(passed)} passing, load {os.getloadavg()[0]:.1f}")
        theirs = statistics.median(cost.cpu for cost in costs["human-eval"])
        for way, found in costs.items():
            cpu, wall = (statistics.median(figures) for figures in list(zip(*found, strict=True))[:2])
            print(f"  {way:<28}{cpu:6.2f} s CPU{wall:7.1f} s wall{theirs / cpu:6.1f} times less", flush=True)


def memory(root: Path) -> None:
    for count in (1_640, 16_400):
        cost, passed, _ = evaluate(root, write_samples(root / "many.jsonl", canonical(), count))
        print(f"{sum(passed):>6} of {count} passed: {cost.megabytes:.0f} MB at most, {cost.cpu:.1f} s CPU", flush=True)


def listing(root: Path) -> None:
    from storyproof.store.runs import Store

    folder = evaluate(root, write_samples(root / "few.jsonl", canonical(), 12))[2]
    with Store(folder / ".storyproof") as store:
        run, stored = store.load_run(), 1
        for count in (10, 10_000):
            for _ in range(count - stored):
                store.save_run(run.kind, run.document, summary=run.summary)
            stored = count
            for words in ("runs list", "runs list --limit 0", f"runs gate --baseline {run.id}"):
                cpu = min(measure(storyproof(*words.split()), folder).cpu for _ in range(3))
                print(f"{count:>6} runs  {words:<38}{cpu:5.2f} s CPU", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["speed", "memory", "listing"])
    parser.add_argument("--peer", default=sys.executable, type=os.path.abspath)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        evaluate(root, write_samples(root / "first.jsonl", canonical(), 1))  # writes the bytecode, as installing does
        parts = {"speed": lambda root: speed(root, options.peer, options.repeats), "memory": memory, "listing": listing}
        for part in options.parts:
            parts[part](root)


if __name__ == "__main__":
    main()
