"""The smallest tests in a condition: one comparison, one flag, one choice, one property of a text or a list."""

import datetime
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from storyproof.domain.rules import all_of, any_of, negation
from storyproof.domain.signatures import Kind
from storyproof.generate.reading.comparisons import Bound, Comparison, find_comparisons
from storyproof.generate.reading.english import AUXILIARIES, DETERMINERS, WEEKDAYS, is_related, root, roots
from storyproof.generate.reading.phrases import Found, Phrase
from storyproof.generate.reading.scope import ITEM, Referent, Scope, noun_end
from storyproof.generate.reading.units import DAY, spell

_MOMENTS = (Kind.DATE, Kind.DATETIME)
_DAY = f"({'|'.join(f'~{name}' for name in WEEKDAYS)})"
DAYS = f"((?P<end>~weekend)|(?P<week>~weekday)|{_DAY} (?P<to>to|through) {_DAY}|{_DAY} ((,|or|and)+ (on|a)* {_DAY})*)"
_NEGATED = """(not|no|non|without|never|neither|nor|~lack|other than|outside)
    (a|an|the|any|be|been|being|have|has|having|hold|marked|flagged|as|yet|on|in|for|from|to|of|currently){0,3} $"""


@dataclass(frozen=True)
class Atom:
    """A test that the tokens from `start` to `end` spell. Atoms about one thing share their `variable`."""

    start: int
    end: int
    text: str
    variable: str
    within: str = ""
    doubts: tuple[str, ...] = ()
    subject: tuple[Referent, ...] = ()
    value: str | None = None  # for an atom that says which value a choice, a flag or a quantity has
    bare: bool = False  # nothing but its place says that its number is a value of its subject
    repeats: bool = False  # `variable` counts how many times over the condition holds
    limits: tuple[str, ...] = ()  # the one-sided tests that a comparison is made of


