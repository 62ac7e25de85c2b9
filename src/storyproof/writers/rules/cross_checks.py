"""Checks draft rules against each other before any code runs, and doubts or gives up those that do not stand."""

import re
from collections.abc import Sequence
from dataclasses import replace

from storyproof.core.conversion import exact, literal
from storyproof.core.expressions import ExpressionError, Undefined, evaluate, free_names
from storyproof.core.rules import ALWAYS, NEVER, Effect, Rule
from storyproof.core.signatures import Role, Target, Type, TypeKind
from storyproof.core.values import Value
from storyproof.core.verdicts import Basis
from storyproof.english.reading.drafts import UNKNOWN_REST, RuleDraft
from storyproof.english.reading.word_classes import roots
from storyproof.inputs.candidates import read_default
from storyproof.writers.rules.rulebook import Expected, Point, Rulebook

_BEHAVIOUR = re.compile(
    r"""(?ix) \d | ["“'`] | \b(
        free|only|never|unless|except|double\w*|twice|half|extra|more|less|discount\w*|surcharge\w*|round\w*|cap\w*
        |maximum|minimum|limit\w*|waived?|exempt\w*|instead|must|not|no|refus\w+|reject\w+|invalid|ignor\w+
    )\b"""
)
_OVERRULES = re.compile(
    r"""(?ix) % | \b(
        add\w*|plus|extra|more|less|off|discount\w*|surcharge\w*|double\w*|half|waived?|free|cap\w*|maximum|minimum
        |except|unless|instead|always|never|whatever|regardless
    )\b"""
)
_HALF_READ = "the rest of its criterion could not be read"
_PAYS = re.compile(r"(?i)\b(pays?|paid|costs?|charge[ds]?|price[ds]?|rate|billed|quoted|exempt\w*|nothing)\b")
_WISH = re.compile(r"(?i)\W*(user story\W+)?(as an? |as the |in order to |i want|so that)")
_EXCEPTION = re.compile(r"(?i)\b(except|unless|exempt|regardless|whatever|always|never|(do|does) not apply)\b")


def to_example(draft: RuleDraft, target: Target) -> RuleDraft:
    """Turn a worked example in prose into the one call that it describes, if its condition gives every argument."""
    if not draft.worked or draft.rule.arguments is not None or target.role is not Role.FUNCTION:
        return draft
    given = {}
    for test in draft.rule.when.split(" and "):
        name, _, value = (
            test.partition(" == ") if " == " in test else (test.removeprefix("not "), "", str(test[:4] != "not "))
        )
        given[name] = value
    names = [parameter.name for parameter in target.parameters]
    if {p.name for p in target.parameters if p.default is None} <= given.keys() <= set(names):
        arguments = tuple((name, given[name]) for name in names if name in given)
        return replace(draft, rule=replace(draft.rule, when=ALWAYS, arguments=arguments))
    return draft


def read_example_point(rule: Rule, target: Target) -> dict[str, Value] | None:
    """Return the arguments of a worked example as values. One that defies its annotation is taken as it is written."""
    types = {parameter.name: parameter.type for parameter in target.parameters}
    point = {name: parse_value(text, types[name], target) for name, text in rule.arguments or () if name in types}
    return (
        None if len(point) < len(rule.arguments or ()) or [] in point.values() else {n: v[0] for n, v in point.items()}
    )


def parse_value(text: str, type_: Type, target: Target) -> list[Value]:
    """Return the value that some source text spells as a list of one, or an empty list. The value may be None."""
    as_written = type_.kind is TypeKind.FLOAT or any(item.kind is TypeKind.FLOAT for item in type_.items)
    for attempt in (
        (Type(TypeKind.UNKNOWN), type_) if as_written and "." not in text else (type_, Type(TypeKind.UNKNOWN))
    ):
        try:
            return [literal(text, attempt, target)]
        except (ExpressionError, Undefined):
            continue
    return []


def with_defaults(point: Point, target: Target) -> dict[str, Value]:
    """Return an input with the default of each parameter that it leaves out."""
    return {p.name: value for p in target.parameters for value in read_default(p, target)} | dict(point)


