"""Judges and scores a stream of samples, holding only a batch of them at a time."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from storyproof.domain.progress import OnProgress, Progress, silent
from storyproof.evaluate import scoring
from storyproof.evaluate.readability import readability
from storyproof.evaluate.samples import Sample
from storyproof.evaluate.tasks import Task
from storyproof.evaluate.verdicts import read_outcome
from storyproof.formats.atomic import write_failure
from storyproof.formats.reports.evaluation import Evaluation, SampleResult, SampleVerdict
from storyproof.sandbox.executing import Script, ScriptExecutor
from storyproof.sandbox.results import ScriptResult

_Item = TypeVar("_Item")

_BATCH = 1024
_LONGEST_CODE = 1_000_000


@dataclass
class Judge:
    """Judges answers to `tasks`. `checkpoint` is called between samples, and may raise to cancel."""

    executor: ScriptExecutor
    tasks: Mapping[str, Task]
    timeout: float
    edge_cases: bool
    on_progress: OnProgress = silent
    checkpoint: Callable[[], None] = lambda: None
    _references: dict[str, dict[str, Any]] = field(default_factory=dict)

    def evaluate(
        self, model: str, samples: Iterable[Sample], count: int, ks: Collection[int], path: Path
    ) -> Evaluation:
        """Write each sample's result to `path`, and sum them up."""
        totals, stream = scoring.Totals(), iter(samples)
        done = itertools.count(1)
        try:
            with path.open("w", encoding="ascii") as results:
                while batch := list(itertools.islice(stream, _BATCH)):
                    for result in self._judge(
                        batch, lambda: Progress(f"Judging {model}", next(done), count, "samples")
                    ):
                        totals.add(result)
                        results.write(result.line())
        except OSError as error:
            raise write_failure(path, error) from error
        tallies, counts = totals.tasks(), totals.counts()
        rates = scoring.pass_rates(tallies, ks)
        warnings = [
            *(f"pass@{k} is left out: it needs {k} judged samples of every task" for k in ks if str(k) not in rates),
            *self._faulty_tasks(),
            *_caveats(counts, self.executor.isolation.on),
        ]
        return Evaluation(
            model=model,
            scores=totals.scores(),
            pass_at_k=rates,
            counts=counts,
            categories=scoring.by_category(tallies),
            tasks=tallies,
            timeout=self.timeout,
            edge_cases=self.edge_cases,
            isolated=self.executor.isolation.on,
            warnings=tuple(warnings),
            results_path=path,
        )

    def _judge(self, samples: list[Sample], step: Callable[[], Progress]) -> list[SampleResult]:
        results = []
        for sample, ran in self._alongside(map(_screened, samples), self._test_script):
            results.append(self._result(sample, ran))
            self.on_progress(step())
        self._run_references(results)
        results = [self._scored(result) for result in results]
        if self.edge_cases:
            results = [_with_edges(result, ran) for result, ran in self._alongside(results, self._edge_script)]
        return results

    def _alongside(
        self, items: Iterable[_Item], script_for: Callable[[_Item], Script | None]
    ) -> Iterator[tuple[_Item, ScriptResult | None]]:
        """Each item with the result of its script, if it has one."""
        pairs = [(item, script_for(item)) for item in items]
        results = self.executor.run_scripts(script for _, script in pairs if script)
        for item, script in pairs:
            self.checkpoint()
            yield item, next(results) if script else None

    def _script(self, task: Task, program: str, first: int = 0) -> Script:
        timeout = task.timeout or self.timeout
        job = {"program": program, "first": first, "tests": task.tests, "entry_point": task.entry_point}
        # The harness keeps the time itself. This limit is for code that takes its clock away.
        return Script(_harness("judge"), job | {"requires": task.requires, "timeout": timeout}, _patience(timeout))

    def _test_script(self, sample: Sample) -> Script | None:
        task = self.tasks[sample.task_id]
        lead = task.lead(sample.code, sample.continues)
        return None if sample.failure else self._script(task, lead + sample.code, lead.count("\n") + 1)

    def _result(self, sample: Sample, ran: ScriptResult | None) -> SampleResult:
        task = self.tasks[sample.task_id]
        if ran is None:
            assert sample.failure
            found: dict[str, Any] = {"verdict": sample.failure[0], "message": sample.failure[1], "executed": False}
        else:
            lead = task.lead(sample.code, sample.continues)
            found = read_outcome(ran, task, task.timeout or self.timeout, lead.count("\n") + 1)
            if found["verdict"] not in (SampleVerdict.ENVIRONMENT, SampleVerdict.MALFORMED):
                found["readability"] = readability(lead, sample.code)
        given = {"code": sample.code, "continues": sample.continues, "reply": sample.reply}
        return SampleResult(task.id, sample.number, task.category, **given, **found)  # type: ignore[arg-type]

    def _run_references(self, results: list[SampleResult]) -> None:
        """Run a reference where it can change a result: to time a slow pass, or to check tests that nothing passed."""
        solved = {result.task_id for result in results if result.passed}
        slow = {result.task_id for result in results if (result.cpu_seconds or 0) > scoring.NOISE_SECONDS}
        wanted = dict.fromkeys(r.task_id for r in results if r.task_id in slow or r.task_id not in solved)
        tasks = [self.tasks[id_] for id_ in wanted if id_ not in self._references and self.tasks[id_].reference]
        for task, ran in self._alongside(tasks, lambda task: self._script(task, task.reference)):
            assert ran
            outcome = read_outcome(ran, task, task.timeout or self.timeout, 0)
            if (ran.value or {}).get("ending") == "missing_dependency":
                outcome.update(verdict=SampleVerdict.ENVIRONMENT, message=ran.value["problem"]["message"])
            self._references[task.id] = outcome

    def _scored(self, result: SampleResult) -> SampleResult:
        reference = self._references.get(result.task_id, {})
        if reference.get("verdict") is SampleVerdict.ENVIRONMENT and not result.passed and result.executed:
            return replace(result, verdict=SampleVerdict.ENVIRONMENT, message=reference["message"], readability=None)
        efficiency = None
        if result.passed and self.tasks[result.task_id].reference and (not reference or "cpu_seconds" in reference):
            efficiency = scoring.efficiency(result.cpu_seconds or 0, reference.get("cpu_seconds", 0))
        overall = scoring.overall(result.correctness, efficiency, result.readability)
        return SampleResult(**vars(result) | {"efficiency": efficiency, "overall": overall})

    def _edge_script(self, result: SampleResult) -> Script | None:
        task = self.tasks[result.task_id]
        if not (result.passed and task.reference and task.entry_point):
            return None
        job = {"program": task.lead(result.code, result.continues) + result.code, "reference": task.reference}
        job |= {"tests": task.tests, "entry_point": task.entry_point}
        return Script(_harness("edges"), job, _patience(task.timeout or self.timeout))

    def _faulty_tasks(self) -> Iterator[str]:
        for id_, reference in self._references.items():
            if reference["verdict"] not in (SampleVerdict.PASSED, SampleVerdict.ENVIRONMENT):
                yield f"{id_} may be faulty: its own reference fails its tests ({reference['message']})"


