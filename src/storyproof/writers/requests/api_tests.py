"""Writes the API tests of a criterion, clause by clause.

A test must fail only for the story's reason. Values that the story leaves open are made up, so a refusal may be due to
one of them. A *control* request with ordinary values rules that out. Where there can be none, the statuses that a
made-up value could explain end the test as a failed set-up, and not as a violation.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from storyproof.core.story import Criterion, Story
from storyproof.core.values import source
from storyproof.core.verdicts import Basis
from storyproof.english.reading.word_classes import root, roots
from storyproof.writers.requests.body_checks import read_body_checks
from storyproof.writers.requests.clauses import HttpClause, HttpOutcome, read_clauses
from storyproof.writers.requests.drafts import ClosedQuestioner, RequestDraft, RequestTests, Untestable
from storyproof.writers.requests.fixtures import ANY_USER
from storyproof.writers.requests.model_choices import ask_about_unread
from storyproof.writers.requests.openapi import Api, Operation, RequestField
from storyproof.writers.requests.operations import (
    Route,
    ask_for_operation,
    find_described_operations,
    find_named_routes,
    signs_in,
)
from storyproof.writers.requests.rendering import RequestScript, StoryValues
from storyproof.writers.requests.situations import (
    ANONYMOUS,
    IMPOSTOR,
    OTHERS,
    DescribedValue,
    FieldLimit,
    Length,
    Situation,
    read_situation,
)
from storyproof.writers.requests.words import MAX_CHARACTERS, read_words, to_number

_ABOUT_THE_CALLER = {401, 403, 405}


@dataclass(frozen=True)
class _PlannedRequest:
    """One request to make. With `is_outside`, it is just outside the clause, and must not have its outcome."""

    caller: str
    outcome: HttpOutcome
    values: Mapping[RequestField, Any]
    is_outside: bool = False


class ApiWriter:
    """Reads one story against one API."""

    def __init__(self, story: Story, api: Api, sign_in: Mapping[str, str]) -> None:
        self._story, self._api, self._sign_in = story, api, sign_in
        self._around = read_words(f"{story.title}. {story.narrative}"[:MAX_CHARACTERS])
        self._story_values = StoryValues(usual_caller=self.usual_caller())
        self._story_values = self._collect_story_values()

    def read(self, criterion: Criterion, questioner: ClosedQuestioner) -> RequestTests:
        """Write a criterion's tests. Each clause is tested alone, so one that builds on an earlier one is a gap."""
        reading, route, caller, route_basis = RequestTests(), None, None, Basis.STORY
        changed_by: Operation | None = None
        has_premise = False
        for clause in read_clauses(criterion):
            settled = questioner.settled
            try:
                if clause.outcome is None:
                    has_premise = True
                    raise Untestable("it names no status code, and does not say that a request is accepted or refused")
                if has_premise:
                    raise Untestable("it may depend on the sentence before it")
                found = self.find_route(clause, route, questioner)
                route_basis = route_basis if found is route else questioner.basis_since(settled)
                route = found
                earlier, changed_by = changed_by, changed_by or _keep_if_writing(route.operation, clause.outcome)
                situation = read_situation(clause, route, self._sign_in)
                if earlier and (earlier != route.operation or not situation.is_special(in_path=False)):
                    raise Untestable(f"it may depend on the {earlier} before it")
                situation, gaps = ask_about_unread(clause, situation, route.operation, self._sign_in, questioner)
                if situation.caller == OTHERS and caller in self._sign_in:
                    situation.caller = OTHERS + str(caller)
                caller = situation.caller
                basis = Basis.MODEL if route_basis is Basis.MODEL else questioner.basis_since(settled)
                reading += self._write_tests(clause, clause.outcome, route.operation, situation, basis) + RequestTests(
                    (), gaps
                )
            except Untestable as reason:
                reading += RequestTests((), (f'"{clause}" is not tested: {reason}',))
        return reading

    def find_route(self, clause: HttpClause, earlier: Route | None, questioner: ClosedQuestioner) -> Route:
        """Return the route that a clause spells out or describes, else the one before it, else the story's only one."""
        named = find_named_routes(clause.situation, self._api)
        if len(named) > 1:
            raise Untestable("it takes several requests")
        described = find_described_operations(clause.situation, self._api)
        if named:
            return named[0]
        if earlier and (not described or earlier.operation in described):
            return earlier
        candidates = described or self._find_story_operations()
        said = roots(str(clause.situation))
        candidates = [one for one in candidates if any(roots(f.name) <= said for f in one.fields)] or candidates
        if len(candidates) == 1:
            return Route(candidates[0])
        if advised := ask_for_operation(str(clause.words).strip(" ,"), self._around, self._api, questioner):
            return Route(advised)
        raise Untestable("no operation clearly fits it; name one, such as `POST /orders`")

    def _find_story_operations(self) -> list[Operation]:
        """Return the operations that the story as a whole names."""
        found: list[Operation] = []
        for phrase in (self._around, *(read_words(c.text[:MAX_CHARACTERS]) for c in self._story.criteria)):
            with contextlib.suppress(Untestable):
                named = [route.operation for route in find_named_routes(phrase, self._api)]
                found += named or find_described_operations(phrase, self._api)
        return list(dict.fromkeys(found))

    def usual_caller(self) -> str:
        """Return the story's actor if a fixture signs one in, and else the role that is likely to have least rights."""
        actor = re.search(r"(?i)\bas an? ([^,.\n]*?)(,| I )", self._story.narrative)
        named = [role for role in self._sign_in if actor and roots(role) <= roots(actor[1]) and role != ANY_USER]
        modest = sorted(self._sign_in, key=lambda role: (role != ANY_USER, root("admin") in roots(role)))
        return next(iter(named or modest), ANONYMOUS)

    def _collect_story_values(self) -> StoryValues:
        """Collect the values that the whole story refuses, and who it lets use each operation."""
        refused: list[FieldLimit] = []
        callers: dict[Operation, str] = {}
        for criterion in (c for c in self._story.criteria if len(c.text) <= MAX_CHARACTERS):
            route = None
            for clause in read_clauses(criterion):
                with contextlib.suppress(Untestable):
                    route = self.find_route(clause, route, ClosedQuestioner())
                    read = read_situation(clause, route, self._sign_in)
                    if clause.outcome and clause.outcome.refused:
                        refused += read.limits
                    elif clause.outcome and read.caller in self._sign_in:
                        callers.setdefault(route.operation, str(read.caller))
        for operation in self._api.operations:
            named = [role for role in self._sign_in if role != ANY_USER and roots(role) <= roots(operation.summary)]
            callers.update({operation: named[0]} if named and operation not in callers else {})
        return replace(self._story_values, refused=tuple(refused), callers=callers)

    def _write_tests(
        self, clause: HttpClause, outcome: HttpOutcome, operation: Operation, read: Situation, basis: Basis
    ) -> RequestTests:
        if signs_in(operation) and not outcome.refused and not (read.values or read.body):
            raise Untestable("it gives no account to sign in with")
        by_caller = read.caller is not None and _ABOUT_THE_CALLER.issuperset(outcome.statuses)
        by_route = not operation.described and read.caller is None and {404, 405}.issuperset(outcome.statuses)
        if outcome.refused and not (by_caller or by_route or replace(read, caller=None).is_special(in_path=True)):
            raise Untestable("it does not say what makes the request wrong")
        result = read_body_checks(clause.result, operation, read, refused=outcome.refused)
        read = replace(read, values=read.values | result.echoed)
        drafts = []
        for attempt in self._plan_requests(outcome, operation, read):
            is_its_own = attempt.outcome == outcome and not attempt.is_outside
            drafts.append(self._write_test(operation, read, attempt, result.checks if is_its_own else [], basis))
        if not drafts:
            raise Untestable("no request fits it")
        gaps = (f'"{result.unchecked}" in "{clause}" is not checked',) if result.unchecked else ()
        return RequestTests(tuple(drafts), gaps)

    def _plan_requests(self, outcome: HttpOutcome, operation: Operation, read: Situation) -> Iterator[_PlannedRequest]:
        if read.only:
            refusal = outcome if outcome.refused else HttpOutcome(True)
            others = (
                [ANONYMOUS]
                if read.caller in (ANY_USER, ANONYMOUS)
                else self._resolve_callers(OTHERS + str(read.caller))
            )
            yield from (_PlannedRequest(other, refusal, read.values) for other in others)
            if outcome.refused:
                return
        if len(read.limits) > 1 and not read.separately:
            raise Untestable("it joins several limits; give each a clause of its own")
        shared = {**read.values, **({} if read.separately else dict(read.faults))}
        usual = self._story_values.callers.get(operation, self._story_values.usual_caller)
        if read.caller is None and operation.secured and not self._sign_in:
            raise Untestable(f"{operation} needs a sign-in; name a fixture for it in services.sign_in")
        # A document that marks no operation as secured may simply not say.
        is_open = signs_in(operation) or (operation.described and any(one.secured for one in self._api.operations))
        unnamed = [ANONYMOUS if is_open and not operation.secured else usual]
        for caller in unnamed if read.caller is None else self._resolve_callers(read.caller, usual):
            if read.separately:
                yield from (_PlannedRequest(caller, outcome, {**shared, one: value}) for one, value in read.faults)
            if not read.limits and not (read.separately and read.faults):
                yield _PlannedRequest(caller, outcome, shared)
            for limit in read.limits:
                for edge in limit.list_edges():
                    values = {**shared, limit.field: _make_sized_value(limit.field, edge)}
                    if limit.holds(edge):
                        yield _PlannedRequest(caller, outcome, values)
                    elif outcome.refused and self._is_allowed_value(read, limit.field, edge):
                        yield _PlannedRequest(caller, outcome, values, is_outside=True)

    def _is_allowed_value(self, read: Situation, one: RequestField, value: Fraction) -> bool:
        """Say whether nothing in the story refuses a value. An empty text is refused too often to be assumed."""
        story_values = replace(self._story_values, refused=(*self._story_values.refused, *read.limits))
        alone = not read.values and (read.separately or not read.faults)
        return alone and story_values.allows(one, value) and (value > 0 or one.type != "string")

    def _resolve_callers(self, caller: str, usual: str = ANONYMOUS) -> list[str]:
        if caller == OTHERS:
            raise Untestable("it does not say who the others are")
        if caller.startswith(OTHERS):
            found = [role for role in self._sign_in if role != caller.removeprefix(OTHERS)]
        else:
            found = [usual if caller == ANY_USER and usual else caller]
            found = [role for role in found if role in (*self._sign_in, ANONYMOUS, IMPOSTOR)]
        if not found:
            raise Untestable("no fixture signs in such a caller; name one in services.sign_in")
        return found

    def _write_test(
        self, operation: Operation, read: Situation, attempt: _PlannedRequest, checks: list[str], basis: Basis
    ) -> RequestDraft:
        script = RequestScript(self._api, self._sign_in, self._story_values)
        asked = (operation, attempt.caller, attempt.values, read.body)
        if read.repeated:
            parts = script.name_request("request", script.spell_request(*asked))
            script.add("arranged({})", parts)
            if read.taken and read.body is None:
                parts = script.spell_duplicate(operation, attempt.caller, attempt.values, read.taken)
        else:
            if read.times > 1:
                script.add(f"for _ in range({read.times - 1}):")
                script.add("arranged({})", script.spell_request(*asked, indent="    "), "    ")
                script.forget_created()
            parts = script.spell_request(*asked)
        script.add("response = {}", parts)
        controlled = _needs_a_control(operation, read, attempt)
        if doubtful := _list_doubtful_statuses(operation, read, attempt, controlled=controlled):
            script.add(f"if response.status_code in {tuple(doubtful)}:  # not for the story's reason")
            script.add("arranged(response)", indent="    ")
        if controlled:
            self._add_control(script, operation, attempt)
        how = _describe_request(read, attempt)
        expected = f"anything but {attempt.outcome}" if attempt.is_outside else str(attempt.outcome)
        script.add(f"assert {_render_status_check(attempt)}, told(response, {source(f'{expected} {how}'.strip())})")
        script.lines += checks
        title = f"{operation.method} {how or operation.path} {'not ' * attempt.is_outside}{attempt.outcome}"
        return RequestDraft(title, tuple(script.fixtures), tuple(script.lines), basis)

    def _add_control(self, script: RequestScript, operation: Operation, attempt: _PlannedRequest) -> None:
        usual = self._story_values.callers.get(operation, self._story_values.usual_caller)
        caller = usual if attempt.outcome.refused and {401, 403} & {*attempt.outcome.statuses} else attempt.caller
        script.add("if response.is_client_error:  # the same request with ordinary values must go through")
        script.add("arranged({})", script.spell_request(operation, caller, {}, indent="    "), "    ")


