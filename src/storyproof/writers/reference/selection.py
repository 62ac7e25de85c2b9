"""Turns what the implementations agree on into checks, each for the criterion that decides it.

A *fact* is one part of one case's outcome, as the labelled implementation gives it. It *exposes* the mutants that would
change it. A criterion's checks are few facts that between them expose its mutants, and as few of other criteria's as
can be. Nothing here sees the code under test.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from storyproof.core.conversion import literal
from storyproof.core.expressions import ExpressionError, Undefined
from storyproof.core.rules import Effect, Rule
from storyproof.core.signatures import Role, Type, TypeKind
from storyproof.core.values import Scenario, Value
from storyproof.core.verdicts import Basis
from storyproof.inputs.parts import leaves
from storyproof.writers.checks.check import Check, CheckKind
from storyproof.writers.reference.cases import measure_oddity
from storyproof.writers.reference.implementations import ReferenceMutant
from storyproof.writers.reference.probe import RAISED, UNKNOWN
from storyproof.writers.reference.probe_client import Observation
from storyproof.writers.reference.subjects import ReferenceSubject

MAX_CHECKS = 10  # for one criterion
MAX_COMPARISONS = 60

_SOURCE = "what two implementations give, which a model wrote from the story"
_ERROR_NAME = re.compile(r"\b[A-Z][a-z]+(?:[A-Z][a-z]+)+\b")
_BEYOND_CENTS = re.compile(r"\.\d{3}")


@dataclass(frozen=True)
class Fact:
    """`outcomes` has each implementation's; `exposed` has, by the number of each mutant, what that gives instead."""

    case: Scenario
    part: str
    outcomes: tuple[str, ...]
    raised: str
    exposed: Mapping[int, str]

    @property
    def is_agreed(self) -> bool:
        return len(set(self.outcomes)) == 1


def list_facts(
    cases: Sequence[Scenario], given: Sequence[Sequence[Observation]], mutated: Sequence[Sequence[Observation]]
) -> Iterator[Fact]:
    """Yield the facts of the cases. `given` has each implementation's observations, and `mutated` each mutant's."""
    for at, case in enumerate(cases):
        seen = [observations[at] for observations in given]
        first = seen[0]
        changed = [(n, one[at]) for n, one in enumerate(mutated) if one[at] is not first and one[at][""] != UNKNOWN]
        raised = first[""].removeprefix(RAISED) if first[""].startswith(RAISED) else ""
        has_fields = any(part.startswith(".") for part in first)
        for part, outcome in first.items():
            if (raised and any(one[""] != first[""] for one in seen)) or any(part not in one for one in seen):
                continue
            exposed = {n: other[part] for n, other in changed if other.get(part, outcome) != outcome}
            if has_fields and not part:
                exposed = {n: other for n, other in exposed.items() if other.startswith(RAISED)}
            yield Fact(case, part, tuple(one[part] for one in seen), raised, exposed)


@dataclass(frozen=True)
class CandidateCheck:
    """A check that a criterion could have, with the mutants of that criterion that would fail it."""

    check: Check
    catches: frozenset[int]
    cost: float
    shared_with: int  # how many other criteria help to decide its outcome


def list_candidates(
    subject: ReferenceSubject, facts: Sequence[Fact], mutants: Sequence[ReferenceMutant]
) -> dict[str, list[CandidateCheck]]:
    """Return each criterion's possible checks, the plainest and purest first."""
    found: defaultdict[str, list[CandidateCheck]] = defaultdict(list)
    for fact in facts:
        by_criterion: defaultdict[str, list[int]] = defaultdict(list)
        for number in fact.exposed:
            by_criterion[mutants[number].criterion].append(number)
        deciding = {mutants[number].criterion for number in fact.exposed if not mutants[number].in_condition}
        cost = measure_oddity(fact.case)
        for criterion, numbers in by_criterion.items():
            for check, catches in _make_checks(subject, fact, criterion, numbers, is_own=criterion in deciding):
                others = len(deciding - {criterion})
                found[criterion].append(CandidateCheck(check, frozenset(catches), cost + others, others))
    return {criterion: sorted(own, key=lambda candidate: candidate.cost) for criterion, own in found.items()}


