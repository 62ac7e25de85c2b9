"""Reads what a clause says of its request: who sends it, and how it differs from an ordinary one."""

import itertools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from fractions import Fraction
from typing import Any

from storyproof.english.reading.comparisons import OPERATORS, Bound, Comparison, find_number_comparisons
from storyproof.english.reading.phrases import Phrase, Token
from storyproof.english.reading.units import unit_named, unit_of
from storyproof.english.reading.word_classes import root, roots
from storyproof.writers.requests.clauses import HttpClause
from storyproof.writers.requests.drafts import Untestable
from storyproof.writers.requests.fixtures import ANY_USER
from storyproof.writers.requests.openapi import Operation, RequestField
from storyproof.writers.requests.operations import Route, list_nouns, list_vocabulary
from storyproof.writers.requests.words import RemainingWords, to_number

ANONYMOUS, IMPOSTOR, OTHERS = "", "<impostor>", "<others>"

_FILLER = roots(
    """api ask request call send sent submit endpoint server service system client caller user try attempt valid make
    made field field_ body payload json parameter query using via http existing exist must should able case correct
    right proper complete required contain include long length value set equal also successfully response"""
)
_MOST_REQUESTS = 200
_THE = "(a|an|the|its|their|any|his|her)?"
_PROOF = "(valid|bearer|access|auth|api)* (token|authentication|authorization header?|credentials|session|key|login)"
_SIGNED_IN = "(signed|logged) in|authenticated"
_ANONYMOUS = f"""(anonymous|unauthenticated|(signed|logged) out) (~visitor|~guest)?|anonymously
    |(~visitor|~guest|anyone)? (who|that)? (is|are|am)? (not|without being) ({_SIGNED_IN})|without (signing|logging) in
    |(without|no|missing) {_THE} {_PROOF}"""
_BEFORE_A_CALLER = ",|:|when|if|given|and|but|while|whereas|as|by|for|from|to|am|is|are|that"
_VALUE = "(?P<value>STR|NUM|DATE|true|false)"
_LENGTH = "(~character|~char|~letter)"


class DescribedValue(Enum):
    """A value that is told by what it is like."""

    OMITTED = "without {}"
    UNKNOWN = "with an unknown {}"
    WRONG = "with a wrong {}"
    MALFORMED = "with a malformed {}"


@dataclass(frozen=True)
class Length:
    """Any text of so many characters."""

    characters: int


@dataclass(frozen=True)
class FieldLimit:
    """Comparisons of a number, or of a text's length. Each bound is an operator, a number, and whether it is loose."""

    field: RequestField
    bounds: tuple[tuple[str, Fraction, bool], ...]
    outside: bool = False

    def holds(self, value: Fraction) -> bool:
        return all(OPERATORS[sign](value, edge) for sign, edge, _ in self.bounds) != self.outside

    def list_edges(self) -> list[Fraction]:
        """Return the values on both sides of each bound, or its two neighbours where the story leaves it open."""
        found = []
        for _, edge, loose in self.bounds:
            step = Fraction(1, max(100, edge.denominator)) if self.field.type == "number" else Fraction(1)
            near = [value for value in (edge - step, edge + step) if loose or self.holds(value) != self.holds(edge)]
            found += sorted([*near, *([] if loose else [edge])])
        return [value for value in dict.fromkeys(found) if value >= 0 or self.field.type != "string"]


@dataclass
class Situation:
    """What was read. `caller` is None if nobody is named. The request is the last of `times`, alike if `repeated`.

    `faults` and `limits` are alternatives if `separately`, and `values` apply to them all. If some fields are `taken`,
    only those are repeated, so that a refusal cannot be for another field.
    """

    caller: str | None = None
    only: bool = False
    values: dict[RequestField, Any] = field(default_factory=dict)
    faults: list[tuple[RequestField, Any]] = field(default_factory=list)
    limits: list[FieldLimit] = field(default_factory=list)
    separately: bool = False
    body: Any = None
    times: int = 1
    repeated: bool = False
    taken: list[RequestField] = field(default_factory=list)
    strays: list[Token] = field(default_factory=list)
    unread: str = ""

    @property
    def varied(self) -> bool:
        return bool(self.values or self.faults or self.limits or self.body is not None)

    def is_special(self, *, in_path: bool) -> bool:
        """Say whether the request is more than an ordinary one. `in_path` says whether a value in its path counts."""
        given = [one for one, value in self.values.items() if value is not ... and (in_path or one.place != "path")]
        named = self.caller is not None or self.body is not None
        return bool(given or self.faults or self.limits or self.times > 1 or named)


