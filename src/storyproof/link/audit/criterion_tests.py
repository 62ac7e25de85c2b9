"""Decides whether a criterion's tests check each thing that it expects. In doubt, they do."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import chain

from storyproof.core.described_tests import Assertion, Constant, DescribedTest, Relation
from storyproof.english.words import stems, words
from storyproof.link.audit.expectations import Expectation, Expects
from storyproof.link.statuses import statuses_in

# What a number may be multiplied by on its way into a test, by the unit that follows it.
_SCALES = {
    r"ms\b|milli": ("0.001",),
    r"s\b|sec": ("1000",),
    r"min": ("60", "60000"),
    r"h\b|hours?|hrs?": ("60", "3600", "3600000"),
    r"days?": ("24", "1440", "86400", "86400000"),
    r"weeks?|months?|years?": ("7", "12", "30", "365"),
    r"[kmgt]i?b?\b|kilo|mega|giga|km|kg|million|thousand": ("1e3", "1e6", "1e9", "1024", "1048576", "1073741824"),
    r"cents?|pence|p\b": ("0.01",),
    r"g\b|grams?|m\b|met(?:er|re)s?|ml": ("0.001",),
    r"[^\x00-\x7f]": ("60", "3600", "86400", "24", "1000", "0.01"),  # a unit in another language
}
_ABOUT_TEXT = re.compile(r"(?i)mess|msg|error|detail|text|out\b|output|str\(|reason|content|log|print|match|warn|body")
_ABOUT_FAILURE = re.compile(
    r"(?i)err|fail|valid|exit|code|reject|refus|denied|exc|success|not|none|false|status|allow|ok\b"
)
OF_A_MOCK = re.compile(r"assert_(not_|any_|has_)?(call|await)|toHaveBeen|toBeCalled")
_CONSTANT_NAME = re.compile(r"\b[A-Z][A-Z\d_]{2,}\b")
_A_SETTING = re.compile(r"MAX|MIN|LIMIT|DEFAULT|THRESHOLD|EXPECTED|MESSAGE|MSG")
PLAIN_FAILURE = re.compile(r"(?:pytest\.|self\.)?fail\(|raise |assert (?:False|0)$")
_BARE_NAME = re.compile(r"""\w+(?:\.\w+|\[["']\w+["']\])+""")
_STRING = re.compile(r""""[^"\n]*"|'[^'\n]*'""")


@dataclass(frozen=True)
class CriterionTests:
    """The tests of one criterion, and all that it expects."""

    tests: Sequence[DescribedTest]
    expected: Sequence[Expectation]
    terms: frozenset[str]  # the stems of the criterion

    @property
    def assertions(self) -> list[Assertion]:
        return [assertion for test in self.tests for assertion in test.assertions]

    @property
    def literals(self) -> list[Constant]:
        return [literal for test in self.tests for literal in test.literals]

    @property
    def checked(self) -> list[Constant]:
        """The constants that an assertion may see: its own, and all of its test's if it compares with a variable."""
        indirect = (test for test in self.tests if any(map(_is_indirect, test.assertions)))
        return [*(c for each in self.assertions for c in each.constants), *(c for t in indirect for c in t.literals)]

    def checked_for(self, expectation: Expectation) -> list[Constant]:
        """Return the constants that may check a value. `assert result.ok` can check an input, but no output."""
        if not expectation.is_output:
            return self.checked
        indirect = (test for test in self.tests if any(map(_compares_variables, test.assertions)))
        return [*(c for each in self.assertions for c in each.constants), *(c for t in indirect for c in t.literals)]

    @property
    def uses_named_constant(self) -> bool:
        """Whether an assertion compares with something like `MAX_SIZE`, whose value is in another file."""
        sources = (_STRING.sub("", each.source) for each in self.assertions if _is_indirect(each))
        return any(self.may_hold_a_value(name) for source in sources for name in _CONSTANT_NAME.findall(source))

    def may_hold_a_value(self, constant: str) -> bool:
        """Return whether a constant's name says that it is a setting, or shares a word with the criterion."""
        return bool(_A_SETTING.search(constant)) or not self.terms.isdisjoint(stems(constant))

    def checks(self, expectation: Expectation) -> bool:
        """Return whether some assertion may check an expectation."""
        return _IS_MET[expectation.kind](expectation, self)

    def values(self, kind: Expects) -> list[str | Decimal]:
        return [expectation.value for expectation in self.expected if expectation.kind is kind]


def _is_indirect(assertion: Assertion) -> bool:
    return not assertion.expected and assertion.relation not in (Relation.EXISTS, Relation.EMPTY)


def _compares_variables(assertion: Assertion) -> bool:
    """Return whether an assertion may compare its subject with a value that it does not spell."""
    is_flag = assertion.relation in (Relation.TRUE, Relation.FALSE) and _BARE_NAME.fullmatch(assertion.subject)
    is_bare_mock = OF_A_MOCK.search(assertion.source) and assertion.source.endswith("()")
    return _is_indirect(assertion) and not is_flag and not is_bare_mock


def as_number(constant: Constant) -> Decimal | None:
    try:
        number = None if isinstance(constant, bool) or constant is None else Decimal(str(constant)[:40])
    except (InvalidOperation, ValueError):
        return None
    return abs(number) if number is not None and number.is_finite() and abs(number.adjusted()) < 40 else None


def _forms(expectation: Expectation) -> set[Decimal]:
    """Return the ways in which a test may write a number: 15 minutes as 900, or 20% as 0.2 or 0.8."""
    number = Decimal(expectation.value)
    if re.search(r"(?i)%|％|per ?cent", expectation.quote):
        return {number, number * 100, 100 - number, 100 + number, number / 100, 1 - number / 100, 1 + number / 100}
    units = (scales for unit, scales in _SCALES.items() if re.search(rf"(?i)\d[ -]?(?:{unit})", expectation.quote))
    return {number * Decimal(scale) for scale in chain(["1", "100"], *units)}  # money may be counted in cents


def numbers_in(constants: Sequence[Constant]) -> set[Decimal]:
    texts = (part for c in constants for part in (re.findall(r"\d+(?:\.\d+)?", c[:500]) if isinstance(c, str) else [c]))
    return {number for text in texts if (number := as_number(text)) is not None}


def _has_status(expectation: Expectation, linked: CriterionTests) -> bool:
    wanted = linked.values(Expects.STATUS) if "or" in words(expectation.quote) else [expectation.value]
    is_computed = any(
        PLAIN_FAILURE.match(each.source) or (_is_indirect(each) and "status" in each.subject)
        for each in linked.assertions
    )
    constants = linked.checked if is_computed else [c for each in linked.assertions for c in each.constants]
    return not numbers_in(constants).isdisjoint(wanted)


def _has_exception(expectation: Expectation, linked: CriterionTests) -> bool:
    """Return whether a test asserts the exception, catches it or has it as a parameter. A mock's use is no check."""
    caught = re.compile(
        rf"(?:except|catch)\b[^\n:]*{expectation.value}|parametrize\((?s:.*){expectation.value}(?s:.*)def test"
    )
    is_asserted = any(str(expectation.value) in assertion.source for assertion in linked.assertions)
    return is_asserted or any(caught.search(test.source) for test in linked.tests)


def _has_text(expectation: Expectation, linked: CriterionTests) -> bool:
    """Return whether a quoted text is checked: whole, in part, or as an enum's member.

    A token like `[END]` must be exact.
    """
    value = str(expectation.value).casefold()
    texts = [constant.casefold() for constant in linked.checked_for(expectation) if isinstance(constant, str)]
    if re.fullmatch(r"\[\S+\]", value):
        return any(value in text for text in texts) or linked.uses_named_constant
    wanted, parts = " ".join(words(value)), [" ".join(words(text)) for text in texts]
    is_part = " " in value and any(len(part) > 3 and part in wanted for part in parts)
    is_name = re.fullmatch(r"[\w -]+", value) and any(
        wanted in " ".join(words(each.source)) for each in linked.assertions
    )
    return is_part or bool(is_name) or any(wanted in part for part in parts) or linked.uses_named_constant


def _has_number(expectation: Expectation, linked: CriterionTests) -> bool:
    used = numbers_in(linked.literals)
    is_another_example = any(used.isdisjoint(_forms(each)) for each in linked.expected if each.kind is Expects.INPUT)
    if is_another_example and any(numbers_in(each.expected) for each in linked.assertions if not statuses_in(each)):
        return True
    if not is_plain_amount(expectation) and any(
        numbers_in(each.expected) for each in linked.assertions if not statuses_in(each)
    ):
        return True  # it may have gone into that number
    if expectation.value in (0, 1) and any(not assertion.expected for assertion in linked.assertions):
        return True  # `assert not errors`, `assert_called_once()`
    return not numbers_in(linked.checked_for(expectation)).isdisjoint(_forms(expectation)) or linked.uses_named_constant


def _nears_limit(expectation: Expectation, linked: CriterionTests) -> bool:
    literals = linked.literals
    used = numbers_in([*literals, *linked.checked, *(len(text) for text in literals if isinstance(text, str))])
    is_near = any(abs(one - form) <= (form > 1 or form == int(form)) for form in _forms(expectation) for one in used)
    constants = (name for test in linked.tests for name in test.names if _CONSTANT_NAME.fullmatch(name))
    is_spanned = any(_draws_across(test, Decimal(expectation.value)) for test in linked.tests)
    return is_near or is_spanned or any(map(linked.may_hold_a_value, constants))


def _draws_across(test: DescribedTest, limit: Decimal) -> bool:
    """Return whether a property test may draw numbers on both sides of a limit."""
    numbers = numbers_in([literal for literal in test.literals if not isinstance(literal, str)])
    is_property = any(call in ("given", "hypothesis.given") or call.startswith("fc.") for call in test.calls)
    return is_property and min(numbers, default=limit) < limit < max(numbers, default=limit)


def _has_message(expectation: Expectation, linked: CriterionTests) -> bool:
    return any(
        assertion.relation is not Relation.EMPTY
        and (_ABOUT_TEXT.search(assertion.source) or any(isinstance(c, str) for c in assertion.expected))
        for assertion in linked.assertions
        if not statuses_in(assertion)
    )


def _has_nothing(expectation: Expectation, linked: CriterionTests) -> bool:
    is_zero = any(constant in (0, None) for constant in linked.checked)
    return is_zero or any(each.relation is Relation.EMPTY or _is_indirect(each) for each in linked.assertions)


def asserted_truths(assertion: Assertion) -> list[str]:
    if assertion.relation in (Relation.TRUE, Relation.FALSE):
        return [assertion.relation.value]
    is_equal = assertion.relation is Relation.EQUALS
    return [str(value).lower() for value in assertion.expected if is_equal and isinstance(value, bool)]


def _has_truth(expectation: Expectation, linked: CriterionTests) -> bool:
    said = [truth for assertion in linked.assertions for truth in asserted_truths(assertion)]
    return expectation.value in said or (expectation.value == "true") in [
        c for c in linked.checked if isinstance(c, bool)
    ]


def _has_refusal(expectation: Expectation, linked: CriterionTests) -> bool:
    if linked.values(Expects.STATUS) or linked.values(Expects.EXCEPTION):
        return True  # those say more
    return any(
        max(statuses) >= 400
        if (statuses := statuses_in(assertion))
        else assertion.relation not in (Relation.EQUALS, Relation.EXISTS, Relation.TRUE)
        or _ABOUT_FAILURE.search(assertion.source)
        for assertion in linked.assertions
    )


def _has_field(expectation: Expectation, linked: CriterionTests) -> bool:
    """Return whether a listed field is checked.

    It counts as missed only if the tests check most of the list by name.
    """
    texts = [*(assertion.source for assertion in linked.assertions), *map(str, linked.checked)]
    seen = {term for text in texts for term in stems(text)}
    fields = [str(field) for field in linked.values(Expects.FIELD)]
    missed = [f for f in fields if (all(f not in text for text in texts) if "_" in f else seen.isdisjoint(stems(f)))]
    return expectation.value not in missed or 2 * len(missed) >= len(fields)


def _spells(name: str, parts: Collection[Constant]) -> bool:
    """Return whether some identifier, literal or source spells a name, in any style. Of a path, the end is enough."""
    if name.startswith("0x") and int(name, 16) in parts:
        return True
    last = name.rstrip("/").rpartition("/")[2].removeprefix("0x")
    wanted = words(last.rpartition(".")[2] if last.count(".") > 1 else last)
    spelled = (words(part[:2000]) for part in parts if isinstance(part, str))
    return any("".join(wanted) in "".join(each) or {*wanted} == {*each} for each in spelled)


def _vocabulary(tests: Iterable[DescribedTest]) -> set[Constant]:
    return {part for test in tests for part in (*test.names, *test.calls, *test.literals)}


def _has_name(expectation: Expectation, linked: CriterionTests) -> bool:
    """Return whether an assertion may see a name. If it is no output, a test need only use it."""
    wanted = linked.values(Expects.NAME) if "or" in words(expectation.quote) else [expectation.value]
    is_input = not expectation.is_output or str(expectation.value).startswith("--")
    seen = _vocabulary(test for test in linked.tests if is_input or any(map(_compares_variables, test.assertions)))
    seen |= {part for assertion in linked.assertions for part in (assertion.source, *assertion.constants)}
    return any(_spells(str(name), seen) for name in wanted) or linked.uses_named_constant


def _has_term(expectation: Expectation, linked: CriterionTests) -> bool:
    """Return whether a term is spelled. It counts as missed only if the tests spell another of the criterion's."""
    spelled = [term for term in linked.values(Expects.TERM) if _spells(str(term), _vocabulary(linked.tests))]
    return not spelled or expectation.value in spelled or "or" in words(expectation.quote)


_IS_MET: dict[Expects, Callable[[Expectation, CriterionTests], bool]] = {
    Expects.STATUS: _has_status,
    Expects.EXCEPTION: _has_exception,
    Expects.TEXT: _has_text,
    Expects.NUMBER: _has_number,
    Expects.LIMIT: _nears_limit,
    Expects.INPUT: lambda expectation, linked: True,
    Expects.MESSAGE: _has_message,
    Expects.NOTHING: _has_nothing,
    Expects.TRUTH: _has_truth,
    Expects.REFUSAL: _has_refusal,
    Expects.FIELD: _has_field,
    Expects.NAME: _has_name,
    Expects.TERM: _has_term,
}


def is_plain_amount(expectation: Expectation) -> bool:
    """Return whether a number is the result that a test would assert, and not a rate, a difference or a precision."""
    return not re.search(
        r"(?i)%|\b(per|each|every|by|off|plus|extra|more|less|times|decimals?|places|percent|configurable)\b",
        expectation.quote,
    )
