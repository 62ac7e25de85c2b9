"""storyproof itself, driven through its command as a user would drive it."""

import dataclasses
import hashlib
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import storyproof

from .items import Item
from .running import Cache, Stopwatch, run_capped
from .scoring import Observation, Trial

CAP_SECONDS = 1800


class _Failed(Exception):
    """The command gave no verdicts."""


class Storyproof:
    """A result is kept until storyproof's source or settings change. Model replies are kept beyond that.

    `submitted` holds a module of an agent's tests for each story, which are handed in and judged with no model.
    """

    name = "storyproof"

    def __init__(self, model: str, cache: Cache, *, mutation: bool = True, submitted: Path | None = None) -> None:
        self.lacks = frozenset(() if mutation else ("falsely_proven", "proven"))
        self._model, self._cache, self._mutation = model, cache, mutation
        self._submitted = submitted
        self._variables: dict[str, str] = {}
        settings = sorted(pair for pair in os.environ.items() if pair[0].startswith("STORYPROOF_"))
        self._version = [_source_digest(), settings, model, mutation]

    def trial(self, item: Item, code: str) -> Trial:
        inputs = [*self._version, item.story, code, item.code]
        inputs += [self._module_of(item).read_text(encoding="utf-8")] if self._submitted else []
        try:
            return Trial.from_json(self._cache.remember("storyproof", inputs, lambda: self._prove(item, code)))
        except _Failed as failure:
            return Trial(error=str(failure))

    def _module_of(self, item: Item) -> Path:
        return (self._submitted or Path()).resolve() / f"{item.name}.py"

    def _prove(self, item: Item, code: str) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            self._lay_out(folder, item, code)
            watch = Stopwatch()
            words = (
                ("submit", "--from", str(self._module_of(item)))
                if self._submitted
                else ("prove", "--model", self._model)
            )
            proved = run_storyproof(folder, *words, mutation=self._mutation, **self._variables)
            spent = watch.read()
            prompts = _prompts(folder / ".storyproof" / "runs" / proved["run"])
            fixed = proved
            if code != item.code:
                item.lay_out(folder, item.code)
                fixed = run_storyproof(folder, "verify", mutation=False)
        # A cached reply counts for what it took when it was first made, so that a rerun does not flatter the time.
        usage = proved.get("usage", {})
        seconds = spent["seconds"] + usage.get("saved_seconds", 0)
        cpu_seconds = spent["cpu_seconds"] + usage.get("saved_cpu_seconds", 0)
        replayed = usage.get("cached_calls", 0) > 0
        trial = Trial(_observation(proved), _observation(fixed), seconds, cpu_seconds, spent["load"], replayed=replayed)
        return dataclasses.asdict(dataclasses.replace(trial, prompts=prompts))

    def _lay_out(self, folder: Path, item: Item, code: str) -> None:
        item.lay_out(folder, code)
        home, shared = folder / ".storyproof", self._cache.folder.absolute() / "model"
        shared.mkdir(parents=True, exist_ok=True)
        home.mkdir()
        (home / "cache").symlink_to(shared)


def run_storyproof(folder: Path, *words: str, mutation: bool, **variables: str) -> dict[str, Any]:
    command = [str(Path(sys.executable).with_name("storyproof")), *words]
    command += ["story.md", "--code", "app.py", "--tests", "tests", "--json"]
    variables |= {"STORYPROOF_HOME": str(folder / ".storyproof"), "STORYPROOF_VERIFY_MUTATION": str(mutation).lower()}
    ended = run_capped(command, folder, variables, CAP_SECONDS)
    if ended is None:
        raise _Failed(f"{words[0]} ran past {CAP_SECONDS} s")
    stdout, stderr = ended
    try:
        document: dict[str, Any] = json.loads(stdout)
    except ValueError:
        raise _Failed(f"{words[0]} printed no JSON: {stderr.strip()[-400:]}") from None
    if "error" in document:
        raise _Failed(f"{words[0]}: {document['error']['message']}")
    return document


def _prompts(run: Path) -> list[str]:
    """The text of each call to the model, with its worked examples."""
    requests = [json.loads(path.read_bytes())["request"] for path in sorted(run.glob("replies/*.json"))]
    return ["\n".join([*(question for question, _ in it["examples"]), it["prompt"]]) for it in requests]


def _observation(document: dict[str, Any]) -> Observation:
    criteria = document["criteria"]
    return Observation(
        {criterion["id"]: criterion["verdict"] for criterion in criteria},
        {test["id"]: test["outcome"] for criterion in criteria for test in criterion["tests"]},
        {criterion["id"]: criterion["reason"] for criterion in criteria},
    )


def _source_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(storyproof.__file__).parent.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()
