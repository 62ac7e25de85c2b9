"""From a story's rules to its checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from storyproof.domain.lock import LockedInput
from storyproof.domain.rules import Effect, Rule
from storyproof.domain.signatures import Target
from storyproof.generate.caution import example_point, with_defaults
from storyproof.generate.checks import Check
from storyproof.generate.selection import Selector
from storyproof.generate.subjects import subjects


@dataclass(frozen=True)
class Plan:
    """The checks, and for each criterion what they leave open."""

    checks: tuple[Check, ...]
    gaps: Mapping[str, tuple[str, ...]]


def plan_checks(
    targets: tuple[Target, ...], rules: Sequence[Rule], inputs: Mapping[str, Sequence[LockedInput]], *, judged: bool
) -> Plan:
    """`inputs` are those that each criterion must test. `judged` says that a model or a person had a say."""
    checks: dict[str, Check] = {}
    gaps: dict[str, tuple[str, ...]] = {}
    for subject in subjects(targets, rules):
        selector, target = Selector(subject, judged=judged), subject.target
        for rule in (rule for rule in rules if rule.target == target.id and rule.effect is not Effect.UNREAD):
            wanted = [entry for entry in inputs.get(rule.criterion, ()) if entry.target == target.id]
            points = [example_point(replace(rule, arguments=entry.arguments), target) for entry in wanted]
            selection = selector.select(rule, [with_defaults(point, target) for point in points if point is not None])
            for check in selection.checks:
                checks.setdefault(repr((rule.criterion, check.setup, check.call, check.part, check.claimed)), check)
            if selection.gap and selection.gap not in gaps.get(rule.criterion, ()):
                gaps[rule.criterion] = (*gaps.get(rule.criterion, ()), selection.gap)
    return Plan(tuple(checks.values()), gaps)
