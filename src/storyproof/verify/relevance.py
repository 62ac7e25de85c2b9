"""Works out which mutants are relevant to which criteria, before any is tried.

Terms:

- A criterion *uses* a mutant if one of its tests runs the mutated code outside its fixtures.
- A mutant is the criterion's *own* if few other criteria take the same path through its function.
- A criterion is *narrow* if it uses only a little code, with no web framework in front. All of that code is then taken
  to be about the criterion.
- A *target* is one thing that a criterion states: a value, an order, a default, a write, a word of its outcome. It
  holds the mutants that would make that untrue.
- A mutant is *deciding* for a criterion if it is in the code that decides what the criterion states. It is *maybe
  deciding* if that is so only when the criterion's tests notice another change to the same expression.

`verify.mutation` says what follows from these for a verdict.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from storyproof.core.faults import Fault
from storyproof.english.criterion_terms import CriterionTerms, terms_of
from storyproof.runners.base import Mutant

_CONDITIONS = frozenset({Fault.NEGATION, Fault.ALWAYS, Fault.NEVER})
_LIMITS = frozenset({Fault.BOUNDARY, Fault.NUMBER})
_LOGIC = _CONDITIONS | _LIMITS | {Fault.ARITHMETIC}
_EXACT = _LIMITS | {Fault.STATUS, Fault.TEXT, Fault.MESSAGE, Fault.FIELD}
_LIKELY_CRASHES = frozenset(
    {Fault.TEXT, Fault.STATEMENT, Fault.REFUSAL, Fault.MESSAGE}
)  # or go unnoticed, more often than not
_EFFECTS = frozenset({Fault.FIELD, Fault.WRITE, Fault.FILTER, Fault.ARITHMETIC})
_WHOLE_REACH_PROMISES = (Fault.ORDER, Fault.STATUS)  # promises that all such code within reach has a part in
_SHORT_TABLE = 20  # lines
_NARROW_FILE, _NARROW_PACKAGE = 90, 40  # the most mutants that a narrow criterion uses, in one file and in several
_ERROR = re.compile(r"\b(raise|throw|abort)\b|\b[45]\d\d\b|_[45]\d\d_|[Ee]rror|^return (None|False|null|false)", re.M)
_SUM = re.compile(r" [-+*/%]+=? ")
_ACTION = re.compile(
    r"\b(filter|where|append|add|save|delete|del|remove|send)\b|^(self)?\S*\.\S+ = (?!.*\.strip)", re.M
)
_COMPARISON = re.compile(r"[<>]|\b(m(ax|in)\w*|[lg][et])\s*[=(]|(Length|String|Char)\w*\(")


@dataclass(frozen=True)
class Target:
    """The mutants that would make one part of a criterion untrue, the most informative first.

    With `by_assertion`, a crash does not count as a kill. The target that `is_whole` stands for the criterion itself.
    """

    mutants: tuple[Mutant, ...]
    by_assertion: bool = True
    is_whole: bool = False


class _Match(NamedTuple):
    """What one mutant and one criterion have in common.

    `shared_values` and `shared_words` are in both the criterion and the mutated expression, and `nearby_words` in the
    names and the branch around it. `is_taken` says that the mutant's condition holds for the criterion's tests.
    """

    mutant: Mutant
    shared_values: frozenset[Decimal | str]
    shared_words: frozenset[str]
    nearby_words: frozenset[str]
    is_used: bool
    is_own: bool
    is_taken: bool

    @property
    def weight(self) -> int:
        return (
            4 * len(self.shared_values)
            + 2 * len(self.shared_words)
            + len(self.nearby_words)
            + 2 * self.is_own
            + 3 * self.is_used
        )

    @property
    def is_untaken_guard(self) -> bool:
        """Whether it is in a condition that refuses, and that never holds for the criterion's tests."""
        return self.mutant.branch_tests is not None and not self.is_taken and is_refusal(self.mutant)

    @property
    def is_informative(self) -> bool:
        """Whether a test can kill it, and has to do more for that than just run the code."""
        return self.mutant.fault in _LIMITS or not (self.mutant.fault is Fault.RESULT or self.is_untaken_guard)

    @property
    def meant_values(self) -> set[Decimal | str]:
        """The shared values, less small numbers that may be the same by chance."""
        is_table_row = self.mutant.is_declaration and "=" not in self.mutant.context
        is_related = (self.is_own or bool(self.shared_words)) and not (
            is_table_row and len(self.mutant.lines) > _SHORT_TABLE
        )
        return {value for value in self.shared_values if is_related or isinstance(value, str) or abs(value) > 2}


