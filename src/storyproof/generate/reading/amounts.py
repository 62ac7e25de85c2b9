"""Reads amounts: "250 cents for every started hour", "7.5% of the net amount", "twice the rate, capped at 900"."""

from dataclasses import dataclass, replace
from fractions import Fraction

from storyproof.domain.expressions import free_names, tidy
from storyproof.domain.rules import all_of
from storyproof.domain.signatures import Kind
from storyproof.generate.reading.atoms import DAYS, days_within, weekdays
from storyproof.generate.reading.conditions import read_condition
from storyproof.generate.reading.english import NEUTRAL, root
from storyproof.generate.reading.phrases import Found, Phrase
from storyproof.generate.reading.scope import ITEM, Referent, Scope, noun_end, unit_after
from storyproof.generate.reading.tokens import tokenise
from storyproof.generate.reading.units import PERCENT, spell, unit_named

# Stands for the limit above which "each extra kilo" counts, until the clause's condition supplies it.
ALLOWANCE = "allowance_"
# Stands for the flags that the clause's condition sets, which the ordinary case has the other way.
UNSET = "unset_"

_LEAD = "(a|an|the|just|only|exactly|another|flat|fixed|further|extra|additional|full|base|standard|same)*"
_STARTED = "started|commenced|begun|part|partial"
_WHOLE = "whole|full|complete|completed"
_EXTRA = "extra|additional|further|subsequent|excess|following|other"
_PER = f"""(per|(for|on)? (each|every)|a|an) (?P<kind>({_STARTED}|{_WHOLE}|{_EXTRA}|or)*)
    ((block|step|group|period) of)? (?P<size>NUM)? (?P<more>({_STARTED}|{_WHOLE}|{_EXTRA})*)"""
_OR_PART = "(,|[)? or (part|fraction) (thereof|of (one|it|(a|an|the) WORD)|(?!of|over|above|beyond) WORD)? (,|])?"
_ABOVE = """(that is)? (beyond|above|over|after|past|in excess of|exceeding|more than)
    (the? (first|free|initial)? (?P<limit>NUM|ORD)|(?P<first>the first)|that|those|(the|its|their) WORD? (limit|allowance|threshold))
    |thereafter"""


@dataclass(frozen=True)
class Amount:
    """An expression, and where its words end. A `share` is a bare percentage or multiple of something unsaid."""

    text: str
    end: int
    doubts: tuple[str, ...] = ()
    share: bool = False
    within: str = ""
    banded: bool = False  # it covers one stretch of a quantity, so an "and" after it adds the next stretch
    per: str = ""  # the count that its rate was multiplied by
    counts: str = ""  # the quantity that `ALLOWANCE` belongs to

    def then(self, text: str, end: int, *others: "Amount") -> "Amount":
        everything = (self, *others)
        return Amount(
            text,
            end,
            tuple(doubt for amount in everything for doubt in amount.doubts),
            within=next((amount.within for amount in everything if amount.within), ""),
            banded=any(amount.banded for amount in everything),
            counts=next((amount.counts for amount in everything if amount.counts), ""),
        )


def read_amount(phrase: Phrase, at: int, scope: Scope, into: Referent) -> Amount | None:
    """The longest amount that starts at an index, in the unit of `into`."""
    reader = _Reader(phrase, scope, into)
    amount = reader.sum(at)
    if amount is None:
        return None
    amount = reader.limited(reader.totalled(amount))
    return replace(amount, text=tidy(amount.text))