def read_situation(clause: HttpClause, route: Route, roles: Mapping[str, str]) -> Situation:
    """Read who sends a clause's request and what is special about it, and note the words that are left over."""
    operation = route.operation
    fields = {one.name: one for one in reversed(operation.fields)}
    words, read = RemainingWords(clause.situation), Situation()
    for name, text in route.values.items():
        one = fields.get(name, RequestField((name,), "query"))
        read.values[one] = int(text) if one.type == "integer" and text.isdecimal() and len(text) < 30 else text
    words.take("ROUTE")
    for found in words.take("JSON"):
        read.body = _parse_json(found.phrase.tokens[found.start].text)
    _read_caller(words, read, roles, demand=clause.demand)
    words.mark_names("field", fields)
    words.phrase = words.phrase.without("(?=field_) _")
    if not words.phrase.search("twice|again|time"):
        in_body = (fields[token.text] for token in words.phrase if token.key == "field")
        read.taken = [one for one in in_body if one.place in ("json", "form")]
    either = words.phrase.search("or (?!equal|(more|less|fewer|over|under|above|below|longer|shorter) (?!NUM|than))")
    read.separately = clause.demand or bool(either)
    (_read_demands if clause.demand else _read_faults)(words, read, fields, operation)
    _read_limits(words, read, fields, demand=clause.demand)
    if not clause.demand:
        _read_values(words, read, fields)
    elif not (read.faults or read.limits or read.repeated or read.caller == ANONYMOUS or read.only):
        raise Untestable("it does not say what request would break the rule")
    for found in words.take("field"):
        named = fields[found.phrase.tokens[found.start].text]
        if not named.required and named not in (*read.values, *dict(read.faults), *(x.field for x in read.limits)):
            read.values[named] = ...  # named without a value, so it is sent with an ordinary one
    read.taken = [one for one in read.taken if read.repeated and one not in dict(read.faults)]
    read.values |= {one: ... for one in read.taken if not one.required and one not in read.values}
    read.strays = [token for token in words.phrase if token.key in ("STR", "NUM", "DATE")]
    read.unread = words.list_unread(_FILLER | list_vocabulary(operation))
    return read


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise Untestable("its body is not valid JSON") from None


def _read_caller(words: RemainingWords, read: Situation, roles: Mapping[str, str], *, demand: bool) -> None:
    callers = [ANONYMOUS] * bool(words.take(_ANONYMOUS))
    callers += [IMPOSTOR] * bool(words.take(f"(invalid|bad|malformed|forged|unknown) {_PROOF}"))
    words.mark_names("role_", [role for role in roles if role != ANY_USER])
    for found in words.take("(anyone|anybody|everyone) else|others|other ~role|(not (a|an)?|non) (?P<role>role_)"):
        callers.append(OTHERS + str(found["role"]))
    for found in words.phrase.find_all("(?P<only>only)? (a|an|the|any)? ((signed|logged) in)? (?P<role>role_)"):
        if not found.before or found.before.search(f"({_BEFORE_A_CALLER}) $"):  # "deleting a member" names none
            words.drop(found.start, found.end)
            callers.append(found["role"].tokens[0].text)
            read.only |= bool(found["only"])
    words.phrase = Phrase(tuple(Token(t.text.lower(), t.text) if t.key == "role_" else t for t in words.phrase))
    if signed_in := words.take(f"(?P<only>only)? ({_SIGNED_IN})|with {_THE} {_PROOF}"):
        callers = callers or [ANONYMOUS if demand else ANY_USER]
        read.only |= bool(signed_in[0]["only"])
    if not callers and words.take("~visitor|~guest|anyone|anybody|everyone"):
        callers = [ANONYMOUS]
    if len(set(callers)) > 1:
        raise Untestable("it names several callers; give each a clause of its own")
    read.caller = callers[0] if callers else None


