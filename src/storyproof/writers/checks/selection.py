"""Decides what each rule's tests check at the inputs that `traits` picks from the pool.

An *exact* check knows the result. A *loose* one knows only a bound, or the difference from a second call. A rule's
checks leave out the inputs at which another criterion changes the result, so that a failure is charged to the right
criterion.
"""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction

from storyproof.core.conversion import typed
from storyproof.core.expressions import Undefined, constants, evaluate, free_names
from storyproof.core.rules import ADJUSTMENTS, ALWAYS, Effect, Rule
from storyproof.core.values import Call, EnumMember, Value, call_source
from storyproof.core.verdicts import Basis
from storyproof.english.reading.objects import REPEATS, UNTOUCHED
from storyproof.inputs.parts import leaves, measure_complexity
from storyproof.writers.checks.check import Check, CheckKind
from storyproof.writers.checks.pool import measure_margins
from storyproof.writers.checks.ruled_target import RuledTarget
from storyproof.writers.checks.traits import InputPicker
from storyproof.writers.rules.cross_checks import parse_value, read_example_point, with_defaults
from storyproof.writers.rules.rulebook import Expected, Point, Rulebook, Unsettled


@dataclass
class Selection:
    """The checks for one rule, and what they leave open."""

    checks: list[Check] = field(default_factory=list)
    gap: str = ""


