"""Finds what a clause says a method does to its object: "adds it to the balance", "leaves the count unchanged"."""

from dataclasses import dataclass

from storyproof.domain.conversion import NUMERIC
from storyproof.domain.rules import Effect
from storyproof.generate.reading.amounts import read_amount
from storyproof.generate.reading.phrases import Found, Phrase
from storyproof.generate.reading.scope import Referent, Scope

_THING = "(the|its|their)? (?P<thing>WORD{1,2})"
_UP = "~add|~credit|~increase|~raise (?=the|its)|~increment|~grow|goes up"
_DOWN = "~deduct|~debit|~decrease|~reduce|~subtract|~lower|~decrement|~drop|goes down|~remove"
_SAME = "as (it|they) (was|were|is)|unchanged|untouched|alone|intact|the same|unaffected"
_UNCHANGED = (
    f"(~leave|~keep) {_THING} ({_SAME})",
    f"with? {_THING} (is|are|~stay|~remain|is left)? ({_SAME})",
    f"(does not|without) (~change|~affect|~alter) ({_THING}|anything)",
    f"({_UP}|{_DOWN}|~change) nothing|nothing is? ({_UP}|{_DOWN}|~change)",
)
_CHANGED = (
    f"(?P<verb>{_UP}|{_DOWN}) {_THING} by (?P<amount>((?!,|and|but) _)+)",
    f"(?P<verb>{_UP}|{_DOWN}) (?P<amount>((?!to|from|,|and) _){{1,4}}) (to|from) {_THING}",
    f"{_THING} is? (?P<verb>{_UP}|{_DOWN}) by (?P<amount>((?!,|and|but) _)+)",
    f"(is|are) (?P<verb>added|credited|deducted|debited|subtracted) ((to|from) {_THING})?",
    f"(?P<verb>~reset|~set) {_THING} back? to (?P<amount>NUM)",
)


@dataclass(frozen=True)
class Change:
    """An effect on one thing that the object shows."""

    part: str
    effect: Effect
    value: str


def take_changes(clause: Phrase, scope: Scope) -> tuple[tuple[Change, ...], Phrase]:
    """The changes that a clause states, and the clause without them."""
    counters = tuple(r for r in scope.state if r.kind in NUMERIC and r.default is None)
    changes: list[Change] = []
    for pattern in (*_UNCHANGED, *_CHANGED) if counters else ():
        for found in reversed(clause.find_all(f"(,? (and|but))? ({pattern})")):
            named = scope.named(found["thing"], counters) if found["thing"] else counters
            stated = [_change(found, scope, part) for part in named]
            if stated and None not in stated and (len(named) == 1 or not found["verb"]):
                changes += filter(None, stated)
                clause = clause[: found.start] + clause[found.end :]
    return tuple(changes), clause


def _change(found: Found, scope: Scope, part: Referent) -> Change | None:
    if not found["verb"]:
        return Change(part.expression, Effect.ADDS, "0")
    amount = read_amount(found["amount"], 0, scope, part) if found["amount"] else None
    own = [q for q in scope.quantities if q not in scope.state and not q.derived]
    if amount and amount.end == len(found["amount"]) and not amount.share and amount.text != part.expression:
        value = amount.text
    elif len(own) == 1 and not found["amount"].search("NUM|PCT|twice|half|double"):
        value = own[0].expression
    else:
        return None
    if found["verb"].match("~reset|~set"):
        return Change(part.expression, Effect.RETURNS, value)
    return Change(part.expression, Effect.ADDS, f"-({value})" if found["verb"].match(_DOWN) else value)