class AtomFinder:
    """Finds the atoms of one phrase. Each token belongs to one atom at most."""

    def __init__(self, phrase: Phrase, scope: Scope, subject: tuple[Referent, ...], *, inclusive: bool) -> None:
        self.phrase = phrase
        self.scope = scope
        self.subject = subject
        self.inclusive = inclusive
        self.taken: set[int] = set()
        self.atoms: list[Atom] = []

    def add(self, atom: Atom, *, claim: tuple[int, int] | None = None) -> None:
        span = set(range(*(claim or (atom.start, atom.end))))
        if not span & self.taken:
            self.taken |= span
            self.atoms.append(atom)

    def free_start(self, end: int) -> int:
        """Where the unclaimed stretch that ends at an index begins."""
        return max((index + 1 for index in self.taken if index < end), default=0)

    def negated(self, start: int) -> tuple[bool, int]:
        """Whether the words before an index negate what starts there, and where they begin."""
        begin = self.free_start(start)
        found = self.phrase[begin:start].search(_NEGATED)
        return (True, begin + found.start) if found else (False, start)

    def find_comparisons(self) -> None:
        comparisons = [c for c in find_comparisons(self.phrase, self.scope) if c.start not in self.taken]
        for index, comparison in enumerate(comparisons):
            limit = comparisons[index + 1].start if index + 1 < len(comparisons) else len(self.phrase)
            if atom := self._compare(comparison, limit):
                self.add(atom, claim=(comparison.start, comparison.end))
                self.taken |= {i for i in range(atom.start, atom.end) if not self._is_setting(i)}
                self.subject = atom.subject

    def _is_setting(self, index: int) -> bool:
        """Whether a token inside a comparison's subject may yet be part of a flag or a choice."""
        token, word = self.phrase.tokens[index], self.phrase[index : index + 1]
        if word.match("and|or|,|plus|minus"):
            return False
        return token.key == "STR" or not any(quantity.fit(word) for quantity in self.scope.quantities)

    def _compare(self, comparison: Comparison, limit: int) -> Atom | None:
        subject = _Subject(self, comparison, limit).find()
        if not subject:
            return None
        tests, doubts = [], list(subject.doubts)
        for referent in subject.referents:
            sides = [self._side(referent, bound) for bound in comparison.bounds]
            if None in sides:
                return None
            doubts += [side[1] for side in sides if side and side[1]]
            test = (any_of if comparison.either else all_of)(*(side[0] for side in sides if side))
            tests.append(negation(test) if comparison.outside else test)
        first = subject.referents[0]
        if comparison.bare and first.fit(self.phrase[subject.start : subject.end]) < 1:
            doubts.append(f"{self.phrase[comparison.start : comparison.end]} is taken to be {first.name}")
        others = [bound.other for bound in comparison.bounds if bound.other]
        within = next((r.within for r in (*subject.referents, *others) if r.within), "")
        equal = comparison.bounds[0].operator == "==" and len(tests) == len(comparison.bounds) == 1
        return Atom(
            min(subject.start, comparison.start),
            max(subject.end, comparison.end),
            (all_of if subject.jointly else any_of)(*tests),
            first.expression,
            within,
            tuple(doubts),
            subject.referents,
            tests[0].partition(" == ")[2] if equal else None,
            bare=comparison.bare,
            limits=tuple(side[0] for side in sides if side) if len(tests) == 1 and not comparison.outside else (),
        )

    def _side(self, referent: Referent, bound: Bound) -> tuple[str, str] | None:
        operator = bound.operator.rstrip("=") if bound.loose and not self.inclusive else bound.operator
        token, is_moment = bound.token, referent.kind in _MOMENTS
        if token is None:
            same_kind = bound.other and (bound.other.kind in _MOMENTS) == is_moment
            return (f"{referent.expression} {operator} {bound.expression}", "") if same_kind else None
        if bound.from_other and bound.other:
            pair = (referent.expression, bound.other.expression)[:: -1 if bound.from_other == "-" else 1]
            gap = f"({pair[0]} - {pair[1]}).days" if referent.kind is Kind.DATE else f"{pair[0]} - {pair[1]}"
            gap = f"abs({gap})" if bound.from_other == "abs" else gap
            measure = replace(referent, expression=gap, kind=Kind.INT, unit=DAY if is_moment else referent.unit)
            plain = replace(bound, other=None, from_other="")
            return None if referent.kind is Kind.DATETIME else self._side(measure, plain)
        if token.key == "DATE" and referent.kind is Kind.DATE:
            day = datetime.date.fromisoformat(token.text)
            return f"{referent.expression} {operator} date({day.year}, {day.month}, {day.day})", ""
        if is_moment or token.key == "DATE" or not (converted := self.scope.convert(token, bound.unit, referent)):
            return None
        return f"{referent.expression} {operator} {spell(converted[0])}", converted[1]

    def find_counts(self) -> None:
        """Read "is late" as more than no days late."""
        for found in self.phrase.find_all("(is|are|was) (?P<not>not)? (?P<word>WORD) (?=,|and|or|$)"):
            counts = [q for q in self.scope.quantities if q.unit and len(q.words) > 1 and q.fit(found["word"]) >= 2]
            if len(counts) == 1 and not any(flag.fit(found["word"]) >= 1 for flag in self.scope.flags):
                test = f"{counts[0].expression} {'<=' if found['not'] else '>'} 0"
                doubt = f'"{found["word"]}" is taken to mean {test}'
                self.add(Atom(found.start, found.end, test, counts[0].expression, doubts=(doubt,)))

    def find_choices(self) -> None:
        for choice in self.scope.choices:
            runs: list[list[tuple[int, str]]] = []
            for index, value in self._mentions(choice):
                gap = self.phrase[runs[-1][-1][0] + 1 : index] if runs else None
                if gap is not None and gap.match("WORD? (,|and|or|nor|per)+ (a|an|the)* $"):
                    runs[-1].append((index, value))
                else:
                    runs.append([(index, value)])
            for run in runs:
                values = list(dict.fromkeys(value for _, value in run))
                negated, start = self.negated(run[0][0])
                test = membership(choice.expression, values, negated=negated)
                only = repr(values[0]) if len(values) == 1 and not negated else None
                self.add(Atom(start, run[-1][0] + 1, test, choice.expression, choice.within, value=only))

    def _mentions(self, choice: Referent) -> Iterator[tuple[int, str]]:
        for index, token in enumerate(self.phrase):
            if index in self.taken:
                continue
            for value in choice.values:
                plain = value.lower().replace(" ", "_").replace("-", "_")
                if token.key == "STR":
                    same = token.text == value or (choice.kind is Kind.ENUM and token.text.lower() == plain)
                elif len(value) == 1 or plain in DETERMINERS | AUXILIARIES:
                    same = token.text == value and index > 0
                else:
                    same = token.key in (plain, f"{plain}s", f"{plain}es")
                if same:
                    yield index, value
                    break

    def find_flags(self) -> None:
        for index, token in enumerate(self.phrase):
            if index in self.taken or not token.is_word:
                continue
            for flag in self.scope.flags:
                if atom := self._flag(flag, index):
                    self.add(atom)
                    break

    def _flag(self, flag: Referent, index: int) -> Atom | None:
        word, name = self.phrase.tokens[index].key, root(flag.name)
        doubts: tuple[str, ...] = ()
        opposite = any(word.startswith(p) and root(word[len(p) :]) == name for p in ("un", "non", "in", "dis"))
        if not is_related(root(word), name) and not opposite:
            rivals = frozenset().union(*(r.words for r in (*self.scope.referents, self.scope.result) if r != flag))
            partly = root(word) in flag.words - rivals
            if not partly or flag.expression in self.scope.named_flags or self._has(flag):
                return None
            whole = flag.words <= {root(token.key) for token in self.phrase[index : index + 4]}
            doubts = () if whole else (f'"{word}" is taken to mean {flag.expression}',)
            if whole and self.phrase[index : index + 4].search("not|no"):
                return None
        negated, start = self.negated(index)
        stated = self.phrase.match(
            "(flag|option)? (is|is? set to) (?P<no>not)? (true|yes|set|(?P<off>false|no (?!WORD)|no (?=and|then)))",
            index + 1,
        )
        if stated:
            negated ^= bool(stated["no"]) ^ bool(stated["off"])
        holds = negated == opposite
        text = flag.expression if holds else f"not {flag.expression}"
        end = stated.end if stated else index + 1
        return Atom(start, end, text, flag.expression, flag.within, doubts, value=str(holds))

    def _has(self, flag: Referent) -> bool:
        return any(atom.variable == flag.expression for atom in self.atoms)

    def find_weekdays(self) -> None:
        days = [q for q in self.scope.quantities if q.kind in _MOMENTS]
        for found in self.phrase.find_all(DAYS):
            negated, start = self.negated(found.start)
            named = self.scope.named(found.before[-6:], tuple(days)) or days
            if len(named) == 1:
                test = membership(f"{named[0].expression}.weekday()", weekdays(found), negated=negated)
                self.add(Atom(start, found.end, test, named[0].expression, named[0].within))
            elif not negated and (count := days_within(self.scope, weekdays(found))):
                doubt = "it is taken to be about each such day between the two dates"
                self.add(Atom(start, found.end, f"{count} > 0", count, doubts=(doubt,), repeats=True))


