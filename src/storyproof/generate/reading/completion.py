"""Finishes the drafts whose meaning depends on the story's other criteria."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from storyproof.domain.expressions import constants, free_names
from storyproof.domain.rules import ADJUSTMENTS, ALWAYS, Effect, Rule, all_of, any_of, negation, operands
from storyproof.domain.signatures import Kind
from storyproof.generate.reading.scope import Scope
from storyproof.generate.reading.tokens import tokenise
from storyproof.generate.rules.drafts import Draft

_EXCESS = re.compile(r"(\w+\()?[\d.]+ \* (\w+\()?max\((min\()?(?P<name>\w+)(, [\d.]+\))? - (?P<limit>[\d.]+), 0\)[^+]*")


def complete(drafts: list[Draft], scope: Scope) -> list[Draft]:
    """The drafts, with those about the scope's target finished."""
    drafts = list(drafts)
    for index, draft in enumerate(drafts):
        drafts[index] = (
            _on_top_of_the_band_before(draft, drafts[:index]) if draft.rule.target == scope.target.id else draft
        )
    own = [draft for draft in drafts if draft.rule.target == scope.target.id and draft.rule.arguments is None]

    def finished(draft: Draft) -> Iterator[Draft]:
        others = [other for other in own if other is not draft]
        for step in (_in_the_ordinary_case, _for_anything_else, _if_intricate):
            draft = step(draft, others, scope)
        yield from _on_the_amount_given(draft, others, scope)

    return [done for draft in drafts for done in (finished(draft) if draft in own else [draft])]


def _in_the_ordinary_case(draft: Draft, others: list[Draft], scope: Scope) -> Draft:
    """Keep "a standard parcel" from speaking of an express one. A flag that only adjusts a value needs this one."""
    general = draft.rule.effect in (Effect.ADDS, Effect.SCALES, Effect.RAISES) and draft.doubts
    if not (draft.ordinary or draft.worked) or general or (draft.unread and draft.rule.value):
        return draft
    adjusting = {name for other in others if other.rule.effect in ADJUSTMENTS for name in free_names(other.rule.when)}
    deciding = {
        name for other in others if other.rule.effect not in ADJUSTMENTS for name in free_names(other.rule.when)
    }
    said = {*free_names(draft.rule.when), *draft.rule.regardless}
    said |= set() if draft.worked or draft.rule.effect in ADJUSTMENTS else adjusting - deciding
    said |= {flag.expression for flag in scope.flags if draft.unread and flag.expression not in deciding}
    flags = [flag for flag in scope.flags if not flag.within and flag.expression not in said]
    plain = (flag.expression if flag.default == "True" else f"not {flag.expression}" for flag in flags)
    return replace(draft, rule=replace(draft.rule, when=all_of(draft.rule.when, *plain)))


def _on_top_of_the_band_before(draft: Draft, earlier: list[Draft]) -> Draft:
    """After a criterion that prices the first 100 units, "each unit above 100 costs 20" comes on top of those."""
    rule = draft.rule
    excess = _EXCESS.fullmatch(rule.value) if rule.effect is Effect.RETURNS else None
    if not excess:
        return draft
    name, limit = excess["name"], excess["limit"]
    below = [
        other.rule
        for other in earlier
        if (other.rule.effect, other.rule.part, other.rule.target) == (Effect.RETURNS, rule.part, rule.target)
        and free_names(other.rule.when) <= free_names(rule.when) | {name}
        and (
            other.rule.when == ALWAYS or Fraction(limit) in [*constants(other.rule.when), *constants(other.rule.value)]
        )
    ]
    if not below:
        return draft
    so_far = re.sub(rf"\b{name}\b", limit, below[-1].value)
    value = rule.value if so_far == "0" else f"{so_far} + {rule.value}"
    stacked = replace(draft, rule=replace(rule, value=value, when=all_of(rule.when, f"{name} > {limit}")))
    return stacked if so_far == "0" else stacked.doubting("it is taken to come on top of the stretch before")


def _for_anything_else(draft: Draft, others: list[Draft], scope: Scope) -> Draft:
    """What is left over can be known only if everything else is. Errors come first, so theirs is spelled out."""
    rule = draft.rule
    if not rule.fallback or draft.unread:
        return draft
    if rule.when == ALWAYS and any(other.unread and other.rule.when == ALWAYS for other in others):
        return draft.given_up("it takes what other criteria leave, and they could not all be put in rules")
    if rule.effect is Effect.RAISES and rule.when == ALWAYS:
        taken = any_of(*(other.rule.when for other in others if other.rule.effect not in ADJUSTMENTS))
        return replace(draft, rule=replace(rule, when=negation(taken))).doubting("it is taken to cover all the rest")
    return draft


def _if_intricate(draft: Draft, others: list[Draft], scope: Scope) -> Draft:
    """The more parts a formula has, the likelier it is that one of them was attached in the wrong place."""
    if len(draft.rule.expressions) > 1 and len([n for n in constants(draft.rule.value) if n not in (0, 1, 2)]) > 2:
        return draft.doubting("its formula has several parts")
    return draft


def _gives_a_value(draft: Draft) -> bool:
    return draft.rule.effect is Effect.RETURNS or (draft.unread and not draft.rule.value)


def _on_the_amount_given(draft: Draft, others: list[Draft], scope: Scope) -> Iterator[Draft]:
    """Where no criterion gives a starting value, "10% off" is off the one amount given, or the one formula."""
    rule = draft.rule
    amounts = [q for q in scope.quantities if not q.derived and not q.within and q.unit == scope.result.unit]
    amounts = [q for q in amounts if q.kind is scope.result.kind and (q.unit or q.kind is Kind.DECIMAL)]
    has_base = any(other.rule.effect is Effect.RETURNS and other.rule.when == ALWAYS for other in others)
    named = len(amounts) == 1 and amounts[0].fit(tokenise(draft.words)) >= 1
    unchanged = named and any(other.rule.value == amounts[0].expression for other in others)
    lacks_base = not any(map(_gives_a_value, others))
    if rule.effect in (Effect.ADDS, Effect.SCALES) and not has_base and named and (unchanged or lacks_base):
        base = Rule("", rule.criterion, rule.target, Effect.RETURNS, amounts[0].expression, rule.when, fallback=True)
        yield replace(draft, rule=base).doubting(f"it is taken to start from {amounts[0].name}")
    elif rule.effect in (Effect.ADDS, Effect.SCALES):
        yield from _borrowed_bases(draft, [other for other in others if _gives_a_value(other)])
    yield draft


def _borrowed_bases(draft: Draft, bases: list[Draft]) -> Iterator[Draft]:
    """Where only adults are given a price, "children pay half" is half of that."""
    rule, varied = draft.rule, free_names(draft.rule.when)
    bases = [base for base in bases if varied and varied <= free_names(base.rule.when)]
    tests = {base: operands(base.rule.when, ast.And) for base in bases}
    limits = {tuple(test for test in tests[base] if free_names(test) & varied) for base in bases}
    for base in bases if len(limits) == 1 and not any(base.unread for base in bases) else ():
        when = all_of(rule.when, *(test for test in tests[base] if not free_names(test) & varied))
        borrowed = replace(draft, rule=replace(base.rule, criterion=rule.criterion, when=when, fallback=True))
        yield borrowed.doubting(f"it is taken to start from the value of {base.rule.criterion}")
