"""Picks out of a criterion the definite things that a test can be held to: statuses, exceptions, values and limits.

This is no reading of the sentence. It finds only what stands out by its form, and leaves out whatever is negated or
given as an example.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto
from http import HTTPStatus
from itertools import islice

from storyproof.english.words import stems

_CHARACTERS_READ, _MOST_NUMBERS = 4_000, 40
_OUTCOME = re.compile(r"\bthen\b|→|那么|那麼|则|則", re.I)
_VERB = re.compile(
    r"\b(?:shall|should|must|will|returns?|raises?|throws?|responds?|gives?|gets?|costs?|pays?|ships?)\b|应|應"
    r"|(?<!that )(?<!which )\b(?:is|are)\b",
    re.I,
)
_EXAMPLE = re.compile(
    r"\((?:e\.g\.|for example|such as|like|not )[^()]*\)|\([^()]*\betc\.?\)"
    r"|\b(?:e\.g\.|for example|such as|like)[ ,].*",
    re.I,
)
_NEGATION = re.compile(
    r"(?:\b(?:not(?! found)|never|no(?! content)|without|instead of|rather than|neither|nor)\b|n't\b|不)"
    r"[^,;\n]{0,40}$",
    re.I,
)
_REASON = "|".join(status.phrase for status in HTTPStatus)
_STATUS = re.compile(
    r"(?:\b(?:HTTP|status(?:[ _]code)?|code)\W{0,3}(?:of |is )?|状态码|狀態碼)\s?([1-5]\d\d)\b"
    rf"|(?<![\w.$])([1-5]\d\d)(?=\W{{0,2}}(?:{_REASON}|error|status|response|HTTP|redirect|状态|狀態|错误|錯誤))",
    re.I,
)
_BARE_STATUS = re.compile(
    r"(?:\b(?:returns?|responds?|answers?|gives?|gets?|receives?|with|or|is)(?: an?)? |返回\s?|回傳\s?)([2-5]\d\d)"
    r"(?=\s*(?:$|[,;)，。]|\.(?!\d)|(?:with|and|or|if|when|for)\b))",
    re.I | re.M,
)
_EXCEPTION = re.compile(r"\b[A-Z][A-Za-z]+(?:Error|Exception)\b")
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]{2,80})"|“([^”\n]{2,80})”|'([^'\n]{2,80})'|(\[/?[A-Z_]{2,30}\]))(?!\w)""")
_NUMBER = re.compile(
    r"(?:(?<![\w.\-/:^\[])|(?<=[ (]-))(\d{1,3}(?:,\d{3})+|\d{1,15})(\.\d{1,9})?(?![A-Za-z]*(?:[\d/:_]|-\d)|\.\d)"
)
_CODE_NAME = re.compile(
    r"""(?<![\w./\\$%{<-])(?:
      (?<=`)[\w./~$:=-]{2,80}(?=`)                               # `anything`
    | --[a-z][\w-]+                                            # --dry-run
    | X(?:-[A-Za-z]+)+ | [A-Z][a-z]+-(?:Type|After|Control|Length|Disposition|Authenticate|Cookie)
    | (?:application|text|image)/(?:json|xml|html|plain|csv|pdf|png|jpeg|[a-z]+[-+][a-z+-]+)
    | [\w./~-]{0,80}\.(?:json|ya?ml|toml|csv|txt|md|html|xml|log|pdf|png|jpe?g|zip|conf|ini|env|bak|db)
    | [a-z][a-z\d]*(?:_[a-z\d]+)+ | [A-Z][A-Z\d]+(?:_[A-Z\d]+)+   # page_id, RATE_LIMITED
    | 0x[\dA-Fa-f]{2,16}
    )(?![\w/{<(\[-]|\.\w|[ ]?=)""",
    re.X,
)
_TERM = re.compile(r"(?<![\w./-])[A-Z]{2,8}-?\d{1,4}(?![\w/-]|\.\w)")  # SHA-256, MD5
_GIVES_OUT = re.compile(
    r"(?i)\b(?:return|respond|includ|contain|display|show|print|output|report|log|send|set|default|add|creat|sav|writ"
    r"|preserv|produc|generat)(?:e|e?s|[a-z]?ed|[a-z]?ing)?\b(?![^.;\n]*\b(?:via|using|by|from|call\w*|if|when)\b)"
)
_IDENTIFIER = re.compile(r"(?![A-Z\d_]+$)[A-Za-z_]\w*(?:\.\w*_\w*)?")
_PLACEHOLDER = re.compile(r"YY|DD|HH|XX|NN")
_LIMIT_BEFORE = re.compile(
    r"(?:at (?:least|most)|than|up to|over|under|above|below|exceed\w*|within|between|maximum|minimum|limit|max|min"
    r"|outside|(?:between|outside) \S+ (?:and|to)|after|[<>]=?|[≤≥])(?: of| is)?[ :$€£]*$",
    re.I,
)
_LIMIT_AFTER = re.compile(r"\S*(?: \w+)? or (?:more|less|fewer|over|under|above|below|older|younger|longer)\b", re.I)
# The number in "ISO 8601" or "Python 3.12" is part of a name.
_NAME_BEFORE = re.compile(
    r"(?:\b(?!(?i:given|when|while|if|then|and|shall) )(?:[A-Z]{2,}|(?<= )[A-Z][a-z]+)|version) $"
)
_SIDES = {
    ">=": re.compile(r"(?i)at least \W?#|# ?\S*(?: \w+)? or (?:more|over|above|older|longer)"),
    "<=": re.compile(r"(?i)(?:at most|up to) \W?#|# ?\S*(?: \w+)? or (?:less|fewer|under|below|younger)"),
    ">": re.compile(r"(?i)(?<!no )(?<!not )\b(?:(?:more|greater|longer|older) than|over|above|exceed\w*) \W?#"),
    "<": re.compile(r"(?i)(?<!no )(?<!not )\b(?:(?:less|fewer|shorter|younger) than|under|below) \W?#"),
}
# A formula or a call in backticks shows how a result comes about, and its numbers are not that result.
_WORKING = re.compile(r"(?<![^\s(])`[^`\n]*[(*+][^`\n]*`")
_FREE = re.compile(r"(?i)(?<=\bis )free\b|(?<=\bare )free\b|\bships? (?:it |for )?free\b|\b(?:costs?|pays?) nothing\b")
_MESSAGE = re.compile(r"\b(?:returns?|responds? with|shows?|displays?|includes?|with) [\w ]{0,25}?\bmessage\b", re.I)
_NOTHING = re.compile(r"\b(?:returns?|is|are|gives?) (?:an? )?empty(?: (?:list|array|set|string|result))?\b", re.I)
_TRUTH = re.compile(r"\breturns? `?(true|false)\b", re.I)
_REFUSAL = re.compile(
    r"\b(?:reject(?:s|ed)?|refus(?:es?|ed)|(?:raises?|throws?|returns?) [\w ]{0,20}?(?:error|exception))\b", re.I
)
_ITEM = r"(?!includ|contain|for )[A-Za-z_`]+(?: [A-Za-z_`]+){0,2}?"
_FIELDS = re.compile(
    r"\b(?:with|includ\w+|contain\w*|fields?)[: ]+(?:the |an? )?"
    rf"({_ITEM}(?:, {_ITEM})+(?:,? and|,) {_ITEM})(?=\s*(?:$|[.;(]|(?:fields|in|for|to)\b))",
    re.M,
)


