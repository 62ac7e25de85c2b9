"""Tries a story's rules on the inputs of the real signatures. Only what was read without doubt counts."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from storyproof.core.conversion import NUMERIC
from storyproof.core.rules import Effect, Rule
from storyproof.core.signatures import Outline, Role, Target, TypeKind
from storyproof.core.story import Story
from storyproof.core.values import Call, call_source
from storyproof.english.reading.drafts import RuleDraft, number_drafts
from storyproof.english.reading.reader import read_story
from storyproof.inputs.parts import measure_complexity
from storyproof.lint.findings import LintCode
from storyproof.writers.checks.pool import measure_margins
from storyproof.writers.checks.ruled_target import RuledTarget, list_ruled_targets
from storyproof.writers.rules.cross_checks import find_contradiction, to_example
from storyproof.writers.rules.precedence import settle_precedence
from storyproof.writers.rules.rulebook import Expected, Point, Unsettled


class RuleQuestion(NamedTuple):
    """A question that the rules raise, with the ids of the criteria that it concerns."""

    code: LintCode
    criteria: tuple[str, ...]
    question: str


def check_rules(story: Story, targets: tuple[Target, ...], outline: Outline) -> Iterator[RuleQuestion]:
    """Yield the questions that the story's rules raise, by themselves and at each input of the pool."""
    by_id = {target.id: target for target in targets}
    drafts = read_story(story, targets, outline.exception_names)
    drafts = number_drafts([to_example(draft, by_id[draft.rule.target]) for draft in drafts])
    for rule in (draft.rule for draft in drafts if draft.rule.question):
        code = LintCode.BOUNDARY if " itself " in rule.question else LintCode.TWO_READINGS
        yield RuleQuestion(code, (rule.criterion,), rule.question)
    for unsettled in list_ruled_targets(targets, [draft.rule for draft in drafts]):
        drafts = settle_precedence(drafts, unsettled.book, unsettled.pool)
        subject = RuledTarget(unsettled.target, targets, [draft.rule for draft in drafts])
        own = [draft for draft in drafts if draft.rule.target == subject.target.id]
        # Words that were not read may settle anything, so nothing is asked that they could answer.
        if subject.target.role is Role.FUNCTION and not any(draft.unread for draft in own):
            doubted = {draft.rule.id for draft in own if draft.doubts}
            yield from _find_refuted_examples(own, subject, doubted)
            for point in sorted(unsettled.pool, key=lambda point: measure_complexity(dict(point))):
                yield from _check_input(point, subject, doubted)


def _find_refuted_examples(
    drafts: Sequence[RuleDraft], subject: RuledTarget, doubted: set[str]
) -> Iterator[RuleQuestion]:
    for example in (draft.rule for draft in drafts if draft.rule.arguments is not None):
        expected = find_contradiction(example, subject.book)
        if expected and not expected.assumed and not doubted & {r.id for r in (example, *expected.rules)}:
            rules = " and ".join(rule.in_words() for rule in expected.rules)
            question = f"By its example, {example.in_words()}; but {rules}. Is the rule or the example wrong?"
            yield RuleQuestion(LintCode.CONTRADICTION, _list_criteria(example, *expected.rules), question)


def _check_input(point: Point, subject: RuledTarget, doubted: set[str]) -> Iterator[RuleQuestion]:
    book = subject.book
    call = call_source(Call(subject.target, tuple(point.items())))
    error = book.error(point)
    for part in [""] if error else book.parts or [""]:
        outcome = error or book.expect(point, part)
        if doubted & {rule.id for rule in outcome.rules}:
            continue
        if isinstance(outcome, Expected):
            if not outcome.raises and _needs_rounding(outcome, subject, part):
                question = f"{call} comes to {float(outcome.value):g}. How is it rounded?"
                yield RuleQuestion(LintCode.ROUNDING, _list_criteria(outcome.rules[-1]), question)
        elif outcome.clash:
            yield _describe_clash(outcome, call)
        elif not outcome.rules and not error and (near := _find_neighbours(point, subject, part)):
            yield RuleQuestion(
                LintCode.GAP, _list_criteria(*near), f"No criterion says what {call} gives. What happens there?"
            )


def _needs_rounding(expected: Expected, subject: RuledTarget, part: str) -> bool:
    type_ = subject.type_of(part)
    if type_.kind not in NUMERIC - {TypeKind.FLOAT} or not isinstance(expected.value, Fraction):
        return False
    return (expected.value * (100 if type_.kind is TypeKind.DECIMAL else 1)).denominator != 1


def _describe_clash(outcome: Unsettled, call: str) -> RuleQuestion:
    last, first = outcome.rules[-1], outcome.rules[0]
    if first.effect is last.effect is Effect.RETURNS and first.when == last.when and first.value != last.value:
        question = f"It says both that {first.in_words()} and that it gives {last.value}. Which is meant?"
        return RuleQuestion(LintCode.CONTRADICTION, _list_criteria(last, first), question)
    both = " and ".join(name.rpartition("/")[2] for name in _list_criteria(first, last))
    joint = "Which applies?" if first.effect is last.effect is Effect.RETURNS else "How do they combine?"
    return RuleQuestion(LintCode.OVERLAP, _list_criteria(last, first), f"Two rules of {both} cover {call}. {joint}")


def _find_neighbours(point: Point, subject: RuledTarget, part: str) -> list[Rule]:
    """Return the rules on either side of an input that none covers. One that lies beyond them all is not in a gap."""
    rules = [rule for rule in subject.book.rules if rule.effect is Effect.RETURNS and rule.part == part]
    gaps = measure_margins(subject.book, point)
    distances = {r: min((abs(g) for k, g in gaps.items() if k.startswith(f"{r.when}@")), default=None) for r in rules}
    near = sorted((rule for rule in rules if distances[rule] is not None), key=lambda rule: distances[rule] or 0)[:2]
    sides = {
        (g > 0) - (g < 0)
        for r in near
        for k, g in gaps.items()
        if k.startswith(f"{r.when}@") and abs(g) == distances[r]
    }
    return near if len(near) == 2 and (0 in sides or len(sides) == 2) else []


def _list_criteria(*rules: Rule) -> tuple[str, ...]:
    return tuple(dict.fromkeys(rule.criterion for rule in rules))