def weekdays(found: Found) -> list[int]:
    """The numbers of the days that a match names."""
    words = [token.key.removesuffix("s") for token in found.phrase[found.start : found.end]]
    numbers = [WEEKDAYS.index(word) for word in words if word in WEEKDAYS]
    if found["to"]:
        return [(numbers[0] + step) % 7 for step in range((numbers[1] - numbers[0]) % 7 + 1)]
    return [5, 6] if found["end"] else [0, 1, 2, 3, 4] if found["week"] else numbers


def days_within(scope: Scope, days: list[int]) -> str | None:
    """An expression for how many days from the first date up to the second fall on the given weekdays."""
    ends = [q.expression for q in scope.quantities if q.kind is Kind.DATE and not q.within]
    test = membership("day.weekday()", days)
    return f"len([day for day in dates({ends[0]}, {ends[1]}) if {test}])" if len(ends) == 2 else None


def membership(expression: str, values: list[str] | list[int], *, negated: bool = False) -> str:
    if len(values) == 1:
        return f"{expression} {'!=' if negated else '=='} {values[0]!r}"
    return f"{expression} {'not in' if negated else 'in'} {tuple(values)!r}"


@dataclass(frozen=True)
class _Named:
    referents: tuple[Referent, ...]
    start: int
    end: int
    jointly: bool = False
    doubts: tuple[str, ...] = ()


