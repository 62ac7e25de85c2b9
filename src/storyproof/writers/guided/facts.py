"""Picks the statuses, numbers, limits, quoted texts and routes out of a criterion."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from storyproof.core.http import find_statuses, without_statuses
from storyproof.english.reading.word_classes import roots
from storyproof.writers.interfaces.web import Endpoint

_TESTABLE_STATUSES = {
    200,
    201,
    202,
    204,
    301,
    302,
    303,
    304,
    307,
    308,
    400,
    401,
    403,
    404,
    405,
    409,
    410,
    413,
    415,
    422,
    429,
}
_ROUTE = re.compile(r"(?:\b(GET|POST|PUT|PATCH|DELETE)\b\W{1,3})?(?<![\w/.])(/[\w/{}<>:.-]*[\w}>/])")
_QUOTED = re.compile(r"""["“「]([^"”」\n<]{1,60})["”」]|(?<!\w)'([^'\n<]{1,60})'(?!\w)""")
_HEADER = re.compile(r"(?<![A-Za-z])X-[A-Z][A-Za-z-]+")
_MOST = 4  # of each kind of literal
_NUMBER = r"[$€£]?(\d{1,3}(?:,\d{3})+|\d{1,6})(?![\d%]|[.,]\d)"
_NO_LIMIT = r"(?!\s*(?:ms\b|milli|sec|min|hour|day|attempt|request|time|per\b|[kKMG]B))"
_RANGE = re.compile(rf"(?<![\w/-]){_NUMBER} ?(?:-|–|to|and) ?{_NUMBER}{_NO_LIMIT}")
_BOUND = re.compile(
    r"(?i)\b(?:(?P<lowest>at least|min(?:imum)?|not? (?:be )?(?:less|fewer|shorter) than)"
    r"|(?P<highest>at most|max(?:imum)?|up to|limited to|exceed(?:s|ing)?|not? (?:be )?(?:more|longer|greater) than)"
    r"|(?P<over>(?:more|longer|greater) than|over|above)|(?P<under>(?:less|fewer|shorter) than|under|below))"
    rf"(?: length| value)?(?: of| is)?:? {_NUMBER}{_NO_LIMIT}"
)
# These words before "more than" or "less than" say that it describes what is allowed, and not what is refused.
_DEMAND = re.compile(r"(?i)\b((must|shall|should|to) (be|have|contain)|(validate|ensure|verify|require)s? [\w ]+) $")
_RATE = re.compile(r"(\d{1,3}) (?:\w+ )?(?:attempts|requests|times)(?: per |/| a )(?:minute|hour)")


@dataclass(frozen=True)
class StatedLimit:
    """The lowest or highest value or length that is allowed. `subject` is the text that leads up to it."""

    value: int
    is_highest: bool
    subject: str


@dataclass(frozen=True)
class CriterionFacts:
    """What a criterion spells out. `successes` and `refusals` are its HTTP statuses, and `rate` is a rate limit."""

    text: str
    successes: tuple[int, ...]
    refusals: tuple[int, ...]
    numbers: tuple[int, ...]
    texts: tuple[str, ...]
    headers: tuple[str, ...]
    limits: tuple[StatedLimit, ...]
    rate: int

    @property
    def action(self) -> str:
        """What is done: the words between "when" and the outcome."""
        found = re.search(r"(?is)\bwhen\b(.*?)\b(?:then|shall)\b", self.text)
        return found[1] if found else ""

    @property
    def messages(self) -> list[str]:
        """The quoted texts that are said to come out. Those of the condition go in."""
        condition = re.search(r"(?is)\b(?:given|when|if)\b.*?\b(?:then|shall)\b", self.text)
        return [text for text in self.texts if not (condition and text in condition[0])]

    def names(self, identifier: str) -> bool:
        """Say whether the criterion has the words of an identifier."""
        return mentions(self.text, identifier.rpartition(".")[2])

    def says(self, pattern: str) -> bool:
        """Say whether a word of the criterion starts with a pattern, in any case."""
        return re.search(rf"(?i)\b(?:{pattern})", self.text) is not None


def mentions(text: str, identifier: str) -> bool:
    """Say whether a text has an identifier, or all of its words."""
    words = roots(identifier)
    spelled = re.search(rf"(?i)(?<![a-z_]){re.escape(identifier)}(?![a-z_])", text)
    return bool(spelled or (words and words <= roots(text)))


def read_facts(wording: str, english: str = "", spec: str = "") -> CriterionFacts:
    """Read a criterion. Literals come from its own wording, and limits from its `english` translation, if it has one.

    A header that the criterion calls `request_id` is found by its full name anywhere in the `spec`.
    """
    statuses = sorted({int(found[0]) for found in find_statuses(wording)} & _TESTABLE_STATUSES)
    numbers = re.findall(r"(?<![\w./=])\d{1,5}(?![\d.]\d)", without_statuses(wording), re.ASCII)
    text = f"{english}\n{wording}" if english else wording
    headers = (name for name in _HEADER.findall(f"{wording}\n{spec}") if re.search(_spell_loosely(name), text))
    rate = _RATE.search(english or wording)
    return CriterionFacts(
        text,
        tuple(status for status in statuses if status < 400),
        tuple(status for status in statuses if status >= 400),
        tuple(dict.fromkeys(map(int, numbers)))[:_MOST],
        tuple(dict.fromkeys(one or other for one, other in _QUOTED.findall(wording)))[:_MOST],
        tuple(dict.fromkeys(headers))[:_MOST],
        tuple(limit for limit in _read_limits(english or wording) if limit.value not in statuses)[:_MOST],
        int(rate[1]) if rate else 0,
    )


def _spell_loosely(header: str) -> str:
    return "(?i)" + header.removeprefix("X-").replace("-", "[-_ ]")


def _read_limits(text: str) -> Iterator[StatedLimit]:
    start = 0
    for found in sorted([*_RANGE.finditer(text), *_BOUND.finditer(text)], key=re.Match.start):
        subject, start = text[start : found.start()], found.end()
        numbers = [int(part.replace(",", "")) for part in found.groups() if part and part[0].isdigit()]
        if found.re is _RANGE:
            yield from (StatedLimit(numbers[0], False, subject), StatedLimit(numbers[1], True, subject))
        elif found["lowest"] or found["highest"]:
            yield StatedLimit(numbers[0], bool(found["highest"]), subject)
        elif _DEMAND.search(subject):
            yield StatedLimit(numbers[0] + (1 if found["over"] else -1), not found["over"], subject)
        else:
            yield StatedLimit(numbers[0], bool(found["over"]), subject)


def find_named_endpoints(text: str, endpoints: Sequence[Endpoint]) -> list[Endpoint]:
    """Return the endpoints whose routes a text spells out."""
    found = []
    for method, path in _ROUTE.findall(text):
        fitting = [one for one in endpoints if method in ("", one.operation.method) and _fits(path, one.operation.path)]
        fewest = min((one.operation.path.count("{") for one in fitting), default=0)
        found += [one for one in fitting if one.operation.path.count("{") == fewest and one not in found]
    return found


def _fits(path: str, template: str) -> bool:
    pattern = "[^/]+".join(map(re.escape, re.split(r"\{[^}]*\}", template.rstrip("/"))))
    return re.fullmatch(pattern, path.rstrip("/")) is not None
