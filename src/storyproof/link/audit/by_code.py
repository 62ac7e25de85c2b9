"""Finds what code can tell about a criterion's tests: what none of them checks, contradicts or mocks away.

A criterion's tests are judged together, since each may check a part. Where reading cannot tell, nothing is found.
"""

import operator
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from storyproof.core.audit_findings import AuditFinding, FindingKind
from storyproof.core.described_tests import Assertion, DescribedTest, Relation
from storyproof.core.story import Criterion
from storyproof.english.words import stems
from storyproof.link.audit.criterion_tests import (
    OF_A_MOCK,
    PLAIN_FAILURE,
    CriterionTests,
    as_number,
    asserted_truths,
    is_plain_amount,
    numbers_in,
)
from storyproof.link.audit.expectations import Expectation, Expects, read_expectations, split_outcome
from storyproof.link.statuses import asserted_statuses, statuses_in

_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_BODY = re.compile(r"\.(data|content|text|body|json\(\)|get_data\(.*\))$")
_MAYBE_AN_ACTION = re.compile(r"(?!self\.\w+$).+\._?(?:check|verify|ensure)\w*$")
_ABOUT_SHAPE = re.compile(r"(?i)\b(?:fields?|attributes?|methods?|interface|instance)\b")
_SPELLED_OUT = {Expects.STATUS, Expects.EXCEPTION, Expects.TEXT, Expects.NUMBER, Expects.LIMIT, Expects.NAME}
_ANY_EXCEPTION = {"Exception", "BaseException", "Error"}


def audit_by_code(criterion: Criterion, tests: Sequence[DescribedTest], *, amounts: bool = True) -> list[AuditFinding]:
    """Return the findings on a criterion's tests. What none of them checks is held against the first.

    Leave `amounts` to mutants where there are any, since a test may check a rate without spelling it.
    """
    is_web = any(test.requests or asserted_statuses(test) for test in tests)
    linked = CriterionTests(tests, read_expectations(criterion.text, is_web=is_web), frozenset(stems(criterion.text)))
    findings = [finding for test in tests for finding in _find_mocked(criterion, test)]
    is_opaque = any(map(_is_opaque, tests))
    # `if ...: pytest.fail()` may check anything, but only with values that stand in the test.
    may_fail_by_hand = any(PLAIN_FAILURE.match(assertion.source) for assertion in linked.assertions)
    quote = " ".join(split_outcome(criterion.text)[1].split())
    asks_for_shape = linked.assertions and _ABOUT_SHAPE.search(quote)
    if not is_opaque and not asks_for_shape and all(each.relation is Relation.EXISTS for each in linked.assertions):
        return [
            *findings,
            AuditFinding(tests[0].id, criterion.id, FindingKind.UNCHECKED, "its tests check no value", quote),
        ]
    for expectation in (one for one in linked.expected if amounts or one.kind is not Expects.NUMBER):
        is_met = linked.checks(expectation)
        if against := next(_find_contradictions(expectation, linked, is_met), None):
            test, assertion = against
            reason = f'it says "{expectation.quote}", but {test.name} has `{" ".join(assertion.source.split())}`'
            kind = FindingKind.CONTRADICTION
            findings.append(AuditFinding(test.id, criterion.id, kind, reason, expectation.quote, assertion.source))
        elif not is_met and not is_opaque and (expectation.kind in _SPELLED_OUT or not may_fail_by_hand):
            verb = "no test comes near the limit in" if expectation.kind is Expects.LIMIT else "no assertion checks"
            reason = f'{verb} "{expectation.quote}"'
            findings.append(AuditFinding(tests[0].id, criterion.id, FindingKind.UNCHECKED, reason, expectation.quote))
    return findings


def _is_opaque(test: DescribedTest) -> bool:
    """Return whether a test asserts through code that reading cannot see.

    A call like `client.check_connection()` is the test's action, and no helper, if plain assertions follow it.
    """
    last_plain = max((each.line for each in test.assertions if each.relation is not Relation.OTHER), default=0)
    return bool(test.scenario) or any(
        each.relation is Relation.OTHER
        and not (OF_A_MOCK.search(each.source) or PLAIN_FAILURE.match(each.source))
        and not (_MAYBE_AN_ACTION.match(each.subject) and each.line < last_plain)
        for each in test.assertions
    )