class _Subject:
    """Decides what one comparison is about, from the words around it."""

    def __init__(self, finder: AtomFinder, comparison: Comparison, limit: int) -> None:
        self.finder, self.comparison, self.limit = finder, comparison, limit
        self.phrase, self.scope = finder.phrase, finder.scope
        bound = comparison.bounds[-1]
        self.unit = bound.unit
        moment = bound.other.kind in _MOMENTS if bound.other else bool(bound.token and bound.token.key == "DATE")
        self.candidates = tuple(
            q
            for q in self.scope.quantities
            if q != bound.other
            and (q.kind in _MOMENTS) == moment
            and not (self.unit and q.unit and q.unit.dimension != self.unit.dimension)
        )

    def find(self) -> _Named | None:
        if future := self._after_the_call():
            return future
        after, before = self._after(), self._before()
        by_name = after and after.referents[0].fit(self.phrase[after.start : after.end] + self.comparison.noun) >= 1
        if after and before and len(before.referents) == 1 and before.referents != after.referents:
            weak = before.referents[0].fit(self.phrase[before.start : before.end]) < 1
            if by_name and (weak or self.comparison.adjective or self.comparison.bare):
                return after
            if by_name and not self.phrase[before.end : self.comparison.start].match("(is|are|of|:)+ $"):
                return after
        return before or after or self._implied()

    def _before(self) -> _Named | None:
        end = self.comparison.start
        start = self.finder.free_start(end)
        window = self.phrase[start:end]
        pieces: list[tuple[int, int, tuple[Referent, ...]]] = []
        edges = [-1, *(found.start for found in window.find_all("and|or|,|plus|minus")), len(window)]
        for left, right in itertools.pairwise(edges):
            words = [i for i in range(left + 1, right) if self.scope.named(window[i : i + 1], self.candidates)]
            if words:
                pieces.append((start + words[0], start + words[-1] + 1, self._nearest(window[left + 1 : right])))
        while len(pieces) > 1 and not self._is_listed(*pieces[0], pieces[1][0]):
            pieces.pop(0)
        if not pieces or self.phrase[pieces[-1][1] : end].search(", (?!$)|or"):
            return None
        first, last = pieces[0][0], pieces[-1][1]
        referents = tuple(dict.fromkeys(referent for *_, named in pieces for referent in named))
        words = self.phrase[max(start, first - 3) : end]
        if len(referents) > len(pieces) and not words.search("either|any|both|each|a|an|all"):
            return None
        if len(referents) > 1 and words.search("plus|minus|sum|combined|together|add up|total of"):
            return self._sum(referents, first, last)
        if len(referents) == 1 and referents[0].within and words.search("sum|combined|together|add up|total"):
            total = f"sum({referents[0].expression} for {ITEM} in {referents[0].within})"
            return _Named((replace(referents[0], expression=total, within=""),), first, last)
        return _Named(referents, first, last, jointly=bool(words.search("_ and _|both") and not words.search("or")))

    def _after_the_call(self) -> _Named | None:
        """In "would take the balance above 100", the subject is the balance once the argument is added."""
        found = self.phrase[: self.comparison.start].search(
            "would (take|bring|push|make|raise|leave|put|drop|lower) (the|its)? (?P<what>WORD{1,2}) (to|go)? $"
        )
        gauges = self.scope.named(found["what"], self.scope.state) if found else ()
        own = [q for q in self.candidates if q not in self.scope.state and not q.derived]
        if not found or len(gauges) != 1 or len(own) != 1:
            return None
        sign = "-" if self.comparison.bounds[0].operator.startswith("<") else "+"
        total = replace(gauges[0], expression=f"({gauges[0].expression} {sign} {own[0].expression})", derived=True)
        self.finder.taken |= set(range(found.start, found.end))
        return _Named((total,), found.start, found.end)

    def _nearest(self, piece: Phrase) -> tuple[Referent, ...]:
        """Of several quantities in a row, as in "an order with a weight", a comparison is about the last."""
        for part in reversed(piece.split("with|whose|has|have|where|when|if|that|which")):
            if (named := self.scope.named(part, self.candidates)) and (named[0].fit(part) >= 1 or named[0].within):
                return self._element_or_count(named, part)
        return self.scope.named(piece, self.candidates)

    def _element_or_count(self, named: tuple[Referent, ...], words: Phrase) -> tuple[Referent, ...]:
        """A list of numbers has one name for its length and for its elements."""
        if len(named) != 2 or not (named[0].derived and named[1].expression == ITEM):
            return named
        counted = words.search("number|count") or not words.search("each|every|any|a|an|all")
        return named[:1] if counted else named[1:]

    def _is_listed(self, start: int, end: int, named: tuple[Referent, ...], following: int) -> bool:
        """Whether a mention is an item of a list of subjects, and not the end of some earlier remark."""
        gap = self.phrase[end:following]
        return named[0].fit(self.phrase[start:end]) >= 1 and len(gap) <= 5 and not gap.search("is|are|with|has")

    def _sum(self, referents: tuple[Referent, ...], start: int, end: int) -> _Named:
        sign = " - " if self.phrase[start:end].search("minus") else " + "
        total = replace(referents[0], expression=f"({sign.join(r.expression for r in referents)})", derived=True)
        return _Named((total,), start, end)

    def _after(self) -> _Named | None:
        comparison = self.comparison
        start = comparison.end
        if not comparison.adjective:
            named = self.scope.named(comparison.noun, self.candidates)
            named = named[:1] if len(named) == 2 and named[1].expression == ITEM else named
            named = self.scope.named(self.phrase[:start] + comparison.noun, named) if len(named) > 1 else named
            follows = self.phrase[start : start + len(comparison.noun)] == comparison.noun
            return _Named(named, start, start + follows * len(comparison.noun)) if len(named) == 1 else None
        referents: list[Referent] = []
        at = end = start
        while (stop := min(noun_end(self.phrase, at), self.limit)) > at:
            named = self.scope.named(self.phrase[at:stop], self.candidates)
            if len(named) == 2 and named[1].expression == ITEM:
                named = named[:1] if self.comparison.bounds[0].operator == "==" else named[1:]
            leads_on = stop < self.limit < len(self.phrase) and not self.phrase[stop : self.limit].search("or|,|and")
            if not named or (referents and (leads_on or stop == self.limit < len(self.phrase))):
                break
            referents, end = [*referents, *named], stop
            if not (joint := self.phrase.match("(,|or)+ (?!a|an|the)", stop)):
                break
            at = joint.end
        return _Named(tuple(dict.fromkeys(referents)), start, end) if referents else None

    def _implied(self) -> _Named | None:
        here = (self.comparison.start, self.comparison.end)
        by_adjective = self.scope.named(self.phrase[slice(*here)], self.candidates)
        if len(by_adjective) == 1 and not self.comparison.bounds[0].other:
            return _Named(by_adjective, *here)
        inherited = tuple(r for r in self.finder.subject if r.derived or r in self.candidates)
        summed = self.phrase.match("WORD{1,2} (in total|altogether|in all|at all)", here[1])
        if inherited and not summed and not self.comparison.bare and self.comparison.bounds[0].other not in inherited:
            return _Named(inherited, *here)
        alike = [q for q in self.candidates if self.unit and q.unit] or [
            q for q in self.candidates if not q.derived and q not in self.scope.state
        ]
        if self.comparison.adjective and self.phrase.match("~value|~input|~argument|~number|~figure|~count", here[1]):
            return _Named(tuple(alike), *here) if alike else None
        if summed and len(counts := tuple(q for q in alike if not q.unit and not q.within)) > 1:
            total = self._sum(counts, here[0], summed.end)
            self.finder.taken |= set(range(here[1], summed.end))
            return replace(
                total, doubts=(f'"{self.phrase[here[1] : summed.end]}" is taken to be {total.referents[0].expression}',)
            )
        if len(alike) == 1:
            other = self.comparison.bare or self.comparison.bounds[0].other
            counts_other = self.comparison.noun and not self.unit and other
            doubts = (
                (f"it is taken to be about {alike[0].name}",)
                if self.phrase[: here[0]].search("~leave|~take|~bring")
                else ()
            )
            return None if counts_other else _Named((alike[0],), *here, doubts=doubts)
        return None if self.comparison.bare or self.comparison.bounds[0].other else self._likeliest(alike)

    def _likeliest(self, alike: list[Referent]) -> _Named | None:
        """With nothing named, someone "under 18" is of an age, and "10 seats" are whatever is not money."""
        if self.comparison.noun and not self.unit:
            likely = [q for q in alike if not q.unit and q.kind is Kind.INT]
        elif self.unit:
            likely = [q for q in alike if self.unit.dimension == "money" and q.hints & roots("cost price total")]
        else:
            likely = [q for q in alike if root("age") in q.words]
        if len(likely) != 1:
            return None
        doubt = f'"{self.phrase[self.comparison.start : self.comparison.end]}" is taken to be about {likely[0].name}'
        return _Named((likely[0],), self.comparison.start, self.comparison.end, doubts=(doubt,))