class CheckSelector:
    """Selects checks for the rules of one subject. Without `judged`, nothing is checked that needs a judgement."""

    def __init__(self, subject: RuledTarget, *, judged: bool) -> None:
        self.subject, self.book, self.judged = subject, subject.book, judged
        read = {name for r in self.book.rules if r.effect not in (Effect.RAISES, Effect.UNREAD) for name in r.names}
        unread = any(rule.effect is Effect.UNREAD for rule in self.book.rules)
        self.unexplained = {n: v for n, v in with_defaults({}, subject.target).items() if unread and n not in read}
        self.errors = [self.book.error(point) for point in subject.pool]
        self._picker = InputPicker(subject)

    def select(self, rule: Rule, extra: Sequence[Point] = ()) -> Selection:
        """Select a rule's checks. `extra` are inputs that must be among them if the rule covers them."""
        if rule.arguments is not None:
            return self._select_example(rule)
        pool = self.subject.pool
        found = {index: self._check_exactly(rule, point, self.errors[index]) for index, point in enumerate(pool)}
        exact = {index: check for index, check in found.items() if isinstance(check, Check)}
        unsettled = [(pool[index], why) for index, why in found.items() if isinstance(why, Unsettled)]
        # Where another rule gives the same answer, a fault in this one would not show.
        telling = {index: check for index, check in exact.items() if self._decides_alone(rule, index)}
        selection = Selection([exact[index] for index in self._picker.pick(rule, telling or exact)])
        selection.checks += self._check_just_outside(rule, exact)
        selection.checks += self._check_before_adjustment(rule, exact)
        selection.checks += self._check_after_switching(selection.checks, exact)
        for point in extra:
            check = self._check_exactly(rule, point, self.book.error(point))
            selection.checks += [check] if isinstance(check, Check) and self.subject.allows(point) else []
        unknown = [i for i, why in found.items() if isinstance(why, Unsettled) and not why.clash]
        loose = {index: check for index in unknown if (check := self._check_loosely(rule, pool[index]))}
        selection.checks += [loose[index] for index in self._picker.pick(rule, loose)]
        selection.checks = self._keep_stated_inputs(rule, [self._mark_invented(check) for check in selection.checks])
        selection.gap = self._describe_gap(rule, unsettled, tested=bool(exact))
        return selection

    def _mark_invented(self, check: Check) -> Check:
        """Mark a check by whether the story names its input, and whether that lies next to a stated error."""
        errors = [r for r in self.book.rules if r.effect in (Effect.RAISES, Effect.UNREAD) and r.value]
        gaps = measure_margins(self.book, check.point)
        values = leaves(check.call)
        texts = [value for value in values if isinstance(value, str)]

        def touches(rule: Rule) -> bool:
            # Of "5 or more", the story names 5. Of "over 5", and beside an error, it names the next value too.
            reach = 1 if rule in errors or re.search(" [<>] ", rule.when) else 0
            is_near = any(key.startswith(f"{rule.when}@") and abs(gap) <= reach for key, gap in gaps.items())
            return is_near or any(repr(text) in rule.when for text in texts)

        beside_error = any(map(touches, errors))
        is_naive = any(isinstance(value, datetime.datetime) and not value.tzinfo for value in values)
        only_settings = all(value is None or isinstance(value, bool | EnumMember) for value in values)
        said = frozenset().union(*(rule.names for rule in self.book.rules), with_defaults({}, self.book.target))
        made_up = any(
            name not in said and not isinstance(value, bool | EnumMember) for name, value in check.call.arguments
        )
        is_placed = touches(check.rule) or bool(self.subject.find_touched_limits(check.point))
        stated = beside_error or only_settings or (is_placed and not is_naive and not made_up)
        return replace(check, invented=not (stated or check.raises), beside_error=beside_error)

    def _keep_stated_inputs(self, rule: Rule, checks: list[Check]) -> list[Check]:
        """Test a fixed outcome only at inputs that the story names, beside an unread criterion with no condition."""
        unplaced = any(r.effect is Effect.UNREAD and r.when == ALWAYS and not r.value for r in self.book.rules)
        is_fixed = rule.effect is Effect.RETURNS and rule.basis is Basis.STORY and not free_names(rule.value)
        placed = [check for check in checks if not check.invented]
        return placed if unplaced and is_fixed and placed else checks

    def _select_example(self, rule: Rule) -> Selection:
        target = self.subject.target
        point, values = (
            read_example_point(rule, target),
            parse_value(rule.value, self.subject.type_of(rule.part), target),
        )
        if point is None or not (values or rule.effect is Effect.RAISES):
            return Selection(gap=f"the example {rule.in_words()} does not fit the signature")
        check = Check(rule, rule.basis, Call(target, tuple(point.items())), CheckKind.RAISES, raises=rule.value)
        if rule.effect is Effect.RETURNS:
            check = replace(check, claimed=CheckKind.EQUALS, expected=values[0], raises="", part=rule.part)
        return Selection([check])

    def _check_exactly(self, rule: Rule, point: Point, error: Expected | Unsettled | None) -> Check | Unsettled | None:
        """Return the exact check of a rule at an input, why there is none, or None where the rule has no say."""
        if not self.book.applies(rule, point):
            return None
        if rule.effect is Effect.RAISES:
            if isinstance(error, Expected):
                return self._make_check(rule, point, error, CheckKind.RAISES) if error.value == rule.value else None
            return error
        observer = self.subject.find_observer(rule.part)
        refused = isinstance(error, Expected) and observer and any(r.when == rule.when for r in error.rules)
        if (error is not None and not refused) or self._changes_unexplained_default(rule, point):
            return None
        if rule.effect is Effect.ACCEPTS:
            return self._make_check(rule, point, Expected(None, (rule,)), CheckKind.ACCEPTS)
        book = Rulebook(self.book.target, [rule]) if refused else self.book  # a refused call does nothing else
        expected = book.expect(point, rule.part)
        if isinstance(expected, Unsettled):
            return expected if self._builds_on_others(rule) or rule in expected.rules else None
        # A rule's own tests leave out what other criteria add to it, so that their faults are not laid at its door.
        later = expected.rules[expected.rules.index(rule) + 1 :] if rule in expected.rules else ()
        idle = [
            r
            for r in self.book.rules
            if r.effect is Effect.SCALES and r.id not in rule.beats and self.book.applies(r, point)
        ]
        later = (*later, *idle) if rule.effect is Effect.RETURNS else later
        others = [r for r in later if r.criterion != rule.criterion and r.effect in ADJUSTMENTS and r.when != ALWAYS]
        if (
            rule not in expected.rules
            or others
            or any(r.effect is Effect.AT_MOST and r.criterion != rule.criterion for r in later)
        ):
            return None
        check = self._make_check(rule, point, expected, CheckKind.EQUALS)
        return replace(check, raises=error.value) if isinstance(check, Check) and isinstance(error, Expected) else check

    def _builds_on_others(self, rule: Rule) -> bool:
        return rule.effect in ADJUSTMENTS or not rule.names.isdisjoint({"same", *self.book.parts} - {rule.part})

    def _changes_unexplained_default(self, rule: Rule, point: Point) -> bool:
        """Say whether an input changes a default that no rule gives a value for, and so an unread clause may."""
        changed = (name for name, value in self.unexplained.items() if point.get(name, value) != value)
        return any(name not in rule.regardless for name in changed)

    def _make_check(self, rule: Rule, point: Point, expected: Expected, claimed: CheckKind) -> Check | Unsettled:
        subject, set_up = self.subject, self.subject.plan_set_up(point)
        value, type_ = None, subject.type_of(rule.part)
        try:
            if claimed not in (CheckKind.RAISES, CheckKind.ACCEPTS):
                value = typed(expected.value, type_)
        except Undefined:
            return Unsettled((rule,))
        # Money seldom has more than two places. Where a result would, some rounding has gone unsaid.
        if set_up is None or (isinstance(value, Decimal | float) and value != round(value, 2)):
            return Unsettled((rule,))
        basis = replace(expected, relied_on=expected.relied_on + set_up.relied_on).basis
        if claimed is not CheckKind.RAISES and (unstated := self._list_unstated_low_values(rule, point)):
            if min(unstated) < 0:
                return Unsettled()
            basis = Basis.MODEL
        if basis is Basis.MODEL and not self.judged:
            return Unsettled((rule,))
        raises = expected.value if claimed is CheckKind.RAISES else ""
        part = "" if claimed in (CheckKind.RAISES, CheckKind.ACCEPTS) else rule.part
        return Check(
            rule,
            basis,
            self._make_call(point),
            claimed,
            value,
            raises,
            part,
            subject.find_observer(part),
            set_up.calls,
            point=point,
        )

    def _list_unstated_low_values(self, rule: Rule, point: Point) -> list[Value]:
        """Return the arguments of 0 or less that no rule draws a line near. The code may rightly refuse them."""
        found = []
        for name, value in self._make_call(point).arguments:
            if isinstance(value, int | float | Decimal) and not isinstance(value, bool) and value <= 0:
                rules = [r for r in self.book.rules if value == 0 or r is rule or r.effect is Effect.RAISES]
                rules = [r for r in rules if value == 0 or f"{name} > 0" not in r.when]  # that says only "some"
                limits = [limit for r in rules if name in free_names(r.when) for limit in constants(r.when)]
                reach = 1 if value == 0 else 0
                found += [] if any(isinstance(limit, Fraction) and limit <= reach for limit in limits) else [value]
        return found

    def _make_call(self, point: Point) -> Call:
        target = self.subject.target
        return Call(target, tuple((p.name, point[p.name]) for p in target.parameters if p.name in point))

    def _check_loosely(self, rule: Rule, point: Point) -> Check | None:
        """Check a bound on the result, or how it differs from that of a second call, where its value is not known."""
        try:
            value = evaluate(rule.value, self.book.bind_names(point)) if rule.effect in ADJUSTMENTS else None
        except Undefined:
            return None
        bounds = {Effect.AT_MOST: CheckKind.AT_MOST, Effect.AT_LEAST: CheckKind.AT_LEAST}
        if rule.effect in bounds and not any(
            rule.id in r.beats and self.book.applies(r, point) for r in self.book.rules
        ):
            guessed = Expected(
                value, (rule,), assumed=any(r.effect is Effect.UNREAD and r.when != ALWAYS for r in self.book.rules)
            )
            check = self._make_check(rule, point, guessed, bounds[rule.effect])
            return check if isinstance(check, Check) else None
        whole = rule.effect is Effect.ADDS or (rule.effect is Effect.SCALES and isinstance(value, int))
        limited = any(r.effect in bounds for r in self.book.rules)
        for name in sorted(free_names(rule.when)) if whole and not limited and not self.subject.shape else ():
            other = {**point, name: not point[name]} if isinstance(point.get(name), bool) else point
            differing = [r for r in self.book.rules if self.book.applies(r, point) != self.book.applies(r, other)]
            claimed = CheckKind.EXCEEDS_BY if rule.effect is Effect.ADDS else CheckKind.TIMES
            check = self._make_check(rule, point, Expected(value, (rule,), assumed=True), claimed)
            if differing == [rule] and isinstance(check, Check):
                return replace(check, other=self._make_call(other))
        return None

    def _decides_alone(self, rule: Rule, index: int) -> bool:
        if self._picker.has_edits and rule.effect is not Effect.RAISES:
            edits = self.book.expect(self.subject.pool[index]).rules[1:]
            return all(edit.criterion == rule.criterion or edit.fallback for edit in edits)
        rivals = [r for r in self.book.rules if (r.effect, r.value) == (rule.effect, rule.value) and not r.fallback]
        return not any(r.criterion != rule.criterion and self.book.applies(r, self.subject.pool[index]) for r in rivals)

    def _find_inputs_beside(self, rule: Rule) -> Iterator[int]:
        """Yield the valid inputs that a rule does not apply to, and that are next to one of its limits."""
        outside = [
            (index, key, abs(gap))
            for index, point in enumerate(self.subject.pool)
            if self.errors[index] is None and not self.book.applies(rule, point)
            for key, gap in self._picker.margins[index].items()
            if key.startswith(f"{rule.when}@") and abs(gap) <= 1
        ]
        closest = {key: gap for _, key, gap in sorted(outside, key=lambda entry: -entry[2])}
        yield from dict.fromkeys(index for index, key, gap in outside if gap == closest[key])

    def _check_just_outside(self, rule: Rule, exact: dict[int, Check]) -> Iterator[Check]:
        """Yield checks that a fixed outcome no longer comes past a limit that no other criterion draws."""
        fixed = rule.effect is Effect.RAISES or (rule.effect is Effect.RETURNS and not free_names(rule.value))
        if not (fixed and exact) or rule.fallback:
            return
        limits = {value for value in constants(rule.when) if isinstance(value, Fraction)}
        errors = [r for r in self.book.rules if r.effect is Effect.RAISES or (r.effect is Effect.UNREAD and r.value)]
        unknown_errors = any(r.effect is Effect.UNREAD for r in errors)
        # Among tiers, an input that none covers is a gap in the story, and either neighbour may rightly take it.
        tiers = [
            r for r in self.book.rules if r.effect is Effect.RETURNS and r.value != rule.value and r.when != ALWAYS
        ]
        all_read = all(r.effect is not Effect.UNREAD for r in self.book.rules)
        all_read = all_read and not any(free_names(r.when) == free_names(rule.when) for r in tiers)
        near: dict[int, Check] = {}
        for index in self._find_inputs_beside(rule):
            point, there = self.subject.pool[index], self.book.expect(self.subject.pool[index], rule.part)
            drawn = {
                v for r in there.rules for v in constants(r.when) if isinstance(v, Fraction) and r.names & rule.names
            }
            if isinstance(there, Unsettled) and rule.effect is Effect.RAISES and not unknown_errors:
                there = Expected(None, (), assumed=True)  # no criterion that is in a rule would notice an error here
            elif there == Unsettled() and all_read and " == " not in rule.when:
                there = Expected(None, (), assumed=True)  # the story is silent here, but a limit is drawn for a reason
            elif not isinstance(there, Expected) or any(abs(a - b) <= 1 for a in limits for b in drawn):
                continue
            outcome = replace(there, value=None, relied_on=(*there.relied_on, rule))
            if rule.effect is Effect.RAISES:
                check = self._make_check(rule, point, outcome, CheckKind.ACCEPTS)
            elif there.value != (value := evaluate(rule.value, {})):
                check = self._make_check(rule, point, replace(outcome, value=value), CheckKind.DIFFERS)
            else:
                continue
            near |= {index: check} if isinstance(check, Check) else {}
        yield from (near[index] for index in self._picker.pick(rule, near, only=("nearest",))[:8])

    def _check_before_adjustment(self, rule: Rule, exact: dict[int, Check]) -> Iterator[Check]:
        """Yield checks that the result is unadjusted just short of the limit at which an adjustment starts."""
        if rule.effect not in (Effect.ADDS, Effect.SCALES) or not exact or self.subject.shape:
            return
        near: dict[int, Check] = {}
        for index in self._find_inputs_beside(rule):
            point = self.subject.pool[index]
            expected = self.book.expect(point, rule.part)
            if isinstance(expected, Expected) and len(expected.rules) == 1:
                check = self._make_check(
                    rule, point, replace(expected, relied_on=(*expected.relied_on, rule)), CheckKind.EQUALS
                )
                near |= {index: check} if isinstance(check, Check) else {}
        closest = self._picker.pick(rule, near, only=("nearest",))
        yield from (near[index] for index in closest)

    def _check_after_switching(self, chosen: list[Check], exact: dict[int, Check]) -> Iterator[Check]:
        """Yield checks that an object works as before once it has been switched on and off again."""
        for index, check in [(index, check) for index, check in exact.items() if check in chosen[:2]]:
            set_up = self.subject.plan_set_up(self.subject.pool[index], cycled=True)
            if self.judged and set_up and set_up.calls != check.setup and check.claimed is CheckKind.EQUALS:
                yield replace(check, setup=set_up.calls, basis=Basis.MODEL)

    def _describe_gap(self, rule: Rule, unsettled: list[tuple[Point, Unsettled]], *, tested: bool) -> str:
        """Return what a rule's checks leave open, in words."""
        if not self.subject.pool:
            return f"no inputs can be made for {self.subject.target.name}"
        for point, why in sorted(unsettled, key=lambda entry: measure_complexity(dict(entry[0]))):
            call = call_source(self._make_call(point))
            others = sorted({r.criterion for r in why.rules} - {rule.criterion})
            if why.clash and rule in why.rules:
                return f"the story does not say how it combines with {', '.join(others) or 'itself'}, as in {call}"
            if any(r.effect is Effect.UNREAD for r in why.rules) and (
                not tested or rule in why.rules or self._builds_on_others(rule)
            ):
                return f"{call} also depends on {', '.join(others) or 'a part'} that is not in a rule"
        if tested and re.search(rf"{UNTOUCHED}|{REPEATS} == [1-9]", rule.when):
            return "it is tested after only one of the sequences of calls that lead to it"
        if tested:
            return ""
        return "its exact result cannot be worked out from the story" if unsettled else ""
