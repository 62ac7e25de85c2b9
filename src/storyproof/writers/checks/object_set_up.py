"""Finds the calls that bring a new object into the state that an input asks for, using only what rules say."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from storyproof.core.conversion import NUMERIC, exact, typed
from storyproof.core.expressions import Undefined, constants
from storyproof.core.rules import Effect, Rule
from storyproof.core.signatures import Role, Target, TypeKind
from storyproof.core.values import Call, Value
from storyproof.english.reading.objects import REPEATS, UNTOUCHED, ClassShape, member_name
from storyproof.inputs.candidates import KEY, find_mentions, list_candidates
from storyproof.writers.rules.rulebook import Expected, Point, Rulebook

MAX_CALLS = 6  # to bring one observer to its value
MAX_REPEATS = 12


@dataclass(frozen=True)
class SetUpCalls:
    """The calls to make first, and the rules trusted to say what they do."""

    calls: tuple[Call, ...] = ()
    relied_on: tuple[Rule, ...] = ()


class ObjectBuilder:
    """Sets up objects of one class."""

    def __init__(self, shape: ClassShape, rules: Sequence[Rule]) -> None:
        self.shape, self.rules = shape, rules
        self.constructor_book = Rulebook(shape.constructor, rules)
        self.books = [Rulebook(method, rules) for method in shape.methods]
        said = find_mentions(self.constructor_book.rules)
        options = {
            p.name: list_candidates(p, said, shape.constructor)
            for p in shape.constructor.parameters
            if p.default is None
        }
        self.plain = {
            name: next(
                (v for v in values if self.constructor_book.error(_take_firsts(options) | {name: v}) is None), values[0]
            )
            for name, values in options.items()
            if values
        }
        self.searched: dict[str, SetUpCalls | None] = {}
        self.buildable = len(self.plain) == len(options)

    def find_starting_values(self) -> dict[str, Value]:
        """Return what each observer shows on a plain new object, where a rule says."""
        shown = {
            member_name(g): (self.constructor_book.expect(self.plain, member_name(g)), g) for g in self.shape.observers
        }
        return {
            name: _convert_for_observer(value, observer)
            for name, (value, observer) in shown.items()
            if isinstance(value, Expected)
        }

    def list_state_values(self) -> dict[str, list[Value]]:
        """Return all the values of the state that has few: the texts that rules give an observer, and the repeats."""
        rules = [
            rule
            for book in (self.constructor_book, *self.books)
            for rule in book.rules
            if rule.effect is Effect.RETURNS
        ]
        names = [member_name(observer) for observer in self.shape.observers if observer.returns.kind is TypeKind.STR]
        return {REPEATS: list(range(MAX_REPEATS + 1))} | {
            n: list(dict.fromkeys(v for r in rules if r.part == n for v in constants(r.value))) for n in names
        }

    def plan_set_up(self, target: Target, point: Point, *, cycled: bool = False) -> SetUpCalls | None:
        """Return calls that lead to a point's state. With `cycled`, a switch that ends up off is first switched on."""
        if target.role is Role.CONSTRUCTOR:
            return SetUpCalls()
        own = {parameter.name for parameter in target.parameters}
        state = {name: value for name, value in point.items() if name not in own}
        keys = {key.name for observer in self.shape.observers for key in observer.parameters}
        if not self.buildable or any(point.get(key, KEY) != KEY for key in keys):
            return None
        made = next(
            filter(
                None,
                (
                    self._plan_from_constructor(made_with, state, cycled)
                    for made_with in self._list_constructor_arguments(state)
                ),
            ),
            None,
        )
        if made is None or not 0 <= (repeats := state.get(REPEATS, 0)) <= MAX_REPEATS:
            return None
        again = Call(target, tuple((p.name, point[p.name]) for p in target.parameters if p.name in point))
        book = Rulebook(target, self.rules)
        if any(
            book.error({**point, REPEATS: count, UNTOUCHED: len(made.calls) + count == 1}) for count in range(repeats)
        ):
            return None
        calls = (*made.calls, *[again] * repeats)
        return replace(made, calls=calls) if state.get(UNTOUCHED, len(calls) == 1) == (len(calls) == 1) else None

    def _plan_from_constructor(self, made_with: dict[str, Value], state: Point, cycled: bool) -> SetUpCalls | None:
        if self.constructor_book.error(made_with) is not None:
            return None
        calls, relied_on = [Call(self.shape.constructor, tuple(made_with.items()))], list[Rule]()
        for observer in (g for g in self.shape.observers if member_name(g) in state.keys() - made_with.keys()):
            goal = repr((observer.id, state[member_name(observer)], made_with))
            if goal not in self.searched:
                self.searched[goal] = next(self._search_calls(observer, state, made_with), None)
            if (set_up := self.searched[goal]) is None:
                return None
            calls += set_up.calls
            relied_on += set_up.relied_on
        for switch in self.shape.switches:
            if state.get(switch.name) and Rulebook(switch.on, self.rules).error({**state, switch.name: False}):
                return None
            if state.get(switch.name):
                calls.append(Call(switch.on))
            elif cycled and switch.off and switch.name in state:
                calls += [Call(switch.on), Call(switch.off)]
        return SetUpCalls(tuple(calls), tuple(relied_on))

    def _search_calls(self, observer: Target, state: Point, made_with: Point) -> Iterator[SetUpCalls]:
        """Yield the ways to make one observer show its value: it does on a new object, or calls move it there."""
        name, wanted = member_name(observer), exact(state[member_name(observer)])
        start = self.constructor_book.expect(made_with, name)
        if not isinstance(start, Expected):
            return
        before = {**made_with, **dict.fromkeys((switch.name for switch in self.shape.switches), False)}
        reached, queue = {start.value}, [(start.value, SetUpCalls((), start.rules))]
        for value, so_far in queue:
            if value == wanted:
                yield so_far
            elif len(so_far.calls) < MAX_CALLS:
                gap = abs(wanted - value) if observer.returns.kind in NUMERIC else None
                for book, arguments in self._list_moves(gap):
                    point = before | {name: value} | arguments
                    after = book.error(point) or book.expect(point, name)
                    if not isinstance(after, Expected) or after.raises or after.value in reached:
                        continue
                    if gap is None or abs(wanted - after.value) < gap:
                        reached.add(after.value)
                        call = Call(book.target, tuple(arguments.items()))
                        queue.append((after.value, SetUpCalls((*so_far.calls, call), so_far.relied_on + after.rules)))

    def _list_moves(self, amount: Value) -> Iterator[tuple[Rulebook, dict[str, Value]]]:
        """Yield the calls that may move an observer by an amount, or with None to another label."""
        for book in self.books:
            required = [p for p in book.target.parameters if p.default is None or p.type.kind in NUMERIC]
            numbers = [p for p in required if p.type.kind is not TypeKind.STR]
            try:
                arguments = {p.name: typed(amount, p.type) if p in numbers else KEY for p in required}
            except Undefined:
                continue
            if len(numbers) <= (amount is not None):
                yield book, arguments

    def _list_constructor_arguments(self, state: Point) -> Iterator[dict[str, Value]]:
        """Yield the plain arguments, and then those that an observer starts from set to its value."""
        made_with = self.plain | {p.name: state[p.name] for p in self.shape.constructor.parameters if p.name in state}
        yield made_with
        starts = [
            r for r in self.constructor_book.rules if r.part in state and r.value in self.plain.keys() - state.keys()
        ]
        if starts:
            yield made_with | {rule.value: state[rule.part] for rule in starts}


def _take_firsts(options: dict[str, list[Value]]) -> dict[str, Value]:
    return {name: values[0] for name, values in options.items() if values}


def _convert_for_observer(expected: Expected, observer: Target) -> Value:
    try:
        return typed(expected.value, observer.returns)
    except Undefined:
        return None
