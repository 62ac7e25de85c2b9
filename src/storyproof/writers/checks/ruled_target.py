"""A target together with its rules, its pool of inputs and, for a method, the way to set its object up."""

import functools
from collections.abc import Sequence

from storyproof.core.rules import Rule
from storyproof.core.signatures import Parameter, Role, Target, Type, TypeKind
from storyproof.core.values import Value
from storyproof.english.reading.objects import HISTORY, find_class_shape, member_name
from storyproof.inputs.constraints import (
    find_outside_domain,
    find_touched_limits,
    holds,
    with_documented_limits,
)
from storyproof.writers.checks.object_set_up import ObjectBuilder, SetUpCalls
from storyproof.writers.checks.pool import make_pool
from storyproof.writers.rules.rulebook import Expected, Point, Rulebook


class RuledTarget:
    """One target under a story's rules."""

    def __init__(self, target: Target, targets: tuple[Target, ...], rules: Sequence[Rule]) -> None:
        self.target = target
        self.book = Rulebook(target, rules)
        self.shape = find_class_shape(target, targets)
        self.builder = ObjectBuilder(self.shape, rules) if self.shape else None

    @functools.cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The target's own parameters, and whatever its rules read or change of the object's state."""
        if not self.shape or self.target.role is Role.CONSTRUCTOR:
            return self.target.parameters
        used = frozenset().union(*(rule.names | {rule.part} for rule in self.book.rules))
        known = self.builder.find_starting_values() if self.builder else {}
        used -= {name for name in map(member_name, self.shape.observers) if name not in known}
        state = [p for p in (*self.shape.state(self.target), *HISTORY) if p.name in used or p.default == "False"]
        return (*self.target.parameters, *(Parameter(p.name, p.type) for p in state))

    @functools.cached_property
    def pool(self) -> list[Point]:
        """The inputs to choose tests from. Each can be set up."""
        pool = make_pool(self.book, self.parameters, self.builder.list_state_values() if self.builder else {})
        return [point for point in pool if self.allows(point) and self.plan_set_up(point) is not None]

    def allows(self, point: Point) -> bool:
        """Say whether an input lies in the stated domain, or is one that the story says the call itself refuses."""
        outside = find_outside_domain(self.target, point)
        if not outside and all(holds(domain, dict(point)) for domain in {rule.domain for rule in self.book.rules}):
            return True
        can_be_built = all(p.type.kind is not TypeKind.RECORD and not p.type.items for p in outside)
        return can_be_built and isinstance(self.book.error(point), Expected)

    def find_touched_limits(self, point: Point) -> list[tuple[str, str, Value]]:
        """Return where an input lies at the edge of its declared domain: the parameter, the limit and the number."""
        doc = self.target.doc
        return [
            (p.name, *edge)
            for p in self.target.parameters
            for edge in find_touched_limits(with_documented_limits(p, doc), point.get(p.name), doc)
        ]

    def plan_set_up(self, point: Point, *, cycled: bool = False) -> SetUpCalls | None:
        """Return the calls that bring an object into an input's state, or None if there are none."""
        if self.target.role is Role.FUNCTION:
            return SetUpCalls()
        return self.builder.plan_set_up(self.target, point, cycled=cycled) if self.builder else None

    def find_observer(self, part: str) -> Target | None:
        """Return the observer of this name, if the target's class has one."""
        return next((g for g in (self.shape.observers if self.shape else ()) if member_name(g) == part), None)

    def type_of(self, part: str) -> Type:
        """Return the type of the result, of one of its fields, or of what an observer shows."""
        if observer := self.find_observer(part):
            return observer.returns
        fields = {field.name: field.type for field in self.target.returns.fields}
        return fields.get(part, Type(TypeKind.UNKNOWN)) if part else self.target.returns


def list_ruled_targets(targets: tuple[Target, ...], rules: Sequence[Rule]) -> list[RuledTarget]:
    """Return the targets that some rule is about."""
    named = {rule.target for rule in rules}
    return [RuledTarget(target, targets, rules) for target in targets if target.id in named]