class Relevance:
    """The relevant mutants of each criterion, from its words and from the code that its `tests` run."""

    def __init__(
        self,
        terms_by_criterion: Mapping[str, CriterionTerms],
        tests: Mapping[str, Collection[str]],
        mutants: Sequence[Mutant],
    ) -> None:
        self._linked: dict[str, set[str]] = defaultdict(set)
        for criterion, names in tests.items():
            for test in names:
                self._linked[test].add(criterion)
        self.criteria_of = cache(self._criteria_of)
        is_web = any(mutant.fault is Fault.STATUS for mutant in mutants)
        self._terms = {name: terms.for_the_web() if is_web else terms for name, terms in terms_by_criterion.items()}
        self._common_words = _common_terms(mutants)
        self._criteria_by_term: dict[str, set[str]] = defaultdict(set)
        for criterion in tests:
            for term in terms_by_criterion[criterion].terms - self._common_words:
                self._criteria_by_term[term].add(criterion)
        matches: dict[str, list[_Match]] = defaultdict(list)
        for mutant in mutants:
            for criterion, match in self._find_matches(mutant):
                matches[criterion].append(match)
        self.criteria = {
            name: CriterionMutants(self._terms[name], found, is_web=is_web) for name, found in matches.items()
        }

    def _criteria_of(self, tests: frozenset[str]) -> frozenset[str]:
        return frozenset[str]().union(*(self._linked.get(test, ()) for test in tests))

    def _find_matches(self, mutant: Mutant) -> Iterator[tuple[str, _Match]]:
        if not mutant.tests:
            return
        users = self.criteria_of(mutant.reached_by)
        branch_criteria = self.criteria_of(mutant.branch_tests or frozenset())
        function_criteria = self.criteria_of(mutant.function_tests) | users
        shared_words = (terms_of(mutant.context) | terms_of(mutant.label)) - self._common_words
        nearby_words = (terms_of(mutant.scope) | terms_of(mutant.consequence)) - self._common_words
        # A library may act on a declaration, as when it refuses a request before any of the code runs.
        mentioning = (self._criteria_by_term.get(term, ()) for term in shared_words if mutant.is_declaration)
        for criterion in users.union(*mentioning):
            terms, is_used, is_taken = self._terms[criterion], criterion in users, criterion in branch_criteria
            shared_values = frozenset(terms.find_named(mutant.values, is_status=mutant.fault is Fault.STATUS))
            alike = users if not branch_criteria else branch_criteria if is_taken else users - branch_criteria
            is_own = is_used and (len(alike) == 1 or 2 * len(alike) < len(function_criteria))
            if is_used or shared_values:
                yield (
                    criterion,
                    _Match(
                        mutant,
                        shared_values,
                        shared_words & terms.terms,
                        nearby_words & terms.terms,
                        is_used,
                        is_own,
                        is_taken,
                    ),
                )


