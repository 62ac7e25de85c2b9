"""What a criterion speaks of: its numbers, its words, and the kinds of fault that would make it untrue.

This only chooses mutants. It never gives an expected value, so a misreading costs a `weak` or a trial at most.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from storyproof.core.faults import Fault
from storyproof.core.http import find_statuses, without_statuses
from storyproof.core.story import Criterion
from storyproof.english.glossary import with_english
from storyproof.english.reading.tokens import tokenise
from storyproof.english.words import STOP_WORDS, stems

_IMPLIED_NUMBERS = {"twice": 2, "double": 2, "hundred": 100, "positive": 0, "negative": 0}
_OUTCOME = re.compile(r"\b(then|shall|must|should)\b")
_PROMISES = {
    Fault.ORDER: r"\bin (\w+ ){0,3}order\b|order(ed)? by|\bsort|(est|recent|\w+ed) first|chronolog|alphabetic|scending",
    Fault.FILTER: r"\bonly\b|filter|matching|belong|\bown\b|exclud|search|paginat",
    Fault.WRITE: r"\b(creat|add|stor|sav|persist|remov|delet|updat|modif"
    r"|record|mark|increment|send|chang|insert|set)(es?|s|ed|ing)?\b",
    Fault.REFUSAL: r"reject|refus|error|invalid|validat|den(y|ie)|forbid|rais|prevent|cannot|not allow|\b4\d\d\b",
    Fault.STATUS: r"status code|http status",
    Fault.CLEANING: r"\btrim|whitespace|sensitiv|(lower|upper).?case|\bround(ed|s)?\b|decimal places|normali|distinct",
    Fault.UNIQUENESS: r"\bunique|\brandom",
    Fault.LOG: r"\blog(s|ged)?\b(?! ?(in|out|on)\b)",
    Fault.MESSAGE: r"message|\bprint|\bdisplay",
}
_OF_OUTCOME = (Fault.WRITE, Fault.LOG, Fault.MESSAGE, Fault.REFUSAL)
_DEFAULT = r"default|omitted|not (provided|given|specified)|\bno \w+ is (provided|given|specified)|unless"
_EDGE = (
    r"at (least|most)|or (more|less|fewer|above|below|later|earlier|before|after|over|under)|exceed|than|up to|inclu"
    r"|within|before|after|below|above|under|over\b|maxim|minim|limit|reach|equal|exactly|enough|sufficient|[<>≤≥]"
)
_FILLER = STOP_WORDS | set(
    """system user users api service application app server client request requests response return returns returned
    given provide provided provides support supports allow allows include includes included contain contains data
    value values result results not no all only new self cls def none true false str int len get raise async await
    dict list_ async error errors valid invalid validate validates successful successfully success appropriate
    existing exist exists one two first use uses used using make made able correct correctly""".split()  # noqa: SIM905
)


# What code calls the things that stories speak of, by stem.
_IN_CODE = {
    "pagin": "page offset", "total": "sum", "remov": "delete", "identifi": "id", "expir": "exp lifetime ttl",
    "chronolog": "date", "insert": "add", "store": "save append", "hash": "salt", "uniqu": "exists",
}  # fmt: skip


@dataclass(frozen=True)
class CriterionTerms:
    """A criterion, read for what its mutants could be about.

    `outcome_text` is its text from "then" or "shall" on. Each of `numbers` is a set of the values that code may have
    for one number of the text. `terms` are the stems of its telling words, and `outcome` those of its outcome.
    `has_edge` says that it draws a line, as "at least" does.
    """

    text: str
    outcome_text: str
    numbers: tuple[frozenset[Decimal], ...]
    terms: frozenset[str]
    outcome: frozenset[str]
    promises: frozenset[Fault]
    has_default: bool
    has_edge: bool
    statuses: frozenset[Decimal] = frozenset()

    def for_the_web(self) -> "CriterionTerms":
        """Return a copy in which what reads like an HTTP status is one, and numbers in paths count for nothing."""
        rest = re.sub(r"/\S*", " ", without_statuses(self.text))
        statuses = frozenset(Decimal(found[0]) for found in find_statuses(self.text))
        return replace(self, numbers=tuple(dict.fromkeys(_read_numbers(rest))), statuses=statuses)

    def find_named(self, values: Iterable[Decimal | str], *, is_status: bool = False) -> set[Decimal | str]:
        """Return those of the values that the text holds: "7.5%" names 0.075, and "$18.00" names 1800 too."""
        return {value for value in values if (value in self.statuses if is_status else self._names(value))}

    def quotes(self, value: str) -> bool:
        """Say whether the text gives a value in quotes."""
        return bool(re.search(f"[`'\"“‘]{re.escape(value.casefold())}", self.text))

    def _names(self, value: Decimal | str) -> bool:
        if isinstance(value, Decimal):
            return any(abs(value) in forms for forms in self.numbers)
        words = value.strip().casefold()
        if len(words) < 2 or words not in self.text or (words in _FILLER and not self.quotes(words)):
            return False
        return bool(re.search(rf"(?<![a-z\d_]){re.escape(words)}(?![a-z\d_])", self.text))


def read_terms(criterion: Criterion) -> CriterionTerms:
    """Read the numbers, words and promises of a criterion."""
    text = criterion.wording.casefold()
    found = _OUTCOME.search(text)
    outcome = text[found.start() :] if found else text
    promises = {
        fault
        for fault, words in _PROMISES.items()
        if re.search(words, with_english(outcome if fault in _OF_OUTCOME else text))
    }
    return CriterionTerms(
        text,
        outcome,
        tuple(dict.fromkeys(_read_numbers(text))),
        _with_synonyms(terms_of(criterion.wording)),
        _with_synonyms(terms_of(criterion.wording[-len(outcome) :])),
        frozenset(promises - {Fault.WRITE} if Fault.REFUSAL in promises else promises),
        bool(re.search(_DEFAULT, text)),
        bool(re.search(_EDGE, text)),
    )


@lru_cache(maxsize=50_000)
def terms_of(text: str) -> frozenset[str]:
    """Return the stems of the telling words in prose or code."""
    return frozenset(term for term in stems(text, _FILLER) if len(term) > 1 and not term.isdigit())


def _with_synonyms(terms: frozenset[str]) -> frozenset[str]:
    return terms.union(*(terms_of(_IN_CODE[term]) for term in terms & _IN_CODE.keys()))


def _read_numbers(text: str) -> Iterable[frozenset[Decimal]]:
    """Yield the values that code may have for each number of a text, also inside quotes, dates and times."""
    for token in tokenise(re.sub("[\"'“”‘’]", " ", text)):
        number = Decimal(abs(token.number.numerator)) / token.number.denominator
        if token.key in _IMPLIED_NUMBERS:
            yield frozenset({Decimal(_IMPLIED_NUMBERS[token.key])})
        elif token.key in ("DATE", "CLOCK", "OTHER"):
            yield from (frozenset({Decimal(digits)}) for digits in re.findall(r"\d+(?:\.\d+)?", token.text))
        elif token.key == "PCT":
            yield frozenset({number, number / 100, 1 + number / 100, 1 - number / 100})
        elif token.key in ("NUM", "ORD") and token.text != "one":  # more often a pronoun than a threshold
            is_money = token.unit or re.search(r"\.\d\d$", token.text)
            yield frozenset({number, number * 100} if is_money else {number})