def find_contradiction(example: Rule, book: Rulebook) -> Expected | None:
    """Return what the rules expect for a worked example's input, where that is not what the example says."""
    point = read_example_point(example, book.target)
    if point is None or example.part not in ("", *book.parts):
        return None
    point = with_defaults(point, book.target)
    expected = book.error(point) or book.expect(point, example.part)
    if not isinstance(expected, Expected):
        return None
    try:
        stated = example.value if example.effect is Effect.RAISES else evaluate(example.value, book.bind_names({}))
    except Undefined:
        return None
    agrees = expected.raises == (example.effect is Effect.RAISES) and exact(expected.value) == stated
    return None if agrees else expected


def check_drafts(
    drafts: Sequence[RuleDraft], book: Rulebook, pool: Sequence[Point], *, doubting: bool
) -> list[RuleDraft]:
    """Doubt or give up the drafts about the book's target, as the rest of the story demands."""
    refuted: dict[str, str] = {}
    examples = [d for d in drafts if d.rule.arguments is not None and d.rule.target == book.target.id]
    for example in examples:
        if expected := find_contradiction(example.rule, book):
            suspects = [rule for rule in expected.rules if rule.basis is not Basis.PERSON]
            refuted |= dict.fromkeys((rule.id for rule in suspects), example.rule.in_words())
            if example.doubts or example.rule.basis is Basis.MODEL:
                refuted[example.rule.id] = expected.rules[0].in_words()
    unread = [draft for draft in drafts if draft.unread and not draft.rule.question]
    guessed = [draft for draft in drafts if draft.guessed and draft.rule.target == book.target.id]
    checked = []
    for draft in drafts:
        if refuted.get(draft.rule.id):
            draft = draft.give_up(f"its reading contradicts: {refuted[draft.rule.id]}")
        elif draft in examples and doubting and book.target.returns.kind is TypeKind.UNKNOWN:
            draft = _doubt_untyped_example(draft, examples)
        elif draft.rule in book.rules and not draft.unread:
            if pool and not any(book.applies(draft.rule, point) for point in pool):
                if any(other.rule.question and other.words == draft.words for other in drafts):
                    continue  # its two readings share no input
                draft = draft.without_condition().give_up("no input was found that it applies to")
            elif doubting and _is_out_of_context(draft, drafts, book.target):
                draft = draft.without_condition().give_up("it could not be put in a rule")
            elif draft.rule.effect is Effect.ACCEPTS and any(o.rule.value and o.rule.when == ALWAYS for o in unread):
                draft = draft.give_up("another criterion raises errors, and could not be put in a rule")
            elif doubt := doubting and (
                _doubt_beside_unread(draft, unread, guessed, book) or _doubt_shared_factor(draft, drafts)
            ):
                # A model's yes is about the words that were read, so it cannot make up for those that were not.
                draft = draft.give_up(doubt) if draft.doubts and doubt == _HALF_READ else draft.with_doubt(doubt)
        checked.append(draft)
    return [result for draft in checked for result in _check_fallback(draft, checked, book.target)]


def _check_fallback(draft: RuleDraft, drafts: Sequence[RuleDraft], target: Target) -> list[RuleDraft]:
    """Give up an "otherwise" beside an unread criterion, and pass on to it another criterion's open question."""
    rule = draft.rule
    if not rule.fallback or draft.unread or rule.target != target.id or rule.effect is Effect.ROUNDS:
        return [draft]
    unread = [other.rule for other in drafts if other.unread and other.rule.target == target.id]
    if (
        rule.when == ALWAYS
        and not draft.implied
        and any(other.when == ALWAYS and not other.fallback for other in unread)
    ):
        return [draft.give_up(UNKNOWN_REST)]
    asked = [other for other in unread if other.question]
    if asked and not draft.implied and all(other.criterion != rule.criterion for other in asked):
        open_part = replace(draft, rule=replace(rule, id=f"{rule.id}.1", when=NEVER, beats=(), assumed=()))
        return [draft, open_part.with_question(asked[0].question)]
    return [draft]


def doubt_by_narrative(drafts: Sequence[RuleDraft], narrative: str) -> list[RuleDraft]:
    """Doubt the drafts if the story's prose, which is never put in rules, makes an exception to its criteria."""
    prose = [sentence for sentence in re.split(r"(?<=[.!?])\s+|\n\s*\n", narrative) if not _WISH.match(sentence)]
    stated = " ".join(draft.words for draft in drafts)
    if not any(_EXCEPTION.search(sentence) and sentence[:20] not in stated for sentence in prose):
        return list(drafts)
    return [d if d.unread or d.worked else d.with_doubt("the story's prose may overrule it") for d in drafts]


