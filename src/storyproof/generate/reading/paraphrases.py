"""Says in a plainer way what a story can say in several, so that the rest of the reader needs to know only one."""

import re
from collections.abc import Sequence

from storyproof.generate.reading.comparisons import LESS, MORE
from storyproof.generate.reading.phrases import Phrase
from storyproof.generate.reading.tokens import tokenise

_LIMITS = "excess|limit|allowance|threshold|deductible|quota|ceiling|cut-?off"
_DEFINITION = re.compile(rf"(?i)\b(?:the|an?) (?:\w+ )?({_LIMITS}) of ([$€£]?\d[\d,.]*\d?(?: (?:cents|\w+s|kg|km)\b)?)")
_WOULD = f"""^ (when|if)? (?P<what>((?!,) _)+) (that|which)? would otherwise? (WORD|come to)?
    ((?P<max>({MORE}) than|over|above|exceed)
    |({LESS}) than|under|below) (?P<limit>NUM) (?P<unit>WORD)? (?P<between>((?!NUM|ERR|STR) _)*)
    (?P<again>NUM) WORD{{0,2}} $"""
_OR_ELSE = """(?P<need>((?!when|if|given) _)* (must|should|(can|may) not|(has|have|needs) to) ((?!ERR|~raise) _)+?)
    (,? (or else|else|otherwise|or)|[|:)
    (?P<outcome>((a|an)? ERR|~raise|~throw|it (is|raises)|they are|the WORD (is|raises)) _*) $"""


def with_limits_spelled(texts: Sequence[str]) -> list[str]:
    """Once a criterion has said "the excess of 250", "the excess" is 250 wherever it is compared with."""
    named = {found[1].lower(): found[2].rstrip(".,") for text in texts for found in _DEFINITION.finditer(text)}
    comparing = r"(\b(?:above|over|below|under|beyond|within|exceeds?|than|reach(?:es)?|up to|most|least) )"
    spelled = []
    for text in texts:
        for name, value in named.items():
            use = rf"(?i){comparing}(?:the|that|an?) (?:\w+ )?{re.escape(name)}\b(?: of {re.escape(value)})?"
            text = re.sub(use, rf"\g<1>{value}", text)
        spelled.append(text)
    return spelled


def paraphrased(sentence: Phrase) -> Phrase:
    """A sentence in the form that the clause reader knows."""
    if (found := sentence.match(_WOULD)) and found.number("limit") == found.number("again"):
        limit = tokenise("is capped at" if found["max"] else "shall never be less than")
        return found["what"].without("that|which") + limit + found["limit"] + found["unit"]
    if found := sentence.match(_OR_ELSE):
        return found["need"] + tokenise("; otherwise") + found["outcome"].without("]")
    if found := sentence.search("(?P<outcome>~raise ERR) , (as (does|do)|and so (does|do))"):
        return found.before + tokenise(", or") + found.after + tokenise(",") + found["outcome"]
    if found := sentence.search(", (unless|except (for|on|when)?) (?P<case>((?!,) _)+) , which is free $"):
        return (
            found.before
            + tokenise("unless")
            + found["case"]
            + tokenise("; when")
            + found["case"]
            + tokenise(", it is free")
        )
    return sentence