def _needs_a_control(operation: Operation, read: Situation, attempt: _PlannedRequest) -> bool:
    """Say whether an ordinary request can show that a refusal is due to the story's value, and not a made-up one."""
    changed = {one: value for one, value in attempt.values.items() if value is not ...}
    if any(one.place == "path" or value is DescribedValue.UNKNOWN for one, value in changed.items()):
        return False
    is_comparable = operation.described and not signs_in(operation) and read.times == 1
    return is_comparable and bool(changed or read.body) and not _is_given_in_full(operation, read, attempt)


def _is_given_in_full(operation: Operation, read: Situation, attempt: _PlannedRequest) -> bool:
    """Say whether the story itself spells out a whole request that must succeed."""
    needed = [one for one in operation.fields if one.required and one.place != "path"]
    given = [attempt.values.get(one, ...) for one in needed]
    is_whole = read.body is not None or (bool(given) and all(isinstance(value, str | int | float) for value in given))
    return is_whole and not attempt.outcome.refused


def _list_doubtful_statuses(
    operation: Operation, read: Situation, attempt: _PlannedRequest, *, controlled: bool
) -> list[int]:
    """Return the statuses that a value, a caller or data which the story did not give could explain."""
    outcome, doubtful = attempt.outcome, set()
    if controlled:  # the story's own value may be there already
        return [409] if not outcome.refused and any(isinstance(v, str) for v in attempt.values.values()) else []
    if read.times > 1:  # the requests before it have shown that all else is right
        return []
    if operation.writes or any(one.required for one in operation.fields):
        doubtful |= {404, 409}
        if read.body is None and not _is_given_in_full(operation, read, attempt):
            doubtful |= {400, 422}
    doubtful |= {401} if read.caller not in (ANONYMOUS, IMPOSTOR) or signs_in(operation) else set()
    doubtful |= {403} if read.caller is None else set()
    if outcome.refused and not outcome.statuses:
        doubtful -= {401} if signs_in(operation) else set()
        doubtful -= {401, 403} if read.caller is not None and not read.varied else {400, 404, 409, 422}
    return sorted(doubtful - {*outcome.statuses})