def _doubt_untyped_example(draft: RuleDraft, examples: list[RuleDraft]) -> RuleDraft:
    """Doubt an example of a function without annotations, where the examples give different kinds of result."""
    if draft.doubts:
        return replace(draft, rule=replace(draft.rule, arguments=None)).give_up("it could not be put in a rule")
    values = [example.rule.value for example in examples if example.rule.effect is Effect.RETURNS]
    mixed = len({value[0] in "[({" for value in values if value != "None"}) > 1
    return draft.with_doubt("its examples give different kinds of result") if mixed else draft


def _is_out_of_context(draft: RuleDraft, drafts: Sequence[RuleDraft], target: Target) -> bool:
    """Say whether a draft is one sentence of otherwise unread prose, with no types to show that it fits."""
    unread = sum(other.unread for other in drafts if other.rule.criterion == draft.rule.criterion)
    untyped = any(p.type.kind is TypeKind.UNKNOWN and p.name in draft.rule.names for p in target.parameters)
    untyped = untyped or (
        target.returns.kind is TypeKind.UNKNOWN and draft.rule.effect is not Effect.RAISES and not draft.rule.part
    )
    return unread > 2 or (untyped and (unread > 0 or len(draft.doubts) > 1))


def _doubt_shared_factor(draft: RuleDraft, drafts: Sequence[RuleDraft]) -> str:
    """Return a doubt where what follows the last formula may hold for all: "A costs 2 and B 3, times the copies"."""
    formulas = [d for d in drafts if d.words == draft.words and d.rule.effect is Effect.RETURNS]
    if draft in formulas[:-1] and re.search(r", (?:all )?(?:times|multiplied|divided|plus|minus)\b", draft.words):
        missing = free_names(formulas[-1].rule.value) - free_names(draft.rule.value)
        return f"{min(missing)} may count here too" if missing and draft.rule.value != "0" else ""
    return ""


def _may_overrule(unread: RuleDraft, target: Target, *, firm: bool) -> bool:
    """Say whether words that were not read speak of an exception, or of the very thing that the target returns."""
    if (_OVERRULES if firm else _BEHAVIOUR).search(unread.words):
        return True
    is_about_it = _PAYS.search(unread.words) or roots(unread.words) & roots(target.name)
    return bool(is_about_it) and unread.rule.target == target.id and not unread.rule.value and not unread.misplaced


def _doubt_beside_unread(draft: RuleDraft, unread: list[RuleDraft], guessed: list[RuleDraft], book: Rulebook) -> str:
    """Return why unread words might overrule a draft, or nothing. They seldom lift an error or a refusal."""
    rule = draft.rule
    sibling = [other for other in unread if other.rule.criterion == rule.criterion and _BEHAVIOUR.search(other.words)]
    if sibling:
        return _HALF_READ
    if rule.effect is Effect.RAISES:
        return ""
    if errors := [other for other in unread if other.rule.value]:
        return f"{errors[0].rule.criterion} raises errors, and could not be read"
    if rule.value == "False" and not rule.fallback and book.target.role is Role.FUNCTION:
        return ""
    read = frozenset().union(*(other.names for other in book.rules))
    read |= {p.name for p in book.target.parameters if p.type.kind is TypeKind.STR and book.parts and book.target.owner}
    if missed := [
        p.name for p in book.target.parameters if p.default is None and p.name not in {*read, *rule.regardless}
    ]:
        return f"no rule says what {missed[0]} does"
    if book.target.role is Role.METHOD and not rule.names - {p.name for p in book.target.parameters} and not rule.part:
        return "the result may depend on earlier calls"
    firm = (
        rule.effect is Effect.RETURNS
        and rule.value[0].isdigit()
        and not free_names(rule.value)
        and not draft.rule.fallback
    )
    for other in unread:
        # The inputs of a clause that is placed are left out of a fixed outcome's tests.
        placed = other.rule.when not in (ALWAYS, NEVER) and not other.vague
        if not (firm and placed) and _may_overrule(other, book.target, firm=firm):
            return f"{other.rule.criterion} could not be read, and may overrule it"
    for other in guessed:
        if other.rule.criterion != rule.criterion and (_OVERRULES if firm else _BEHAVIOUR).search(other.words):
            return f"{other.rule.criterion} may have been misread, and may overrule it"
    return ""
