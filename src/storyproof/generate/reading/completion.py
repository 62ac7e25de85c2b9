"""Finishes the drafts whose meaning depends on the story's other criteria."""

import re
from collections.abc import Iterator
from dataclasses import replace

from storyproof.domain.expressions import constants, free_names
from storyproof.domain.rules import ADJUSTMENTS, ALWAYS, Effect, Rule, all_of, any_of, negation
from storyproof.domain.signatures import Kind
from storyproof.generate.drafts import Draft
from storyproof.generate.reading.atoms import membership
from storyproof.generate.reading.scope import Scope
from storyproof.generate.reading.tokens import tokenise


def complete(drafts: list[Draft], scope: Scope) -> list[Draft]:
    """The drafts, with those about the scope's target finished."""
    own = [draft for draft in drafts if draft.rule.target == scope.target.id and draft.rule.arguments is None]

    def finished(draft: Draft) -> Iterator[Draft]:
        others = [other for other in own if other is not draft]
        for step in (_in_the_ordinary_case, _as_a_further_band, _for_anything_else, _if_intricate):
            draft = step(draft, others, scope)
        yield from _on_the_amount_given(draft, others, scope)

    return [done for draft in drafts for done in (finished(draft) if draft in own else [draft])]


def _in_the_ordinary_case(draft: Draft, others: list[Draft], scope: Scope) -> Draft:
    """Keep "a standard parcel" from speaking of an express one. A flag that only adjusts a value needs this one."""
    if not (draft.ordinary or draft.worked) or (draft.rule.effect in (Effect.ADDS, Effect.SCALES) and draft.doubts):
        return draft
    adjusting = {name for other in others if other.rule.effect in ADJUSTMENTS for name in free_names(other.rule.when)}
    deciding = {
        name for other in others if other.rule.effect not in ADJUSTMENTS for name in free_names(other.rule.when)
    }
    said = {*free_names(draft.rule.when), *draft.rule.regardless}
    said |= set() if draft.worked else adjusting - deciding
    said |= {flag.expression for flag in scope.flags if draft.unread and flag.expression not in deciding}
    flags = [flag for flag in scope.flags if not flag.within and flag.expression not in said]
    plain = (flag.expression if flag.default == "True" else f"not {flag.expression}" for flag in flags)
    return replace(draft, rule=replace(draft.rule, when=all_of(draft.rule.when, *plain)))


def _as_a_further_band(draft: Draft, others: list[Draft], scope: Scope) -> Draft:
    """After a criterion that prices the first 100 units, "each unit above 100 costs 20" adds to it."""
    rule = draft.rule
    excess = re.fullmatch(r"[\d.]+ \* (?:\w+\()?max\((\w+) - ([\d.]+), 0\)[^+]*", rule.value)
    bases = [other.rule for other in others if other.rule.effect is Effect.RETURNS and other.rule.when == ALWAYS]
    if (
        excess
        and rule.effect is Effect.RETURNS
        and any(f"min({excess[1]}, " in b.value or b.value.isdigit() for b in bases)
    ):
        return replace(draft, rule=replace(rule, effect=Effect.ADDS)).doubting("it is taken to come on top of the rest")
    return draft


def _for_anything_else(draft: Draft, others: list[Draft], scope: Scope) -> Draft:
    """What is left over can be known only if everything else is. Errors come first, so theirs is spelled out."""
    rule = draft.rule
    if not rule.fallback or draft.unread:
        return draft
    noun = tokenise(draft.words).search("other (?P<noun>WORD)")
    choices = [c for c in scope.choices if noun and c.fit(noun["noun"]) >= 1 and c.kind is Kind.STR]
    if rule.effect is Effect.RAISES and len(choices) == 1:
        given = [f"{choices[0].expression} is not None"] * choices[0].optional
        unknown = all_of(*given, membership(choices[0].expression, list(choices[0].values), negated=True))
        return replace(draft, rule=replace(rule, when=unknown, fallback=False))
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
    elif rule.effect in (Effect.ADDS, Effect.SCALES) and len(bases := [o for o in others if _gives_a_value(o)]) == 1:
        first = bases[0].rule
        if not bases[0].unread and free_names(first.when) == free_names(rule.when) != frozenset():
            base = replace(first, criterion=rule.criterion, when=rule.when, fallback=True)
            yield replace(draft, rule=base).doubting(f"it is taken to start from the value of {first.criterion}")
    yield draft
