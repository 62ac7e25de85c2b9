"""Words for what mutants show: the one thing to do about a weakness, and the question that a story leaves open."""

from decimal import Decimal

from storyproof.core.faults import Fault
from storyproof.core.verdicts import Exposure
from storyproof.runners.base import Mutant
from storyproof.verify.relevance import is_limit, is_refusal

_LONGEST_CODE = 60
_REMEDIES = {
    Fault.STATUS: "assert the exact status",
    Fault.ORDER: "make three items out of order, and assert the order in which they come back",
    Fault.FILTER: "add an item that must be left out, and assert that it is",
    Fault.WRITE: "read the state back afresh, and assert that it has changed",
    Fault.REFUSAL: "try something that only this check refuses, and assert the refusal",
    Fault.CLEANING: "use an input that `{code}` changes, and assert the result",
    Fault.UNIQUENESS: "make two, and assert that they differ",
    Fault.LOG: "assert what is logged",
    Fault.MESSAGE: "assert the message",
    Fault.FIELD: "assert the field {code}",
}


def advise_on(mutant: Mutant, exposure: Exposure | None) -> str:
    """Say what a test should do to notice a mutant."""
    code, numbers = _code(mutant), sorted(value for value in mutant.values if isinstance(value, Decimal))
    if exposure:
        return f"add a test of {exposure.scenario}"
    if is_limit(mutant):
        limit = f"{numbers[0]:f}" if len(numbers) == 1 else "the limit"
        return f"test `{code}` at exactly {limit}, and just past it"
    if mutant.is_default:
        return f"leave the value out, and assert the default in `{code}`"
    if mutant.fault in (Fault.ALWAYS, Fault.NEVER):
        return f"add a test in which `{code}` is {'false' if mutant.fault is Fault.ALWAYS else 'true'}"
    return _REMEDIES.get(mutant.fault, "assert a value that depends on `{code}`").format(code=code)


def question_for_author(mutant: Mutant, exposure: Exposure | None) -> str:
    """Return a question for the story's author about a survivor that no criterion covers, or "" if there is none."""
    if exposure:
        return f"What should {exposure.scenario} do? The code {exposure.original}, and no criterion says."
    if is_limit(mutant) and (mutant.is_declaration or is_refusal(mutant)):
        owner = f" of {mutant.label}" if mutant.label and mutant.label not in mutant.context else ""
        return f"Is the limit{owner} in `{_code(mutant)}` meant? No criterion gives it."
    if mutant.fault is Fault.NEVER and mutant.branch_tests == frozenset() and is_refusal(mutant):
        return f"Should it be refused when `{_code(mutant)}`? The code does that, and no criterion says so."
    return ""


def _code(mutant: Mutant) -> str:
    code = " ".join((mutant.context or mutant.diff.partition("\n")[0][1:]).split())
    return code if len(code) <= _LONGEST_CODE else f"{code[: _LONGEST_CODE - 1]}…"
