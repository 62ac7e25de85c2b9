"""Finds the calls that bring a new object into the state that an input asks for, using only what rules say."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from storyproof.domain.conversion import exact, typed
from storyproof.domain.expressions import Undefined
from storyproof.domain.rules import Effect, Rule
from storyproof.domain.signatures import Kind, Role, Target
from storyproof.domain.values import Call, Value
from storyproof.generate.checks.domains import candidates, mentions
from storyproof.generate.rules.objects import Shape, member_name
from storyproof.generate.rules.rulebook import Expected, Point, Rulebook


@dataclass(frozen=True)
class Staging:
    """The calls to make first, and the rules trusted to say what they do."""

    calls: tuple[Call, ...] = ()
    relied_on: tuple[Rule, ...] = ()


class Stage:
    """Sets up objects of one class."""

    def __init__(self, shape: Shape, rules: Sequence[Rule]) -> None:
        self.shape = shape
        self.birth = Rulebook(shape.constructor, rules)
        self.books = [Rulebook(method, rules) for method in shape.methods]
        said = mentions(self.birth.rules)
        options = {
            p.name: candidates(p, said, shape.constructor) for p in shape.constructor.parameters if p.default is None
        }
        self.plain = {
            name: next((v for v in values if self.birth.error(_firsts(options) | {name: v}) is None), values[0])
            for name, values in options.items()
            if values
        }
        self.buildable = len(self.plain) == len(options)

    def starting_values(self) -> dict[str, Value]:
        """What each gauge shows on a plain new object, where a rule says."""
        shown = {member_name(g): (self.birth.expect(self.plain, member_name(g)), g) for g in self.shape.gauges}
        return {name: _as(value, gauge) for name, (value, gauge) in shown.items() if isinstance(value, Expected)}

    def reach(self, target: Target, point: Point, *, cycled: bool = False) -> Staging | None:
        """Calls that lead to a point's state. With `cycled`, a switch that ends up off is first switched on."""
        if target.role is Role.CONSTRUCTOR:
            return Staging()
        own = {parameter.name for parameter in target.parameters}
        state = {name: value for name, value in point.items() if name not in own}
        made_with = self.plain | {p.name: state[p.name] for p in self.shape.constructor.parameters if p.name in state}
        if not self.buildable or self.birth.error(made_with) is not None:
            return None
        calls, relied_on = [Call(self.shape.constructor, tuple(made_with.items()))], list[Rule]()
        for gauge in (g for g in self.shape.gauges if member_name(g) in state.keys() - made_with.keys()):
            staging = next(self._towards(gauge, state, made_with), None)
            if staging is None:
                return None
            calls += staging.calls
            relied_on += staging.relied_on
        for switch in self.shape.switches:
            if state.get(switch.name):
                calls.append(Call(switch.on))
            elif cycled and switch.off and switch.name in state:
                calls += [Call(switch.on), Call(switch.off)]
        return Staging(tuple(calls), tuple(relied_on))

    def _towards(self, gauge: Target, state: Point, made_with: Point) -> Iterator[Staging]:
        """Ways to make one gauge show its value: it does from birth, or one call moves it there."""
        name = member_name(gauge)
        start = self.birth.expect(made_with, name)
        if not isinstance(start, Expected):
            return
        if start.value == exact(state[name]):
            yield Staging((), start.rules)
        if gauge.returns.kind is Kind.BOOL:
            return
        before = {**made_with, **dict.fromkeys((s.name for s in self.shape.switches), False), name: _as(start, gauge)}
        for book in (book for book in self.books if len(book.target.parameters) == 1):
            parameter = book.target.parameters[0]
            try:
                arguments = {parameter.name: typed(abs(exact(state[name]) - start.value), parameter.type)}
            except Undefined:
                continue
            after = book.error(before | arguments) or book.expect(before | arguments, name)
            if isinstance(after, Expected) and not after.raises and after.value == exact(state[name]):
                yield Staging((Call(book.target, tuple(arguments.items())),), start.rules + after.rules)


def changes_state(rule: Rule, shape: Shape | None) -> bool:
    return bool(shape and rule.effect is not Effect.UNREAD and rule.part in map(member_name, shape.gauges))


def _firsts(options: dict[str, list[Value]]) -> dict[str, Value]:
    return {name: values[0] for name, values in options.items() if values}


def _as(expected: Expected, gauge: Target) -> Value:
    try:
        return typed(expected.value, gauge.returns)
    except Undefined:
        return None