def _take_fields(words: RemainingWords, pattern: str, fields: Mapping[str, RequestField]) -> Iterator[RequestField]:
    for found in words.take(pattern):
        yield from (fields[token.text] for token in found.phrase[found.start : found.end] if token.key == "field")


_FIELDS = f"field ((,|or|and|, or|, and) {_THE} field (?!STR|NUM|of|is|longer|shorter))*"


def _read_demands(
    words: RemainingWords, read: Situation, fields: Mapping[str, RequestField], operation: Operation
) -> None:
    subject = f"{_FIELDS} (must|may|should|shall|can)?"
    read.faults += [(one, "") for one in _take_fields(words, f"{subject} not be (empty|blank)", fields)]
    needed = f"{_FIELDS} ((is|are) required|must be (present|given|provided))|must (have|include) {_THE} {_FIELDS} $"
    read.faults += [(one, DescribedValue.OMITTED) for one in _take_fields(words, needed, fields)]
    words.take("otherwise|else")
    if words.take(f"{subject} be unique"):
        read.times, read.repeated = 2, True


def _read_faults(
    words: RemainingWords, read: Situation, fields: Mapping[str, RequestField], operation: Operation
) -> None:
    things = {
        token.key for token in words.phrase if token.is_word and root(token.key) in _list_resource_roots(operation)
    }
    thing = "|".join(("field", "id", *sorted(things)))
    unknown = f"""(unknown|nonexistent|non (existent|existing)) (?P<a>{thing}) id?
        |(?P<b>{thing}) id? (that|which)? ((does|do) not exist|is (unknown|not found))|no such (?P<c>{thing})"""
    for found in words.take(unknown):
        read.faults.append(
            (_find_identifier((found["a"] or found["b"] or found["c"]).tokens[0], operation), DescribedValue.UNKNOWN)
        )
    for pattern, change in (
        (
            f"(without|missing|no|~lack|~omit) {_THE} {_FIELDS}|{_FIELDS} is (missing|omitted|absent)",
            DescribedValue.OMITTED,
        ),
        (f"(empty|blank) {_FIELDS}|{_FIELDS} is (empty|blank)", ""),
        ("(wrong|incorrect) field|field is (wrong|incorrect)", DescribedValue.WRONG),
    ):
        read.faults += [(one, change) for one in _take_fields(words, pattern, fields)]
    for found in words.phrase.find_all("(invalid|malformed) (?P<name>field) address?"):
        one = fields[str(found["name"])]
        if one.format or one.choices or "email" in one.name.lower():
            words.drop(found.start, found.end)
            read.faults.append((one, DescribedValue.MALFORMED))
    repeat = """twice|again|(a|the) (second|ORD) time|duplicate|(the)? same
        |(that|which)? (is|has|was)? already (been)? (~exist|taken|registered|used|in use)"""
    said = words.phrase.find_all(repeat)
    if any(not found.phrase.match("the? same", found.start) for found in said):
        read.times, read.repeated = 2, True
        words.take(repeat)
    elif operation.method == "POST" and (counted := words.phrase.search(f"(?P<nth>ORD) ({thing})")):
        read.times = int(counted.number("nth"))
        if not 1 < read.times <= _MOST_REQUESTS:
            raise Untestable(f"only the 2nd to the {_MOST_REQUESTS}th request can be tested")
        words.drop(counted.start, counted.start + 1)


def _list_resource_roots(operation: Operation) -> frozenset[str]:
    identified = (one.name for one in operation.fields if root("id") in roots(one.name))
    return list_nouns(operation) | roots(" ".join(identified))


def _find_identifier(token: Token, operation: Operation) -> RequestField:
    """Return the field that identifies the thing which a word names."""
    named = [one for one in operation.fields if one.name == token.text and token.key == "field"]
    named = named or [one for one in operation.fields if roots(one.name) == {root(token.key), root("id")}]
    segments = operation.path.split("/")
    after = [name[1:-1] for word, name in itertools.pairwise(segments) if root(word) == root(token.key)]
    in_path = [one for one in operation.fields if one.place == "path"]
    named = named or [one for one in in_path if one.name in after] or in_path
    if len(named) != 1:
        raise Untestable(f"no single value of {operation} identifies the {token.text}")
    return named[0]


