"""Proves a backlog with all its mutants, and then times each job through each interface that offers it.

    python benchmarks/interfaces.py [STORIES...]

Each story has four criteria and a module of its own, and no model is asked. The first table gives whole commands: their
CPU time with children, and the memory of their largest process. The second goes by the clock. It includes the start of
Python for a command, but not for the API, the HTTP service and the MCP server, which are already running.
"""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters

from storyproof import Workspace

COMMAND = [sys.executable, "-m", "storyproof"]
# Each job's command, with its tool over MCP and whether HTTP offers it.
JOBS = {
    "stories": ("read_stories", False),
    "lint": ("", False),
    "link": ("link", False),
    "audit": ("audit", False),
    "brief": ("brief", False),
    "generate": ("generate", True),
    "prove": ("prove", True),
    "verify": ("verify", True),
}
SETTINGS = """stories = ["stories"]
code = "shop"
tests = "tests"
[models]
model = "none"
[verify]
mutation_seconds = 3600
"""
STORY = """# SHOP-{number}: Delivery fee for {name}

As a shopper I want `{name}_fee` to give the price of delivery.

## Acceptance criteria

- An order total of {free} or more returns 0.
- A total from {middle} to {below} returns {reduced}.
- A total from 0 to {small} returns {full}.
- A negative total raises ValueError.
"""
CODE = """def {name}_fee(total: int) -> int:
    if total < 0:
        raise ValueError("a total cannot be negative")
    if total >= {free}:
        return 0
    return {reduced} if total >= {middle} else {full}
"""


def build(folder: Path, size: int) -> None:
    (folder / "storyproof.toml").write_text(SETTINGS)
    (folder / "stories").mkdir()
    (folder / "shop").mkdir()
    (folder / "shop" / "__init__.py").touch()
    for number in range(1, size + 1):
        name = "".join("bcdfgklmnp"[int(digit)] + "a" for digit in f"{number:03}")
        free, middle = 500 + 7 * number, 100 + 3 * number
        values = {"number": number, "name": name, "free": free, "below": free - 1, "middle": middle}
        values |= {"small": middle - 1, "reduced": 10 + number % 9, "full": 30 + number % 17}
        (folder / "stories" / f"SHOP-{number}.md").write_text(STORY.format(**values))
        (folder / "shop" / f"{name}.py").write_text(CODE.format(**values))


def describe_command(*words: str) -> str:
    """Run a whole command, and return its cost and what it found as cells of a table."""
    started = time.monotonic()
    with subprocess.Popen([*COMMAND, *words, "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        document = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    verdicts = Counter(criterion["verdict"] for criterion in document.get("criteria", ()))
    found = [f"{len(document['mutants']):,} mutants", *(f"{count} {verdict}" for verdict, count in verdicts.items())]
    costs = f"{time.monotonic() - started:.1f} s | {sum(usage[:2]):.1f} s | {usage.ru_maxrss / 1024:.0f} MB"
    return f"{costs} | {', '.join(found)}"


def timed(action: Callable[..., object], *arguments: object) -> str:
    started = time.monotonic()
    action(*arguments)
    return f"{time.monotonic() - started:.2f} s"


def run_command(job: str) -> None:
    subprocess.run([*COMMAND, job, "stories"], capture_output=True, check=True)


def call_api(job: str) -> None:
    result = getattr(Workspace(), job)(["stories"])
    if job in ("link", "audit"):
        result.report()


@contextlib.contextmanager
def http_service() -> Iterator[Callable[[str], None]]:
    token = subprocess.check_output(
        [*COMMAND, "tokens", "create", "timing", "--folder", "."], text=True, stderr=subprocess.DEVNULL
    ).strip()
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            url = server.stdout.readline().split()[-1].partition("/?token=")[0]
            headers = {"Authorization": f"Bearer {token}"}
            client = httpx2.Client(base_url=f"{url}/v1", headers=headers, timeout=None, trust_env=False)

            def run_job(job: str) -> None:
                name = client.post("/jobs", json={"kind": job}).raise_for_status().json()["id"]
                client.get(f"/jobs/{name}/events")  # it ends with the job
                client.get(f"/jobs/{name}/result").raise_for_status()

            yield run_job
        finally:
            server.terminate()


async def time_tools() -> dict[str, str]:
    times = {}
    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        for job, tool in ((job, tool) for job, (tool, _) in JOBS.items() if tool):
            started = time.monotonic()
            if (answer := await client.call_tool(tool, {})).is_error:
                sys.exit(f"{tool} failed: {answer.content}")
            times[job] = f"{time.monotonic() - started:.2f} s"
    return times


def measure(size: int) -> None:
    print(f"\n| {size} stories | By the clock | CPU | Memory | Found |\n|{' --- |' * 5}")
    for words in (("prove",), ("mutate", "--fresh")):
        print(f"| `{' '.join(words)}` | {describe_command(*words)} |", flush=True)
    run_command("generate")  # so that every interface finds the same work done
    over_mcp = asyncio.run(time_tools())
    print(f"\n| {size} stories, again | Command | API | HTTP | MCP |\n|{' --- |' * 5}")
    with http_service() as run_job:
        for job, (_, is_served) in JOBS.items():
            cells = timed(run_command, job), timed(call_api, job), timed(run_job, job) if is_served else ""
            print(f"| `{job}` | {' | '.join(cells)} | {over_mcp.get(job, '')} |", flush=True)


if __name__ == "__main__":
    for size in [int(size) for size in sys.argv[1:]] or [20, 200]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            build(Path(folder), size)
            measure(size)