class _Reader:
    def __init__(self, phrase: Phrase, scope: Scope, into: Referent) -> None:
        self.phrase, self.scope, self.into = phrase, scope, into
        self.numbers = tuple(q for q in scope.quantities if q.kind not in (Kind.DATE, Kind.DATETIME))
        self.share_of = ""  # what the last percentage was of
        self.reached: dict[str, str] = {}  # per quantity, where the last band ended

    def sum(self, at: int) -> Amount | None:
        total = self.product(at)
        while total:
            joint = self.phrase.match(
                ",? (and? plus|(?P<minus>minus|less)|(?P<and>and then?|then)|(?P<comma>))", total.end
            )
            term = self.product(joint.end) if joint and joint.end > total.end else None
            if not joint or not term:
                break
            rates = (
                total.per and term.per and joint["and"] and total.per != term.per
            )  # "1 for each cat and 2 for each dog"
            if not (
                self.phrase[joint.start : joint.end].search("plus|minus|less")
                or (total.banded and term.banded)
                or rates
            ):
                break
            if self.phrase.match(",", total.end) and self.phrase.match("when|if|for|unless|on", term.end):
                break  # this term has a condition of its own
            if term.share and self.phrase.match("of|on|per", term.end):
                return None  # a share of something that could not be read
            text = f"({total.text}) * {term.text}" if term.share else term.text
            total = total.then(f"{total.text} {'-' if joint['minus'] else '+'} ({text})", term.end, term)
        return total

    def product(self, at: int) -> Amount | None:
        amount = self.banded(at) or self.term(at)
        while amount:
            joint = self.phrase.match("times|multiplied by|(?P<divide>divided by)", amount.end)
            if joint and (factor := self.plain_number(joint.end) or self.term(joint.end)):
                sign = "/" if joint["divide"] else "*"
                amount = amount.then(f"({amount.text}) {sign} ({factor.text})", factor.end, factor)
            elif count := self.per(amount.end) or self.for_band(amount):
                if (
                    count.banded and amount.per and amount.per.strip("()") in count.text
                ):  # "5 a day for the first 3 days"
                    amount = replace(amount, text=amount.text.removesuffix(f" * {amount.per}"))
                elif count.text.startswith("{} * (") and free_names(count.text[5:]) <= free_names(amount.text):
                    return None  # hours per hour: one of the two was misread
                scaled = amount.then(count.text.format(f"({amount.text})"), count.end, count)
                amount = replace(
                    scaled, share=amount.share and not count.banded, per=count.text.format("1").removeprefix("1 * ")
                )
            else:
                break
        return amount

    def term(self, at: int) -> Amount | None:
        readers = (self.nothing, self.same, self.extreme, self.total, self.share, self.number, self.quantity)
        return next(filter(None, (reader(at) for reader in readers)), None)

    def nothing(self, at: int) -> Amount | None:
        if found := self.phrase.match("free (of charge)?|nothing|waived|nil", at):
            return Amount("0", found.end)
        if found := self.phrase.match("not (?P<verb>WORD) (at all)? (?=,|for|when|if|$)", at):
            named = self.into.fit(found["verb"]) or found["verb"].match(
                "charged|taxed|billed|fined|paid|reimbursed|refunded"
            )
            return Amount("0", found.end) if named else None
        if found := self.phrase.match("no (?P<noun>WORD)", at):
            named = self.into.fit(found["noun"]) or found["noun"].match("~charge|~fee|~cost")
            return Amount("0", found.end) if named else None
        return None

    def same(self, at: int) -> Amount | None:
        """Another case of the same call: "the same as for a member", "the standard price"."""
        found = self.phrase.match("the same WORD? as (for|on|with)? (?P<case>((?!for|when|if|on|plus) WORD|STR)+)", at)
        found = found or self.phrase.match("the (?P<case>WORD|STR) (?P<noun>WORD)", at)
        if not found or (found["noun"] and not (self.into.fit(found["noun"]) or found["noun"].match("price|fee|rate"))):
            return None
        if found["noun"] and any(q.fit(found["noun"]) >= 1 for q in self.numbers):
            return None
        case = read_condition(found["case"], self.scope)
        settings = {atom.variable: atom.value for atom in case.atoms}
        if not settings and not case.unread and (case.ordinary or case.strange or not found["noun"]):
            return Amount(f"same({UNSET})", found.end, (f'"{found["case"]}" is taken to be the ordinary case',))
        if case.unread or not settings or not all(name.isidentifier() and value for name, value in settings.items()):
            return None
        return Amount(f"same({', '.join(f'{name}={value}' for name, value in settings.items())})", found.end)

    def extreme(self, at: int) -> Amount | None:
        pattern = "the (smaller|lesser|lower|(?P<max>greater|larger|higher)|(?P<gap>difference)) (of|between)"
        if (found := self.phrase.match(pattern, at)) and (first := self.sum(found.end)):
            joint = self.phrase.match("and|or", first.end)
            if joint and (second := self.sum(joint.end)):
                text = f"{'max' if found['max'] else 'min'}({first.text}, {second.text})"
                text = f"abs({first.text} - ({second.text}))" if found["gap"] else text
                return first.then(text, second.end, second)
        return None

    def total(self, at: int) -> Amount | None:
        """A sum, count or average over a collection, or the sum of two amounts."""
        found = self.phrase.match(
            """the? (sum|total|(?P<mean>average|mean)|(?P<max>highest|largest)|(?P<min>lowest|smallest)|combined) of?
            (all|each|every)?""",
            at,
        )
        plain = any(q.expression == ITEM for q in self.numbers)
        inner = found and (self.term if plain else self.product)(found.end)
        inner = inner if not found or (inner and inner.within) else self.element_value(found.end) or inner
        if not found or not inner:
            return None
        if not inner.within:
            second = self.phrase.match("and", inner.end) and self.product(inner.end + 1)
            adds = second and not (found["mean"] or found["max"] or found["min"])
            return inner.then(f"{inner.text} + {second.text}", second.end, second) if second and adds else None
        items, end = self.elements(inner)
        text = f"{'max' if found['max'] else 'min' if found['min'] else 'sum'}({items})"
        return replace(inner, text=f"{text} / len({items})" if found["mean"] else text, end=end, within="")

    def element_value(self, at: int) -> Amount | None:
        """The "value" of an element whose only numbers are a count and a price is their product."""
        fields = [q for q in self.numbers if q.within]
        found = self.phrase.match("the? (value|amount|cost)", at)
        if found and 0 < len(fields) <= 2:
            text = " * ".join(field.expression for field in fields)
            return Amount(text, found.end, (f"an element's value is taken to be {text}",), within=fields[0].within)
        return None

    def elements(self, inner: Amount) -> tuple[str, int]:
        """A comprehension over the elements that the following words pick out: "over all active lines"."""
        found = self.phrase.match(
            "(over|of|for|across|in|on) (all|every|each)? (?P<which>((?!plus|minus|only|when|if|rounded) WORD|STR)+) only?",
            inner.end,
        )
        if found:
            which = read_condition(found["which"], self.scope)
            if not which.unread and all(atom.within for atom in which.atoms):
                test = f" if {all_of(*(atom.text for atom in which.atoms))}" if which.atoms else ""
                return f"[{inner.text} for {ITEM} in {inner.within}{test}]", found.end
        return f"[{inner.text} for {ITEM} in {inner.within}]", inner.end

    def totalled(self, amount: Amount) -> Amount:
        if not amount.within:
            return amount
        items, end = self.elements(amount)
        return Amount(f"sum({items})", end, (*amount.doubts, f"the amount is taken to be summed over {amount.within}"))

    def share(self, at: int) -> Amount | None:
        found = self.phrase.match(
            f"""{_LEAD} (WORD{{1,2}} of)? (?P<percent>PCT)|(?P<factor>NUM) times|(?P<two>twice|~double)|(?P<three>~triple)
            |(a|NUM)? (?P<half>half|~halve)|a (?P<quarter>quarter)""",
            at,
        )
        if not found:
            return None
        factors = {"two": Fraction(2), "three": Fraction(3), "half": Fraction(1, 2), "quarter": Fraction(1, 4)}
        factor = next((value for group, value in factors.items() if found[group]), None)
        factor = factor or (found.number("factor") if found["factor"] else found.number("percent") / 100)
        if found["percent"] and self.into.unit == PERCENT:
            return Amount(spell(found.number("percent")), found.end)
        link = self.phrase.match("((?!off) WORD? (of|on))?" if found["percent"] else "(of|as much as)?", found.end)
        base = (
            link and (link.end > found.end or not found["percent"]) and (self.excess(link.end) or self.term(link.end))
        )
        if base and UNSET in base.text:
            return Amount(spell(factor), base.end, base.doubts, share=True)
        if base:
            self.share_of = base.text
            return base.then(f"{spell(factor)} * ({base.text})", base.end)
        if self.share_of and self.phrase.match("(on|for) the (rest|remainder|next)", found.end):
            return Amount(f"{spell(factor)} * ({self.share_of})", found.end)
        if usual := self.phrase.match("(of|as much as)? what ((?!for|when|if) WORD)+ (for the same WORD)?", found.end):
            return Amount(
                spell(factor), usual.end, ("it is taken to be a share of what other criteria give",), share=True
            )
        whole = link and self.phrase.match("(the|its|their) (whole|total|full|entire|final)? (?P<noun>WORD)", link.end)
        is_result = whole and (self.into.fit(whole["noun"]) >= 1 or whole["noun"].match("total|price|fee|charge|cost"))
        return Amount(spell(factor), whole.end if whole and is_result else found.end, share=True)

    def excess(self, at: int) -> Amount | None:
        """What a percentage is of in "5% of the amount above 100"."""
        found = self.phrase.match(
            "(the|any)? (?P<noun>WORD{1,2}) (of the WORD)? (?=above|over|beyond|in excess|between|up to)", at
        )
        money = tuple(q for q in self.numbers if q.unit == self.into.unit and not q.derived)
        named = found and (self.scope.named(found["noun"], self.numbers) or money)
        if not found or not named or len(named) != 1:
            return None
        if above := self.phrase.match(_ABOVE, found.end):
            low, end = self.limit(above, named[0], Fraction(1))
            upper = self.phrase.match("(and|but)? up to (and including)? (?P<limit>NUM)", end)
            high, end = self.limit(upper, named[0], Fraction(1)) if upper else ("", end)
            return replace(self.stretch(named[0], low, high), end=end)
        upper = self.phrase.match("(between (?P<low>NUM) WORD? and|up to (and including)?) (?P<limit>NUM)", found.end)
        if not upper:
            return None
        high, end = self.limit(upper, named[0], Fraction(1))
        low = spell(upper.number("low") * Fraction(high) / (upper.number("limit") or 1)) if upper["low"] else ""
        return replace(self.stretch(named[0], low, high), end=end)

    def plain_number(self, at: int) -> Amount | None:
        found = self.phrase.match("(?P<value>NUM) (?!times|per)", at)
        return Amount(spell(found.number("value")), found.end) if found and not unit_after(self.phrase, at) else None

    def number(self, at: int) -> Amount | None:
        label = "(((?!of|for|is|are|and|or|with|to|in|on|at) WORD){1,3} of (?=NUM))?"
        found = self.phrase.match(f"(?P<lead>{_LEAD} {label}) (?P<value>NUM)", at)
        if not found or (found["lead"].search("of") and self.scope.named(found["lead"]) and not self._labels(found)):
            return None
        index = found.end - 1
        end = noun_end(self.phrase, found.end) if not self.phrase.match("a|an|the", found.end) else found.end
        noun = self.phrase[found.end : end]
        if any(flag.fit(noun) >= 1 for flag in self.scope.flags) and not found["lead"]:
            end = found.end + bool(unit_after(self.phrase, index) and not self.phrase.tokens[index].unit)
        unit = unit_after(self.phrase, index)
        measured = self.scope.named(noun[:1], self.numbers)
        if measured and measured[0].fit(noun[:1]) > max(0.9, self.into.fit(noun[:1])) and not self._is_own(index):
            return None
        if unit and not self.into.unit and unit.dimension != "money" and self.scope.measured_in(unit):
            return None if not self.into.fit(noun[:1]) else Amount(spell(found.number("value")), end)
        converted = self.scope.convert(self.phrase.tokens[index], unit, self.into)
        return converted and Amount(spell(converted[0]), end, (converted[1],) if converted[1] else ())

    def _is_own(self, index: int) -> bool:
        """Whether a number's unit is one that the result could have."""
        unit = unit_after(self.phrase, index)
        return bool(
            unit and (unit.dimension == self.into.unit.dimension if self.into.unit else unit.dimension == "money")
        )

    def _labels(self, found: Found) -> bool:
        return bool(found["lead"].search("~charge|~fee|~surcharge|~bonus|~discount|~penalty|~supplement|~fine"))

    def quantity(self, at: int) -> Amount | None:
        end = noun_end(self.phrase, at)
        noun = self.phrase[at:end]
        if (of := noun.search("of")) and len(self.scope.named(of.before, self.numbers)) == 1:
            noun = of.before if self.scope.named(of.before, self.numbers)[0].fit(of.before) >= 1 else noun
        named = self.scope.named(noun, self.numbers)
        if len(named) > 1:
            named = tuple(q for q in named if q.derived == bool(noun.search("number|count"))) or named
        if len(named) != 1 or named[0].fit(noun) < self.into.fit(noun):
            return None
        quantity = named[0]
        known = quantity.words | quantity.hints | self.scope.topic
        odd = [t.text for t in noun.without("the|a|an|of|its|one") if root(t.key) not in known and t.key not in NEUTRAL]
        sure = quantity.fit(noun) >= 1 and not [word for word in odd if " " not in word]
        doubts = () if sure else (f'"{noun}" is taken to mean {quantity.name}',)
        text = quantity.expression
        if quantity.unit and self.into.unit and quantity.unit.dimension == self.into.unit.dimension:
            ratio = Fraction(quantity.unit.size, self.into.unit.size)
            text = text if ratio == 1 else f"{text} * {spell(ratio)}"
        return Amount(text, end, doubts, within=quantity.within)

    def counted(self, at: int, size_at: int | None = None) -> tuple[Referent, Fraction, int] | None:
        """The quantity that a noun counts, how much of it one such thing is, and where the noun ends."""
        end = noun_end(self.phrase, at)
        noun = self.phrase[at:end]
        unit = unit_after(self.phrase, size_at) if size_at is not None else None
        unit = unit or next(filter(None, (unit_named(token.key) for token in noun)), None)
        fitting = tuple(q for q in self.numbers if not (unit and q.unit and q.unit.dimension != unit.dimension))
        link = self.phrase.match("(of|in|on) the?", end)
        if link and len(self.scope.named(of := self.phrase[link.end : noun_end(self.phrase, link.end)], fitting)) == 1:
            noun, end = noun + of + of, link.end + len(of)
        named = self.scope.named(noun, fitting)
        if len(named) > 1:
            named = tuple(q for q in named if not q.within) or named
        if len(named) != 1 and unit:
            named = self.scope.measured_in(unit) or tuple(q for q in fitting if not q.unit and not q.derived)
        if len(named) != 1:
            return None
        size = self.phrase.tokens[size_at].number if size_at is not None else Fraction(1)
        if unit and named[0].unit:
            size *= Fraction(unit.size, named[0].unit.size)
        return (named[0], size, end) if size > 0 else None

    def per(self, at: int) -> Amount | None:
        """A template that multiplies a rate by the count that "for each started hour beyond the second" describes."""
        found = self.phrase.match(f",? {_PER}" if self.phrase.match(", (per|for each)", at) else _PER, at)
        if not found:
            return None
        if nights := self.on_days(found):
            return nights
        counted = self.counted(found.end, found.spans["size"][0] if found["size"] else None)
        if not counted:
            return None
        quantity, size, end = counted
        words = found["kind"] + found["more"]
        low, high, started = (ALLOWANCE if words.search(_EXTRA) else ""), "", bool(words.search(_STARTED))
        while True:
            if part := self.phrase.match(_OR_PART, end):
                started, end = True, part.end
            elif above := self.phrase.match(_ABOVE, end):
                low, end = self.limit(above, quantity, size)
            elif upper := self.phrase.match(",? up to (and including|a maximum of)? the? (?P<limit>NUM|ORD)", end):
                counts = quantity.fit(self.phrase[upper.end : upper.end + 1]) >= 1 or upper["limit"].match("ORD")
                if self._is_own(upper.end - 1) or (upper.phrase[end : upper.end].search("maximum") and not counts):
                    break
                high, end = self.limit(upper, quantity, size)
            elif band := self.phrase.match("from (?P<low>NUM|ORD) to (?P<limit>NUM|ORD)", end):
                low, (high, end) = spell(band.number("low") - 1), self.limit(band, quantity, size)
            else:
                break
        count = self.stretch(quantity, low, high)
        blocks = count.text if size == 1 else f"{count.text} / {spell(size)}"
        if (started or words.search(_WHOLE)) and (size != 1 or quantity.kind is not Kind.INT):
            blocks = f"{'ceil' if started else 'floor'}({blocks})"
        elif size > 1:
            blocks = f"whole({blocks})"
        return replace(count, text=f"{{}} * ({blocks})", end=end)

    def on_days(self, found: Found) -> Amount | None:
        """The count of days in a span that fall on named weekdays: "for each Sunday"."""
        days = self.phrase.match(f"((~day|~night) (that|which)? WORD? on a?)? {DAYS} (~day|~night)?", found.end)
        count = days and days_within(self.scope, weekdays(days))
        return Amount(f"{{}} * {count}", days.end) if days and count else None

    def limit(self, found: Found, quantity: Referent, size: Fraction) -> tuple[str, int]:
        """The limit that a match names, in the quantity's unit, and where its words end."""
        if not found["limit"] and not found["first"]:
            return ALLOWANCE, found.end
        noun = self.phrase[found.end : found.end + 1]
        end = found.end + bool(noun and (quantity.fit(noun) or unit_named(noun.tokens[0].key)))
        if found["first"] or found["limit"].match("ORD"):
            return spell(size * (1 if found["first"] else found.number("limit"))), end
        index = found.spans["limit"][0]
        converted = self.scope.convert(self.phrase.tokens[index], unit_after(self.phrase, index), quantity)
        return spell(converted[0] if converted else found.number("limit")), end

    def stretch(self, quantity: Referent, low: str, high: str) -> Amount:
        """How much of a quantity lies between two limits."""
        name = quantity.expression
        low = self.reached.get(name, low) if low == ALLOWANCE else low
        if high:
            self.reached[name] = high
        text = f"min({name}, {high})" if high else name
        text = f"max({text} - {low}, 0)" if low else text
        return Amount(text, 0, within=quantity.within, banded=bool(low or high), counts=name * (low == ALLOWANCE))

    def band(self, at: int) -> tuple[Amount, Fraction] | None:
        """A stretch such as "the first 10 units", "units 11 to 20" or "each unit above 20", and one unit's size."""
        found = self.phrase.match(
            """the (first|(?P<next>next)) (?P<limit>NUM)?|(?P<noun>WORD) (?P<low>NUM) to (?P<limit2>NUM)
            |(each|every|any|all)? the? (?P<rest>WORD{1,2}) (?=beyond|above|over|after)""",
            at,
        )
        if (rest := self.phrase.match("the (rest|remainder)", at)) and len(self.reached) == 1:
            quantity = next(q for q in self.numbers if q.expression in self.reached)
            return replace(self.stretch(quantity, ALLOWANCE, ""), end=rest.end), Fraction(1)
        if part := self.phrase.match("(the|any) (part|portion|amount|excess) (of the? (?P<noun>WORD))?", at):
            words = tokenise("the amount") if not part["noun"] else part["noun"]
            excess = _Reader(words + part.after, self.scope, self.into).excess(0)
            return excess and (replace(excess, end=part.end + excess.end - len(words)), Fraction(1))
        if not found:
            return None
        noun_at = at if found["noun"] else found.spans["rest"][0] if found["rest"] else found.end
        lone = [q for q in self.numbers if q.expression in self.reached or not q.unit or q.unit != self.into.unit]
        lone = lone or list(self.numbers)
        counted = self.counted(noun_at) or (found["limit"] and len(lone) == 1 and (lone[0], Fraction(1), found.end))
        if not counted:
            return None
        quantity, size, end = counted
        if found["noun"]:
            low, high, end = spell(size * (found.number("low") - 1)), spell(size * found.number("limit2")), found.end
        elif found["rest"]:
            if not (above := self.phrase.match(_ABOVE, found.end)):
                return None
            (low, end), high = self.limit(above, quantity, size), ""
        else:
            low = self.reached.get(quantity.expression, "") if found["next"] else ""
            high = spell(Fraction(low or 0) + size * (found.number("limit") if found["limit"] else 1))
        return replace(self.stretch(quantity, low, high), end=end), size

    def banded(self, at: int) -> Amount | None:
        """A stretch and then its rate: "the first 10 units at 5 cents", "exactly 38 hours at the rate"."""
        if fixed := self.phrase.match("for? exactly? (?P<count>NUM) WORD at", at):
            rate = self.term(fixed.end)
            return rate and rate.then(f"{spell(fixed.number('count'))} * ({rate.text})", rate.end)
        found = self.band(at)
        link = found and self.phrase.match(
            "(of (a|an|the) WORD)? (is|are)? (at|~cost|WORD at|is|are|~earn)", found[0].end
        )
        rate = link and self.term(link.end)
        if not found or not rate:
            return None
        (count, size), each = found, self.phrase.match("each|apiece|(per|a|an) WORD", rate.end)
        return rate.then(
            f"({rate.text}) * {count.text} / {spell(size)}".removesuffix(" / 1"), each.end if each else rate.end, count
        )

    def for_band(self, amount: Amount) -> Amount | None:
        """A stretch after its price: "300 for the first hour", "5 cents per unit for the first 10"."""
        link = self.phrase.match("((?P<each>each|on|of)|each? for) (?=the (first|next|rest|remainder))", amount.end)
        found = link and self.band(link.end)
        if not link or not found:
            return None
        count, size = found
        each = link["each"] or link.phrase.match("each", link.start) or amount.share or amount.per
        blocks = count.text if size == 1 else f"{count.text} / {spell(size)}"
        return replace(count, text=f"{{}} * {blocks}" if each else "{}")

    def limited(self, amount: Amount) -> Amount:
        """An amount with the caps and floors that follow it."""
        choice = self.phrase.match(",? or", amount.end)
        if choice and (other := self.sum(choice.end)):
            which = self.phrase.match(",? whichever is the? ((?P<max>greater|higher|larger|more)|WORD)", other.end)
            if which:
                return amount.then(f"{'max' if which['max'] else 'min'}({amount.text}, {other.text})", which.end, other)
        found = self.phrase.match(
            """,? (but|and|with|subject to|up to|to)? (is|be)? (a|an|the)?
            ((maximum|max|cap|limit) WORD? of?|(capped|limited) (at|to)|at most|(never|no|not) be? (more than|above|over)
            |never? ~exceed|up to|(?P<floor>(minimum|min) WORD? of?|at least|(never|no|not) be? (less than|below|under)))""",
            amount.end,
        )
        bound = found and self.sum(found.end)
        if not found or not bound or amount.share or bound.share:
            return amount
        text = f"{'max' if found['floor'] else 'min'}({amount.text}, {bound.text})"
        return self.limited(amount.then(text, bound.end, bound))