def _find_contradictions(
    expectation: Expectation, linked: CriterionTests, is_met: bool
) -> Iterator[tuple[DescribedTest, Assertion]]:
    """Yield the assertions that expect something else. Once one test meets the expectation, others are other cases."""
    for test in (test for test in linked.tests if not is_met and _is_within_limits(test, linked)):
        for assertion in test.assertions:
            if _contradicts(assertion, expectation, test, linked):
                yield test, assertion


def _is_within_limits(test: DescribedTest, linked: CriterionTests) -> bool:
    """Return whether a test may be of the criterion's own case. It is not if all its numbers lie beyond a limit."""
    expected = numbers_in([value for assertion in test.assertions for value in assertion.expected])
    inputs = {
        Decimal(str(value)) for value in test.literals if as_number(value) is not None and not isinstance(value, str)
    }
    inputs = (inputs - expected) or inputs
    limits = [(_COMPARISONS[limit.side], Decimal(limit.value)) for limit in linked.expected if limit.side]
    return not inputs or all(limit == 0 or any(holds(number, limit) for number in inputs) for holds, limit in limits)


def _contradicts(assertion: Assertion, expectation: Expectation, test: DescribedTest, linked: CriterionTests) -> bool:
    is_only = len({(each.relation, each.expected) for each in linked.assertions}) == 1
    is_about = is_only or not expectation.about.isdisjoint(stems(assertion.subject))
    expected = assertion.expected if assertion.relation is Relation.EQUALS and not statuses_in(assertion) else ()
    match expectation.kind:
        case Expects.STATUS if statuses := statuses_in(assertion):
            is_alike = (statuses[0] >= 400) == (Decimal(expectation.value) >= 400)
            is_named = any(status in linked.values(Expects.STATUS) for status in statuses)
            return not is_named and (is_alike or len(test.requests) <= 1)
        case Expects.EXCEPTION if assertion.relation is Relation.RAISES and assertion.expected:
            others = {*_ANY_EXCEPTION, *linked.values(Expects.EXCEPTION)}
            return others.isdisjoint(map(str, assertion.expected))
        case Expects.MESSAGE:
            is_empty = assertion.relation is Relation.EMPTY and _BODY.search(assertion.subject)
            return bool(is_empty) or statuses_in(assertion) == [204]
        case Expects.TEXT if len(linked.values(Expects.TEXT)) == 1 and "[" not in str(expectation.value):
            is_sentence = len(str(expectation.value).split()) > 2  # which a single word does not stand in for
            texts = [value for value in expected if isinstance(value, str)]
            return is_about and any(is_only or not is_sentence or " " in text for text in texts)
        case Expects.NUMBER if len(linked.values(Expects.NUMBER)) == 1 and is_plain_amount(expectation):
            return is_about and any(as_number(value) is not None for value in expected)
        case Expects.TRUTH if len(linked.values(Expects.TRUTH)) == 1:
            return is_only and bool(asserted_truths(assertion))
    return False


def _find_mocked(criterion: Criterion, test: DescribedTest) -> Iterator[AuditFinding]:
    """Yield a finding where a test calls what it has replaced, or replaces what the criterion is about."""
    outcome = split_outcome(criterion.text)[1]
    for target in dict.fromkeys(test.mocked):
        name = target.rpartition(".")[2]
        is_called = any(
            re.search(rf"(?<!\w){re.escape('.'.join(target.split('.')[-2:]))}$", call) for call in test.calls
        )
        is_subject = re.match(
            rf"\W*(?:the )?`?(?:\w+\.)*{re.escape(name)}(?:`|\(| (?:shall|must|should|returns))", criterion.text, re.I
        )
        is_watched = any(OF_A_MOCK.search(assertion.source) for assertion in test.assertions)
        is_in_criterion = not set(stems(name)).isdisjoint(stems(criterion.text))
        is_asserted = any(f"{name}(" in assertion.subject for assertion in test.assertions)
        if is_subject or (is_called and not is_watched and (is_in_criterion or is_asserted)):
            reason = f"{test.name} replaces {target} with a mock, so it checks the mock and not the code"
            yield AuditFinding(test.id, criterion.id, FindingKind.MOCKED, reason, " ".join(outcome.split()), target)