def _read_limits(words: RemainingWords, read: Situation, fields: Mapping[str, RequestField], *, demand: bool) -> None:
    phrase = words.phrase
    for comparison in find_number_comparisons(phrase):
        subject = _find_compared_field(phrase, comparison)
        if subject is None or not all(bound.token and bound.token.key == "NUM" for bound in comparison.bounds):
            continue
        one = fields[phrase.tokens[subject].text]
        unit = phrase.match(f"{_LENGTH} long?", comparison.end)
        span = phrase[comparison.start : unit.end if unit else comparison.end]
        edges = [_convert_bound(one, bound) for bound in comparison.bounds]
        measurable = span.search(_LENGTH) if one.type == "string" else one.type in ("integer", "number")
        stray_noun = span.search(f"NUM (?!field|{_LENGTH}|or|and|to|through|up|inclusive|exclusive) WORD")
        if not measurable or None in edges or (stray_noun and not comparison.bounds[-1].unit):
            continue
        bounds = tuple((b.operator, e, b.loose) for b, e in zip(comparison.bounds, edges, strict=True) if e is not None)
        if bounds[0][0] != "==":
            read.limits.append(FieldLimit(one, bounds, comparison.outside != demand))
        elif demand:
            read.limits.append(FieldLimit(one, (("!=", bounds[0][1], False),), comparison.outside))
        else:
            value = Length(int(bounds[0][1])) if one.type == "string" else to_number(bounds[0][1])
            read.faults.append((one, value))
        words.drop(comparison.start, comparison.start + len(span))
        words.drop(subject, subject + 1)
        if any(unit_named(token.key) for token in phrase[comparison.end :][:1]):
            words.drop(comparison.end, comparison.end + 1)


def _find_compared_field(phrase: Phrase, comparison: Comparison) -> int | None:
    """Return the place of the field that is compared: within the comparison, just after it, or just before."""
    if inside := phrase[comparison.start : comparison.end + 1].search("field"):
        return comparison.start + inside.start
    link = "(of|is|are|be|that|which|whose|has|have|with|must|should|shall|may|can|to|~need|length|set|value|a|:)*"
    earlier = f"((?!field|NUM) _){{0,4}} NUM ({_LENGTH} long?)? (and|or|but)"  # "below 1 or above 5"
    before = phrase[: comparison.start].search(f"field {link} ({earlier} {link})? $")
    return before.start if before else None


def _convert_bound(one: RequestField, bound: Bound) -> Fraction | None:
    """Return a bound's number as the field counts it, unless that would be a guess."""
    assert bound.token
    value, theirs = bound.token.number, unit_of(one.name)
    if bound.unit and theirs and value:
        if bound.unit.dimension != theirs.dimension:
            return None
        value = value * bound.unit.size / theirs.size
    elif bound.unit and value and (one.type != "number" or bound.unit.dimension != "money"):
        return None
    whole = value.denominator == 1 or (one.type == "number" and 10**12 % value.denominator == 0)
    return value if whole and (one.type != "string" or value <= 10**6) else None


def _read_values(words: RemainingWords, read: Situation, fields: Mapping[str, RequestField]) -> None:
    for pattern in (f"(?P<name>field) (of|is|as|:|set to|equal to)? {_VALUE}", f"{_VALUE} as {_THE} (?P<name>field)"):
        for found in words.phrase.find_all(pattern):
            token, one = found["value"].tokens[0], fields[str(found["name"])]
            if not token.unit and (one.type != "string" or token.key != "NUM"):
                read.values[one] = to_json_value(token)
                words.drop(found.start, found.end)
    for found in words.phrase.find_all("(?P<name>field) (of|is|set to)? (?P<value>WORD)"):
        one = fields[str(found["name"])]
        if chosen := [choice for choice in one.choices if choice.lower() == found["value"].tokens[0].key]:
            read.values[one] = chosen[0]
            words.drop(found.start, found.end)


def to_json_value(token: Token) -> str | int | float | bool:
    """Return the number, truth value or text that a token spells."""
    return to_number(token.number) if token.key == "NUM" else {"true": True, "false": False}.get(token.key, token.text)