def choose_checks(candidates: Sequence[CandidateCheck]) -> list[Check]:
    """Return, for each mutant that none of the others catches, the first candidate that catches it."""
    first: dict[int, int] = {}
    for place, candidate in enumerate(candidates):
        for mutant in candidate.catches:
            first.setdefault(mutant, place)
    chosen: list[int] = []
    caught: set[int] = set()
    for mutant, place in sorted(first.items(), key=lambda pair: -pair[1]):  # the hardest to catch come first
        if mutant not in caught:
            chosen.append(place)
            caught |= candidates[place].catches
    return [candidates[place].check for place in sorted(chosen)[:MAX_CHECKS]]


def choose_comparisons(candidates: Sequence[CandidateCheck]) -> list[Check]:
    """Return the further checks on which to compare the code: those that owe least to other criteria.

    Zeros and empty values are left out, since stories seldom say what they give.
    """
    valued = (one for one in candidates if one.check.claimed in (CheckKind.EQUALS, CheckKind.RAISES))
    fewest = min((one.shared_with for one in valued), default=0)
    kinds: defaultdict[frozenset[int], list[Check]] = defaultdict(list)
    for one in candidates:
        if one.shared_with <= fewest and not _has_blank(one.check):
            kinds[one.catches].append(one.check)
    # Cases that catch the same mutants are alike, so each kind has its turn before any has a second.
    return [check for turn in zip_longest(*kinds.values()) for check in turn if check][:MAX_COMPARISONS]


def _has_blank(check: Check) -> bool:
    arguments = [value for call in (*check.setup, check.call) for _, value in call.arguments]
    return any(value is not False and value in (0, "", [], {}) for value in (*arguments, *leaves(arguments)))


def _make_checks(
    subject: ReferenceSubject, fact: Fact, criterion: str, numbers: Sequence[int], *, is_own: bool
) -> Iterator[tuple[Check, Sequence[int]]]:
    """Yield the checks that a fact gives a criterion. Outside its own case, it only claims that it does not apply."""
    *setup, call = fact.case.calls
    errors = set(_ERROR_NAME.findall(subject.wording))
    observer = subject.observers(fact.case.calls[0].target).get(fact.part)
    rule = Rule("", criterion, call.target.id, Effect.RETURNS, _SOURCE, basis=Basis.MODEL)
    check = Check(
        rule, Basis.MODEL, call, CheckKind.ACCEPTS, None, fact.raised, fact.part.lstrip("."), observer, tuple(setup)
    )
    if fact.raised and fact.raised not in errors:
        return
    if fact.raised and not fact.part:
        if is_own:
            yield replace(check, claimed=CheckKind.RAISES), numbers
        return
    refusing = [number for number in numbers if fact.exposed[number].startswith(RAISED)]
    if refusing:
        yield check, refusing
    numbers = [number for number in numbers if number not in refusing]
    type_ = observer.returns if observer else _find_type(call.target.returns, check.part)
    if not numbers or type_.kind is TypeKind.NONE or (not observer and call.target.role is Role.CONSTRUCTOR):
        return
    # Where the story names no exception, the code may rightly refuse what the story does not cover.
    check = replace(check, invented=not errors)
    if is_own:
        for value in _read_value(fact.outcomes[0], type_, subject) if fact.is_agreed else ():
            yield replace(check, claimed=CheckKind.EQUALS, expected=value), numbers
        return
    for wrong in dict.fromkeys(fact.exposed[number] for number in numbers):
        for value in _read_value(wrong, type_, subject) if wrong not in fact.outcomes else ():
            catches = [number for number in numbers if fact.exposed[number] == wrong]
            yield replace(check, claimed=CheckKind.DIFFERS, expected=value), catches


def _find_type(returns: Type, field: str) -> Type:
    return next((one.type for one in returns.fields if one.name == field), Type(TypeKind.NONE)) if field else returns


def _read_value(text: str, type_: Type, subject: ReferenceSubject) -> list[Value]:
    """Return an outcome as a list of one value, or of none if it defies its type or leaves its rounding open."""
    if type_.kind is not TypeKind.STR and _BEYOND_CENTS.search(text):
        return []
    for target in subject.targets:
        try:
            return [literal(text, type_, target)]
        except (ExpressionError, Undefined):
            continue
    return []