class Expects(Enum):
    STATUS = auto()
    EXCEPTION = auto()
    TEXT = auto()
    NUMBER = auto()
    LIMIT = auto()  # a number that a test's inputs, or its assertions, must come near
    INPUT = auto()  # a number of a worked example's condition, which a test need not use
    MESSAGE = auto()
    NOTHING = auto()
    TRUTH = auto()
    REFUSAL = auto()
    FIELD = auto()
    NAME = auto()  # a key, a flag, a header or a file, spelled as only a program would spell it
    TERM = auto()  # a standard's name, such as SHA-256, which a test can check without spelling it


@dataclass(frozen=True)
class Expectation:
    """`quote` is word for word from the criterion. `about` holds the stems of the words around the value.

    A limit in the condition has the `side` on which the criterion applies: `>`, `>=`, `<` or `<=`, if that is plain.
    A value `is_output` if the code is said to return, show or store it, so that passing it in is no check of it.
    """

    kind: Expects
    quote: str
    value: str | Decimal = ""
    about: frozenset[str] = frozenset()
    side: str = ""
    is_output: bool = False


def split_outcome(text: str) -> tuple[str, str]:
    """Return a criterion's condition, and its outcome. One without a word that parts them is all outcome."""
    text = _EXAMPLE.sub(" ", text[:_CHARACTERS_READ])
    start = found.start() if (found := _OUTCOME.search(text) or _VERB.search(text, _after_condition(text))) else 0
    trailing = re.compile(r" (?:if|when|unless|for|on|after) ").search(text, start)
    end = (
        trailing.start()
        if trailing and "\n" not in text[start:].strip() and "," not in text[trailing.end() :]
        else len(text)
    )
    return f"{text[:start]}\n{text[end:]}", text[start:end]


def _after_condition(text: str) -> int:
    opening = re.match(r"(?i)\s*(?:when|if|while|where|given)\b.*?(?:, |(?= shall ))", text, re.DOTALL)
    return opening.end() if opening else 0