def _patience(timeout: float) -> float:
    return 5 * timeout + 15


@functools.cache
def _harness(name: str) -> str:
    return (Path(__file__).parent / "harness" / f"{name}.py").read_text(encoding="utf-8")


def _screened(sample: Sample) -> Sample:
    if sample.failure or (sample.code.strip() and len(sample.code) <= _LONGEST_CODE):
        return sample
    problem = f"the code is longer than {_LONGEST_CODE:,} characters" if sample.code.strip() else "there is no code"
    return replace(sample, failure=(SampleVerdict.MALFORMED, problem))


def _with_edges(result: SampleResult, ran: ScriptResult | None) -> SampleResult:
    """An empty list of edge cases says that inputs were compared, and that none differed."""
    return replace(result, edge_cases=ran.emitted) if ran and (ran.value or ran.emitted) else result


def _caveats(counts: Mapping[SampleVerdict, int], isolated: bool) -> Iterator[str]:
    if unjudged := counts[SampleVerdict.ENVIRONMENT]:
        yield f"{unjudged} sample(s) could not be judged here and are left out of the scores; their results say why"
    if cut := counts[SampleVerdict.TRUNCATED]:
        yield f"{cut} sample(s) were cut off, and count as failures; raise --max-tokens to see if the model can finish"
    if not isolated:
        yield "the code ran without the sandbox"