class CriterionMutants:
    """The mutants that are relevant to one criterion: its `targets`, the `deciding` and the `maybe_deciding`."""

    def __init__(self, terms: CriterionTerms, matches: Sequence[_Match], *, is_web: bool) -> None:
        self._terms = terms
        matches = sorted(matches, key=lambda match: (-match.weight, match.mutant.is_declaration))
        self._matches = [match for match in matches if self._is_candidate(match)]
        self._hooks = [
            match for match in matches if match.mutant.is_plumbing and match.mutant.function and match.is_used
        ]
        files = Counter(match.mutant.path for match in self._matches if match.is_used and match.mutant.function)
        self.is_narrow = not is_web and files.total() <= (_NARROW_FILE if len(files) == 1 else _NARROW_PACKAGE)
        found = {abs(value) for match in self._matches for value in match.shared_values if isinstance(value, Decimal)}
        # The code may have such a number in other units, or have it wrong.
        self._unmatched = {n for forms in terms.numbers if forms != {0} and found.isdisjoint(forms) for n in forms}
        self._has_unmatched_number = bool(self._unmatched)
        guards = (match for match in self._matches if match.is_taken and is_refusal(match.mutant))
        self._best_guard = max((len(match.shared_words | match.nearby_words) for match in guards), default=0)
        self._vocabulary = frozenset[str]().union(*(match.shared_words | match.nearby_words for match in self._matches))
        self._is_refused = any(match.is_used and _refuses(match.mutant) for match in self._matches)

        self.targets = [target for target in self._find_targets() if target.mutants]
        self.deciding = {
            match.mutant
            for match in self._matches
            if self._may_be_mended(match) or (not self._is_unspecified(match) and self._is_deciding_match(match))
        }
        computing = (
            match for match in (*self._matches, *self._hooks) if match.is_used and match.mutant.fault in _LOGIC
        )
        self.maybe_deciding = {match.mutant for match in computing if not self._is_unspecified(match)} - self.deciding

    def may_hide_number(self, mutant: Mutant) -> bool:
        """Return whether a number of the code may stand for one of the criterion's that the code has nowhere."""
        return self._has_unmatched_number and mutant.fault is Fault.NUMBER

    def is_enforced_twice(self, survivor: Mutant, is_killed: Callable[[Mutant], bool]) -> bool:
        """Return whether a limit is enforced twice, so that no test could notice it loosened in one place.

        That is taken to be so only where the criterion's tests are refused somewhere, and stand right at the limit.
        """
        numbers, shared_words = (
            _numbers(survivor),
            terms_of(f"{survivor.label} {survivor.context} {survivor.scope}") & self._terms.terms,
        )
        twins = [
            match.mutant
            for match in self._matches
            if is_limit(match.mutant) and (match.shared_words | match.nearby_words) & shared_words
            if any(abs(one - other) < 1 for one in numbers for other in _numbers(match.mutant))
        ]
        is_twice = any((twin.path, twin.lines) != (survivor.path, survivor.lines) for twin in twins)
        return is_twice and not self.is_narrow and self._is_refused and any(map(is_killed, twins))

    def _is_candidate(self, match: _Match) -> bool:
        mutant, terms = match.mutant, self._terms
        is_given = bool(match.shared_values - {0, 1}) and (bool(match.shared_words) or match.is_own)
        if mutant.is_default and not (terms.has_default or is_given):
            return False  # a default is a convenience for callers, unless the criterion speaks of it
        if mutant.is_plumbing and not (mutant.fault is Fault.UNIQUENESS and mutant.fault in terms.promises):
            return bool(match.shared_words and (match.meant_values or len(match.shared_words | match.nearby_words) > 1))
        if mutant.only_if_targeted:
            is_named = mutant.fault is not Fault.TEXT or any(terms.quotes(str(value)) for value in match.shared_values)
            is_promised = mutant.fault in terms.promises and (
                match.is_own or bool(match.shared_words or match.nearby_words)
            )
            return (bool(match.meant_values) and is_named) or is_promised
        return True

    def _find_targets(self) -> Iterator[Target]:
        terms, informative = self._terms, [match for match in self._matches if match.is_informative]
        used = [match for match in informative if match.is_used]
        by_value = defaultdict(list)
        for match in informative:
            for value in match.meant_values if match.mutant.fault in _EXACT else ():
                by_value[value.casefold() if isinstance(value, str) else value].append(match)
        by_value[Decimal(0)] = [] if self.is_narrow else self._sign_limits(used)
        for value, found in by_value.items():
            if isinstance(value, str) and Fault.WRITE in terms.promises and self._is_result(value, found):
                writes = (
                    t
                    for t in used
                    if t.mutant.fault is Fault.WRITE and t.shared_words and t.shared_words >= terms_of(value)
                )
                found = _closest([*found, *writes])
            elif isinstance(value, str) and not self._is_result(value, found):
                continue
            yield Target(_mutants(sorted(found, key=_answers_first)), by_assertion=False)
        yield Target(_mutants(self._mismatched_statuses(used)))
        for promise in sorted(terms.promises):
            fulfilling = [match for match in used if _fulfils(match, promise)]
            yield Target(
                _mutants(fulfilling if promise in _WHOLE_REACH_PROMISES else _closest(fulfilling)),
                by_assertion=promise not in (Fault.WRITE, Fault.REFUSAL),
            )
        if not self.is_narrow and not terms.promises & {Fault.REFUSAL, Fault.STATUS}:
            effects = [match for match in used if match.mutant.fault in _EFFECTS and not match.mutant.only_if_targeted]
            spoken_of = [
                match for match in used if match.shared_words & terms.outcome and match.mutant.fault not in _CONDITIONS
            ]
            spoken_of = spoken_of if any(match.mutant.fault in _EFFECTS for match in spoken_of) else []
            is_only_status = bool(terms.statuses) and terms.text.isascii()
            is_unread = terms.outcome.isdisjoint(self._vocabulary) and not is_only_status
            found = spoken_of or [match for match in effects if match.is_own and is_unread]
            yield Target(_mutants(sorted(_closest(found), key=_answers_first)), by_assertion=False)
        related = [
            match
            for match in informative
            if match.shared_values or match.shared_words or match.nearby_words or match.is_own or self.is_narrow
        ]
        related.sort(
            key=lambda match: (
                not (match.shared_values or match.shared_words or match.is_own),
                match.mutant.fault in _LIKELY_CRASHES,
            )
        )
        yield Target(_mutants(related or self._fallback_matches(used) or self._matches), is_whole=True)

    def _sign_limits(self, used: Sequence[_Match]) -> list[_Match]:
        """Return the limits near zero, which "positive" may stand for, on what the criterion speaks of."""
        if not self._terms.find_named([Decimal(0)]):
            return []
        limits = (match for match in used if is_limit(match.mutant) and match.shared_words)
        return sorted(
            (match for match in limits if max(_numbers(match.mutant), default=1) < 1),
            key=lambda t: bool(t.shared_values),
        )

    def _mismatched_statuses(self, used: Sequence[_Match]) -> list[_Match]:
        """Return the statuses that the code gives in place of a named one, such as 204 where the criterion says 200."""
        answers = [match for match in used if match.mutant.fault is Fault.STATUS]
        missing = self._terms.statuses.difference(*(match.shared_values for match in answers))
        classes = {status // 100 for status in missing}
        return [match for match in answers if match.is_own and classes & {n // 100 for n in _numbers(match.mutant)}]

    def _fallback_matches(self, used: Sequence[_Match]) -> list[_Match]:
        """Rank all that a criterion runs, for when nothing is its own: it may then be about middleware."""
        called = frozenset[str]().union(*(terms_of(match.mutant.scope) for match in self._matches if match.is_own))
        matches = [
            match for match in (*used, *self._hooks) if match.is_informative and not match.mutant.only_if_targeted
        ]
        return sorted(
            matches,
            key=lambda match: (
                called.isdisjoint(terms_of(match.mutant.scope)),
                match.mutant.is_declaration,
                match.mutant.fault not in (Fault.STATEMENT, *_EFFECTS),
            ),
        )

    def _is_result(self, text: str, matches: Sequence[_Match]) -> bool:
        """Return whether a text of the code is something that the criterion says comes out."""
        used = [match for match in matches if match.is_used]
        is_shown = Fault.REFUSAL not in self._terms.promises and any(
            match.mutant.fault is Fault.FIELD for match in used
        )
        is_stated = self._terms.quotes(text) or is_shown or any(match.mutant.fault is Fault.MESSAGE for match in used)
        is_outcome = text in self._terms.outcome_text or (is_shown and Fault.WRITE in self._terms.promises)
        return bool(used) and is_outcome and is_stated

    def _may_be_mended(self, match: _Match) -> bool:
        """Return whether the mutant gives the code a number that the criterion names and the code has nowhere.

        If no test tells the two apart, it may be the code that is off by one.
        """
        mutant = match.mutant
        is_near = match.is_used and (self.is_narrow or bool(match.shared_words))
        written = re.fullmatch(r'\W*(\d+(?:\.\d+)?)"?', mutant.replacement) if mutant.fault is Fault.NUMBER else None
        return is_near and written is not None and Decimal(written[1]) in self._unmatched - {1}

    def _is_unspecified(self, match: _Match) -> bool:
        """Return whether the mutant could only show where the criterion gives no answer."""
        mutant, numbers = match.mutant, _numbers(match.mutant)
        if match.meant_values & numbers:
            return not match.is_used and match.meant_values == {0}
        if is_limit(mutant):
            return not (self._has_unmatched_number if numbers - {0} else self._terms.has_edge and not numbers)
        if mutant.branch_tests == frozenset() or (
            mutant.branch_tests == mutant.using_tests and mutant.fault is Fault.ALWAYS
        ):
            is_spoken_of = (
                Fault.REFUSAL in self._terms.promises
                and len(match.shared_words | match.nearby_words) > self._best_guard
            )
            return not (match.shared_words and (is_spoken_of if is_refusal(mutant) else self.is_narrow))
        is_incidental = (
            mutant.fault is Fault.NUMBER and not _SUM.search(mutant.context) and not self._has_unmatched_number
        )
        return not self.is_narrow and (
            is_incidental or (mutant.fault in _CONDITIONS and not _is_deciding_condition(match))
        )

    def _is_deciding_match(self, match: _Match) -> bool:
        """Return whether the mutant is in the code that decides what the criterion states."""
        mutant, fault, outcome = match.mutant, match.mutant.fault, match.shared_words & self._terms.outcome
        if fault is Fault.STATUS:
            return bool(match.shared_values) and match.is_own and not mutant.is_declaration
        if fault in _LOGIC:
            is_named = any(
                isinstance(value, Decimal) or (match.is_used and self.is_narrow) for value in match.meant_values
            )
            is_related = match.is_own and (self.is_narrow or bool(match.shared_words) or match.is_taken)
            is_sum = fault in (Fault.ARITHMETIC, Fault.NUMBER) and bool(outcome) and not mutant.is_declaration
            is_skipped_guard = fault is Fault.NEVER and mutant.branch_tests == frozenset() and not self.is_narrow
            return is_named or is_related or is_sum or is_skipped_guard
        if fault in (Fault.WRITE, Fault.STATEMENT, Fault.REFUSAL) and self.is_narrow:
            return match.is_own or bool(outcome)
        if not (fault in self._terms.promises and _fulfils(match, fault)) or mutant.only_if_targeted:
            return False
        is_incidental = fault is Fault.WRITE and " = " in mutant.context and not outcome
        return fault is Fault.ORDER or (fault in (Fault.FILTER, Fault.WRITE) and match.is_own and not is_incidental)


def _is_deciding_condition(match: _Match) -> bool:
    """Return whether a condition refuses, or leads to a query or a write. In wide code most others only tidy up."""
    mutant = match.mutant
    if not (match.is_own and match.is_taken):
        return False
    if is_refusal(mutant):
        return not mutant.diff.endswith("if True:")
    return mutant.fault is Fault.NEVER and bool(match.shared_words) and bool(_ACTION.search(mutant.consequence))


def _refuses(mutant: Mutant) -> bool:
    return mutant.fault is Fault.REFUSAL or (mutant.fault is Fault.STATUS and max(_numbers(mutant), default=0) >= 400)


def _numbers(mutant: Mutant) -> set[Decimal]:
    return {value for value in mutant.values if isinstance(value, Decimal)}


def _closest(matches: Sequence[_Match]) -> list[_Match]:
    """Keep the matches in functions named after what the criterion does, and of these its own. Others may be set-up."""
    nearby_words = [match for match in matches if match.nearby_words] or matches
    return [match for match in nearby_words if match.is_own] or [*nearby_words]


def _answers_first(match: _Match) -> tuple[bool, bool]:
    """Rank first what is the criterion's own, and then what builds an answer."""
    return not match.is_own, not (match.is_used and match.mutant.fault in (Fault.FIELD, Fault.STATUS, Fault.MESSAGE))


def is_refusal(mutant: Mutant) -> bool:
    """Return whether a mutant is in the condition of a branch that ends in an error."""
    return bool(_ERROR.search(mutant.consequence))


def is_limit(mutant: Mutant) -> bool:
    """Return whether a mutant moves the point at which a comparison or a constraint turns."""
    return mutant.fault is Fault.BOUNDARY or (mutant.fault is Fault.NUMBER and bool(_COMPARISON.search(mutant.context)))


def _mutants(matches: Iterable[_Match]) -> tuple[Mutant, ...]:
    return tuple(dict.fromkeys(match.mutant for match in matches))


def _common_terms(mutants: Sequence[Mutant]) -> frozenset[str]:
    """Return the words that tell nothing because much of the code has them, such as its main entity's name."""
    scopes = {mutant.scope for mutant in mutants}
    counts = Counter(term for scope in scopes for term in terms_of(scope))
    return frozenset(
        term for term, count in counts.items() if count > min(max(6, len(scopes) / 3), max(2, len(scopes) / 2))
    )


def _fulfils(match: _Match, promise: Fault) -> bool:
    """Return whether the mutated code is what keeps a promise of the criterion."""
    mutant = match.mutant
    if promise is Fault.REFUSAL and match.is_taken and is_refusal(mutant):
        return mutant.fault is Fault.NEVER
    return (
        mutant.fault is promise
        and match.is_used
        and (promise in _WHOLE_REACH_PROMISES or match.is_own or bool(match.shared_words or match.nearby_words))
    )
