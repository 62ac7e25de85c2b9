"""What a verification finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from storyproof.core.audit_findings import AuditFinding
from storyproof.core.story import Criterion
from storyproof.core.values import Scenario


class Basis(StrEnum):
    """Where an expected value came from."""

    STORY = "story"
    MODEL = "model"
    PERSON = "person"


class Verdict(StrEnum):
    """A criterion's verdict. The first that fits wins."""

    STALE = "stale"
    VIOLATED = "violated"
    DISPUTED = "disputed"
    FLAKY = "flaky"
    BLOCKED = "blocked"
    UNTESTED = "untested"
    WEAK = "weak"
    PASSED = "passed"
    PROVEN = "proven"


class Outcome(StrEnum):
    """How one test fared over all its repeats."""

    PASSED = "passed"
    FAILED = "failed"
    FLAKY = "flaky"
    BLOCKED = "blocked"
    SKIPPED = "skipped"


class MutantStatus(StrEnum):
    """How the tests fared against one mutant."""

    KILLED = "killed"
    SURVIVED = "survived"
    TIMEOUT = "timeout"
    UNCOVERED = "uncovered"


@dataclass(frozen=True)
class CriterionToJudge:
    """A criterion to be judged, with what the lock file knows of it.

    `gaps` say what its generated tests leave unchecked. While there are any, it is at best weak. `misplaced` says
    which of its tests was written for another criterion. `had_tests` says that finding none would be a loss.

    `unconfirmed` are the tests that are only suggested for it, and `linked_by_model` those that a model confirmed.
    `findings` are what an audit holds against its tests. If they have had no audit, `doubts` are what its checks by
    code find. Those only keep the criterion from being proven.
    """

    criterion: Criterion
    stale: bool = False
    gaps: tuple[str, ...] = ()
    misplaced: str = ""
    had_tests: bool = False
    unconfirmed: frozenset[str] = frozenset()
    linked_by_model: frozenset[str] = frozenset()
    findings: tuple[AuditFinding, ...] = ()
    doubts: tuple[AuditFinding, ...] = ()

    def trusts(self, test: str) -> bool:
        """Whether someone has said that this test belongs to it, so that the test may help to prove it."""
        return self.unconfirmed.isdisjoint((test, without_parameters(test)))

    def is_vouched_for(self, test: str) -> bool:
        """Whether a person has said so, so that the test may show it to be violated."""
        return self.trusts(test) and self.linked_by_model.isdisjoint((test, without_parameters(test)))


def without_parameters(test: str) -> str:
    """Return the id of a test's function: `test_fee.py::test_fee` for `test_fee.py::test_fee[50]`."""
    file, separator, name = test.partition("::")
    return file + separator + (name.partition("[")[0] if name.endswith("]") else name)


@dataclass(frozen=True)
class Provenance:
    """What the lock file knows of one test."""

    basis: Basis = Basis.PERSON
    ever_passed: bool = False


@dataclass(frozen=True)
class ScenarioStep:
    """A request or a command that a scenario test made, and the answer that it got."""

    action: str
    result: str


@dataclass(frozen=True)
class CheckResult:
    """The result of one test.

    `id` is its pytest node id relative to the tests folder. `message` is one line, such as
    `shipping(50) returned 499, expected 0`; `detail` is the traceback. A scenario that did not pass has its `steps`.
    """

    id: str
    criteria: tuple[str, ...]
    outcome: Outcome
    basis: Basis = Basis.PERSON
    message: str = ""
    detail: str = ""
    seconds: float = 0.0
    regression: bool = False
    steps: tuple[ScenarioStep, ...] = ()


@dataclass(frozen=True)
class Exposure:
    """An input on which a mutant and the original differ, with what each did."""

    scenario: Scenario
    original: str
    mutated: str


@dataclass(frozen=True)
class MutantResult:
    """One mutant. `charged` names the criteria that it weakens, `killers` those whose assertions caught it.

    A survivor that weakens nobody may be `plumbing`, or raise a `question` for the story's author. `span` is the line
    and column at which `replacement` begins, and those at which it ends.
    """

    file: str
    line: int
    status: MutantStatus
    diff: str
    killers: tuple[str, ...] = ()
    charged: tuple[str, ...] = ()
    exposure: Exposure | None = None
    possibly_equivalent: bool = False
    plumbing: bool = False
    question: str = ""
    fault: str = ""
    span: tuple[int, int, int, int] | None = None
    replacement: str = ""


@dataclass(frozen=True)
class CriterionResult:
    """A criterion's verdict, with the reason in one line and the evidence."""

    criterion: Criterion
    verdict: Verdict
    reason: str
    tests: tuple[CheckResult, ...] = ()
    survivors: tuple[MutantResult, ...] = ()
    lost_tests: bool = False


class UnreachedKind(StrEnum):
    ROUTE = "route"
    COMMAND = "command"
    FUNCTION = "function"


@dataclass(frozen=True)
class UnreachedCode:
    """A route, command or public function that no criterion's tests enter."""

    kind: UnreachedKind
    name: str
    file: str
    line: int


@dataclass(frozen=True)
class Verification:
    """Everything that one verification found. `isolated` is False where the sandbox was off.

    `reached` has, for each file of the code, the first lines of the statements that the tests ran. `unlinked_tests`
    belong to no criterion.
    """

    criteria: tuple[CriterionResult, ...]
    mutants: tuple[MutantResult, ...] = ()
    isolated: bool = True
    warnings: tuple[str, ...] = ()
    reached: Mapping[str, frozenset[int]] = field(default_factory=dict)
    unlinked_tests: tuple[str, ...] = ()