def read_expectations(text: str, *, is_web: bool) -> list[Expectation]:
    """Return what a criterion's text expects. In a criterion about the web, a bare 404 is a status."""
    condition, outcome = split_outcome(text)
    values = _WORKING.sub(lambda match: " " * len(match[0]), outcome)
    statuses = [*_STATUS.finditer(outcome), *(_BARE_STATUS.finditer(outcome) if is_web else ())]
    found = [
        *(
            _expectation(Expects.STATUS, m, Decimal(m[m.lastindex or 0]))
            for m in statuses
            if int(m[m.lastindex or 0]) in list(HTTPStatus)
        ),
        *(_expectation(Expects.EXCEPTION, match, match[0]) for match in _EXCEPTION.finditer(outcome)),
        *(
            _expectation(Expects.TEXT, match, match[match.lastindex or 0])
            for match in _QUOTED.finditer(outcome)
            if values[match.start()] != " " and not re.fullmatch(r".[<{].*[>}].", match[0])  # else a placeholder
        ),
        *(one for one in _names(values, outcome) if one and str(one.value) not in condition),  # else an input
        *(_expectation(Expects.MESSAGE, match) for match in _MESSAGE.finditer(outcome)),
        *(_expectation(Expects.NOTHING, match) for match in _NOTHING.finditer(outcome)),
        *(_expectation(Expects.TRUTH, match, match[1].lower()) for match in _TRUTH.finditer(outcome)),
        *(_expectation(Expects.REFUSAL, match) for match in _REFUSAL.finditer(outcome)),
        *(_expectation(Expects.NUMBER, match, Decimal(0)) for match in _FREE.finditer(outcome)),
        *_numbers(outcome, Expects.NUMBER, {match[match.lastindex or 0] for match in statuses}, values),
        *_numbers(condition, Expects.INPUT, set(), condition),
    ]
    for match in _FIELDS.finditer(outcome):
        items = re.split(r",? and |, ", match[1])
        found += [
            _expectation(Expects.FIELD, match) and Expectation(Expects.FIELD, item, item.strip("`")) for item in items
        ]
    distinct = {(one.kind, one.value): one for one in found if one}
    return [
        one for one in distinct.values() if one.kind is not Expects.NAME or (Expects.FIELD, one.value) not in distinct
    ]


def _names(values: str, outcome: str) -> Iterator[Expectation | None]:
    """Yield the code names and terms of an outcome. Those within quotes or a formula are left to other kinds.

    An identifier counts only as an output. Otherwise it may be of a function or variable that no test can see.
    """
    unquoted = _QUOTED.sub(lambda match: " " * len(match[0]), values)
    for kind, pattern in ((Expects.NAME, _CODE_NAME), (Expects.TERM, _TERM)):
        for match in islice(pattern.finditer(outcome), _MOST_NUMBERS):
            is_visible = not _IDENTIFIER.fullmatch(match[0]) or _GIVES_OUT.search(outcome, 0, match.start())
            if is_visible and unquoted[match.start()] != " " and not _PLACEHOLDER.search(match[0]):
                yield _expectation(kind, match, match[0])


def _numbers(text: str, kind: Expects, statuses: set[str], values: str) -> Iterator[Expectation | None]:
    """Yield the limits in a text, and its other numbers as `kind`. Only those that stand in `values` too are read."""
    quoted = [range(*match.span()) for match in _QUOTED.finditer(text)]
    for match in islice(_NUMBER.finditer(text), _MOST_NUMBERS):
        before, after = _LIMIT_BEFORE.search(text, 0, match.start()), _LIMIT_AFTER.match(text, match.end())
        is_name = _NAME_BEFORE.search(text, 0, match.start()) or any(match.start() in span for span in quoted)
        if match[0] in statuses or is_name or values[match.start()] == " ":
            continue
        found = _expectation(Expects.LIMIT if before or after else kind, match, Decimal(match[0].replace(",", "")))
        around = f"{text[max(0, match.start() - 20) : match.start()]}#{after[0] if after else ''}"
        side = next((side for side, words in _SIDES.items() if words.search(around)), "")
        yield replace(found, side=side) if found and found.kind is Expects.LIMIT and kind is Expects.INPUT else found


def _expectation(kind: Expects, match: re.Match[str], value: str | Decimal = "") -> Expectation | None:
    before, after = match.string[: match.start()], match.string[match.end() :]
    if kind is not Expects.LIMIT and _NEGATION.search(_QUOTED.sub("", before)):
        return None
    lead, tail = re.findall(r"(?:\S+ +){0,3}\S*$", before)[0], re.findall(r"^\S*(?: +[^\s,;.]+)?", after)[0]
    stands_alone = kind in (Expects.MESSAGE, Expects.NOTHING, Expects.TRUTH, Expects.REFUSAL)
    quote = match[0] if stands_alone else f"{lead}{match[0]}{tail}".strip(" .,;")
    quote = re.sub(r"(?i)^(?:.*\b(?:shall|should|must|then) )", "", quote) if not stands_alone else quote
    return Expectation(
        kind, quote, value, frozenset(stems(f"{lead} {tail}")), is_output=bool(_GIVES_OUT.search(before))
    )