def _keep_if_writing(operation: Operation, outcome: HttpOutcome) -> Operation | None:
    return operation if operation.writes and not outcome.refused else None


def _make_sized_value(one: RequestField, value: Fraction) -> Any:
    return Length(int(value)) if one.type == "string" else to_number(value)


def _render_status_check(attempt: _PlannedRequest) -> str:
    statuses = attempt.outcome.statuses
    if not statuses:
        return f"{'not ' * attempt.is_outside}response.{'is_client_error' if attempt.outcome.refused else 'is_success'}"
    if attempt.is_outside:
        return f"response.status_code not in {(*statuses, 500)}"
    return f"response.status_code == {statuses[0]}" if len(statuses) == 1 else f"response.status_code in {statuses}"


def _describe_request(read: Situation, attempt: _PlannedRequest) -> str:
    """Say how the request is special, as in "with title of 101 characters"."""
    callers = {ANONYMOUS: "when not signed in", IMPOSTOR: "with an invalid token"}
    said = [callers.get(attempt.caller, f"as {attempt.caller}")] * (read.caller is not None)
    for one, value in attempt.values.items():
        if isinstance(value, DescribedValue):
            said.append(value.value.format(one.name))
        elif value is not ...:
            shown = f"of {value.characters} characters" if isinstance(value, Length) else source(value)[:40]
            said.append(f"with {one.name} {shown}" if value != "" else f"with an empty {one.name}")
    said += ["when repeated" if read.repeated else f"at request {read.times}"] * (read.times > 1)
    return " ".join(said)
