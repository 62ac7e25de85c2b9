"""Turns a story's criteria into rules: code reads what it can, a model does the rest, and code checks both."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from storyproof.core.expressions import constants, free_names
from storyproof.core.progress import OnProgress, Progress, silent
from storyproof.core.rules import Effect, Rule, all_of, operands
from storyproof.core.signatures import Outline, Target
from storyproof.core.story import Criterion, Story
from storyproof.core.verdicts import Basis
from storyproof.english.reading.drafts import RuleDraft, number_drafts
from storyproof.english.reading.reader import About, read_story
from storyproof.english.reading.sentences import shorten
from storyproof.inputs.constraints import guess_usual_limits, read_stated_limits, with_documented_limits
from storyproof.learning.patterns.prompting import PatternPrompter
from storyproof.models.gateway import Gateway
from storyproof.writers.checks.ruled_target import RuledTarget, list_ruled_targets
from storyproof.writers.rules.capable_model import ask_capable_model
from storyproof.writers.rules.cross_checks import check_drafts, doubt_by_narrative, to_example
from storyproof.writers.rules.precedence import settle_precedence
from storyproof.writers.rules.small_model import ask_small_model


@dataclass(frozen=True)
class CriterionRules:
    """A criterion's rules, and what of it they leave out."""

    rules: tuple[Rule, ...] = ()
    gaps: tuple[str, ...] = ()


def draft_rules(
    story: Story,
    targets: tuple[Target, ...],
    outline: Outline,
    gateway: Gateway,
    *,
    kept: Mapping[str, CriterionRules],
    about: About | None = None,
    unasked: Collection[str] = (),
    capable: bool | None = None,
    advice: PatternPrompter | None = None,
    on_progress: OnProgress = silent,
) -> dict[str, CriterionRules]:
    """Return rules for every criterion. Those in `kept` stay as they are, and only find their place among the others.

    `capable` says whether the model can write whole rules; by default its size decides. It is not asked about
    the criteria in `unasked`.
    """
    criteria = {criterion.id: criterion for criterion in story.criteria}
    fresh = [draft for draft in read_and_check(story, targets, outline, about) if draft.rule.criterion not in kept]
    drafts = _sort_by_criterion(
        criteria, [*fresh, *(RuleDraft(r, criteria[name].text) for name in kept for r in kept[name].rules)]
    )
    unsure = [c for c in story.criteria if c.id not in kept and targets and _needs_model(c, drafts)]
    for done, criterion in enumerate(unsure):
        on_progress(Progress(f"Asking the model about {story.key}", done, len(unsure), "criteria"))
        if criterion.id in unasked or not gateway.enabled:
            answer = _give_up_doubtful([draft for draft in drafts if draft.rule.criterion == criterion.id])
        else:
            answer = _ask_model(
                criterion, story, targets, outline, drafts, gateway, capable, advice or PatternPrompter()
            )
        drafts = _sort_by_criterion(
            criteria, [*(d for d in drafts if d.rule.criterion != criterion.id), *number_drafts(answer)]
        )
    if unsure or kept:
        on_progress(Progress(f"Asking the model about {story.key}", len(unsure), len(unsure), "criteria"))
        drafts = _cross_check(drafts, targets, doubting=False)
    drafted = {name: _collect_rules(criterion, drafts, targets) for name, criterion in criteria.items()}
    return drafted | {name: replace(drafted[name], gaps=kept[name].gaps) for name in kept}


def read_and_check(
    story: Story, targets: tuple[Target, ...], outline: Outline, about: About | None = None
) -> list[RuleDraft]:
    """Read a story by code alone, and check its drafts against each other."""
    by_id = {target.id: target for target in targets}
    drafts = read_story(story, targets, outline.exception_names, about)
    drafts = doubt_by_narrative([to_example(draft, by_id[draft.rule.target]) for draft in drafts], story.narrative)
    domains = {name: _find_domain(story, by_id[name], drafts) for name in {draft.rule.target for draft in drafts}}
    drafts = [replace(draft, rule=replace(draft.rule, domain=domains[draft.rule.target])) for draft in drafts]
    return _cross_check(number_drafts(drafts), targets)


