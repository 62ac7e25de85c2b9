"""Says which criteria's rules cover an input, so that a surviving mutant is charged to the right one."""

from collections.abc import Sequence

from storyproof.core.lock import LockedInput
from storyproof.core.rules import Effect, Rule
from storyproof.core.signatures import Role, Target
from storyproof.core.values import Scenario, source
from storyproof.inputs.constraints import find_outside_domain
from storyproof.writers.rules.cross_checks import with_defaults
from storyproof.writers.rules.rulebook import Expected, Rulebook


class RuleCoverage:
    """The rules of some stories, over the functions that they are about."""

    def __init__(self, targets: Sequence[Target], stories: Sequence[Sequence[Rule]]) -> None:
        functions = [target for target in targets if target.role is Role.FUNCTION]
        books = [Rulebook(target, rules) for rules in stories for target in functions if rules]
        self._books = [book for book in books if any(rule.effect is not Effect.UNREAD for rule in book.rules)]

    def __call__(self, scenario: Scenario) -> frozenset[str] | None:
        """Return the criteria that decide what the input gives, or None where no rule speaks of its target."""
        call = scenario.calls[-1]
        books = [book for book in self._books if book.target.id == call.target.id]
        if not books:
            return None
        point = with_defaults(dict(call.arguments), call.target)
        found: set[str] = set()
        is_valid = not find_outside_domain(call.target, point)
        for book in books:
            error = book.error(point)
            parts = ("", *book.parts) if is_valid else ()  # outside the stated domain, only an error can be owed
            for outcome in [error] if error else [book.expect(point, part) for part in parts]:
                # The last rule to act on a value answers for it: a surcharge's tests are the ones that include it.
                rules = outcome.rules[-1:] if isinstance(outcome, Expected) and not outcome.raises else outcome.rules
                found |= {rule.criterion for rule in rules}
        return frozenset(found)


def to_locked_input(scenario: Scenario) -> LockedInput | None:
    """Return an input in the form that the lock file keeps, if it is one call of a function."""
    call = scenario.calls[-1]
    if call.target.role is not Role.FUNCTION:
        return None
    return LockedInput(call.target.id, tuple((name, source(value)) for name, value in call.arguments))