def _find_domain(story: Story, target: Target, drafts: Sequence[RuleDraft]) -> str:
    """Return the limits on a target's numbers, from the story's prose, a criterion's range or else their names."""
    ranges = [criterion.text for criterion in story.criteria if re.search(r"\b(ranges?|runs?) from\b", criterion.text)]
    text, limits = "\n".join([story.narrative, *ranges]), []
    for parameter in target.parameters:
        name = parameter.name
        whens = [draft.rule.when for draft in drafts if name in free_names(draft.rule.when)]
        stated = [
            number
            for when in whens
            for part in operands(when, ast.And)
            if name in free_names(part)
            for number in constants(part)
        ]
        is_open = stated and not with_documented_limits(parameter, target.doc).limits
        found = read_stated_limits(name, text) or (guess_usual_limits(name, stated) if is_open else ())
        limits += [limit.replace("value", name) for limit in found]
    return all_of(*limits)


def _cross_check(drafts: list[RuleDraft], targets: tuple[Target, ...], *, doubting: bool = True) -> list[RuleDraft]:
    """Settle which rules win over which, and give up those that contradict the story's own examples."""
    for subject in list_ruled_targets(targets, [draft.rule for draft in drafts]):
        drafts = settle_precedence(drafts, subject.book, subject.pool)
        book = RuledTarget(subject.target, targets, [draft.rule for draft in drafts]).book
        drafts = check_drafts(drafts, book, subject.pool, doubting=doubting)
    return drafts


def _sort_by_criterion(criteria: Mapping[str, Criterion], drafts: Sequence[RuleDraft]) -> list[RuleDraft]:
    place = {name: index for index, name in enumerate(criteria)}
    return sorted(drafts, key=lambda draft: place[draft.rule.criterion])


def _needs_model(criterion: Criterion, drafts: Sequence[RuleDraft]) -> bool:
    own = [draft for draft in drafts if draft.rule.criterion == criterion.id]
    return not own or any((draft.unread and not draft.rule.question) or draft.doubts for draft in own)


def _give_up_doubtful(own: list[RuleDraft]) -> list[RuleDraft]:
    return [draft.give_up(f"{draft.doubts[0]}, and no model was asked") if draft.doubts else draft for draft in own]


def _ask_model(
    criterion: Criterion,
    story: Story,
    targets: tuple[Target, ...],
    outline: Outline,
    drafts: Sequence[RuleDraft],
    gateway: Gateway,
    capable: bool | None,
    advice: PatternPrompter,
) -> list[RuleDraft]:
    """Ask the model about one criterion, and return its drafts. None of them has doubts any more."""
    own = [draft for draft in drafts if draft.rule.criterion == criterion.id]
    if capable or (capable is None and not gateway.info.small):
        written = ask_capable_model(criterion, story, targets, outline, drafts, gateway, advice)
        return [*(draft for draft in written if not draft.rule.question), *(d for d in own if d.rule.question)]
    add_patterns = partial(advice.with_patterns, patterns=advice.choose(criterion, story, "rules"), turns=True)
    return ask_small_model(criterion, targets, outline.exception_names, drafts, gateway, add_patterns)


def _collect_rules(criterion: Criterion, drafts: Sequence[RuleDraft], targets: tuple[Target, ...]) -> CriterionRules:
    own = [draft for draft in drafts if draft.rule.criterion == criterion.id]
    rules = [draft.rule for draft in own]
    if criterion.inferred:
        rules = [replace(rule, basis=Basis.MODEL) if rule.basis is Basis.STORY else rule for rule in rules]
    tested = any(rule.effect is not Effect.UNREAD for rule in rules)
    gaps = [
        f'"{shorten(draft.words, 60)}" is not tested: {draft.reason}'
        if tested and not draft.rule.question
        else draft.reason
        for draft in own
        if draft.unread
    ]
    if not own:
        gaps = ["it could not be put in a rule" if targets else "no function or class fits the story; try --target"]
    return CriterionRules(tuple(rules), tuple(dict.fromkeys(gaps)))
