"""Ranks the plans of a web application by the words that they share with a criterion.

It reads no grammar: a plan scores for each of its cue words in the criterion, and a model then chooses among the best.
"""

import functools
import re
from dataclasses import dataclass

from storyproof.english.words import stem, words
from storyproof.writers.guided.facts import CriterionFacts
from storyproof.writers.interfaces.web import Endpoint

_SORTED = r"order(ed)?.by|in.(\w+.){1,2}order\b|sort"
# For each kind of plan, by a pattern of its phrase: its score with no cue, its strong cues, and its weak ones.
# A strong cue is a pattern for the start of a word. A weak one is a word, in any of its forms.
_CUES: dict[str, tuple[float, str, str]] = {
    ".* the stated figures": (2.5, r"\d", ""),
    "succeeds": (0.75, "", "health success available can"),
    "stores the sent values": (1.5, "", "create save store record update change modify insert persist edit add"),
    "stores ": (0, "", "accept allow support provide update set save store change mark custom"),
    "keeps the other": (0.25, "partial unchanged only", "provided other remain keep"),
    ".* is unique": (0, "uniq", "identifier distinct assign generate"),
    "returns the named": (1, "", "include contain field information display"),
    "returns the item": (1, "detail", "single specific complete full existing"),
    "returns a message": (-1, "message", "confirmation confirm"),
    "returns ": (-0.5, "", "include contain receive"),
    "removes": (1.5, "permanent", "remove delete longer gone"),
    ".* defaults to": (0, "default", "no omitted without"),
    "changes": (1, "toggl", "mark set change complete status close cancel"),
    "repeating": (-1, "idempoten twice repeated the.existing", "already existing same duplicate again"),
    "lists all": (1, "", "all list every"),
    "lists nothing": (-0.5, "empty", "no none"),
    "lists only": (0, r"own(ed)?\b", "only their belong"),
    "sorted by .* descending": (
        -2.2,
        rf"{_SORTED} desc(ending)?\b (newest|latest|recent|highest).(\w+.)?(first|to) revers",
        "",
    ),
    "sorted by .* ascending": (-2, rf"{_SORTED} asc (oldest|earliest|lowest).(\w+.)?(first|to) alphabetical", ""),
    "paged": (0, r"pagina paging limit\b", "page"),
    "filtered": (-0.5, "filter search", "match only range"),
    ".* is the sum of .* by": (0, "group breakdown", "total each per"),
    ".* is the sum of": (-0.5, r"total sum\b", "summary spent"),
    ".* counts each": (-1, r"counts?\b", "number total many"),
    "says": (1, "", "message show display say"),
    "sets ": (2.5, "generat", "header unique automatically"),
    "echoes": (2.5, r"us(e|es|ing).(that|the|this) (?<!not.)provide", "header same"),
    "leads to": (0.5, "redirect", ""),
    "has a form": (0, r"input.field (form|fields?).(for|with)", "form provide"),
    "redirects": (1, "redirect", "original"),
    "refused when not signed in": (
        -0.5,
        r"unauthenticated|anonymous not.(be.)?(authentic|logged|signed) "
        r"(without|no|missing).(\w+.){0,2}(token|auth|log|sign)",
        "without token authentication logged signed",
    ),
    "refused when the token is": (-1.5, "token", "invalid malformed tampered"),
    "refused when the token has": (-2, "expir", "token session"),
    "refused when it has expired": (0, "expired", "gone"),
    "refused when it is sent over": (5, "", ""),
    "refused when (the user lacks|sent by)": (0, "permission privilege", "admin role forbidden non regular"),
    "refused when another": (-0.5, r"(an)?other.user|someone.else not.(own|belong)", "other belong own owner"),
    "refused when it follows": (
        -1.5,
        "subsequent|future blacklist|revok|invalidat soft.delet|deactivat",
        "after already previously again twice deleted closed",
    ),
    "refused when the JSON": (-1, "json", "malformed"),
    "refused when .* is unknown": (0.3, "non.?existent|unknown", "exist found missing id"),
    "refused when .* is missing": (0, "missing required", "without omit absent"),
    "refused when .* is empty": (-0.5, "empty blank", "whitespace"),
    "refused when .* is invalid": (0.2, "format", "invalid malformed outside allowed weak"),
    "refused when .* is wrong": (0, "wrong incorrect", "invalid credential expired"),
    "refused when .* is not positive": (-0.5, "positive", "zero greater"),
    "refused when .* is negative": (-0.5, "negative", ""),
    "refused when .* is already taken": (-0.5, "duplicat taken uniq", "already conflict use registered"),
    "refused when .* is (longer|shorter)": (2, "", "length character"),
    "refused when .* is (above|below)": (2, "", ""),
    "refused when .* does not match": (0, "(mis)?match", "confirmation differ"),
    "refused when .* lacks": (0, "upper.?case|lower.?case|digit complexity", "special number"),
    "refused when .* is after": (-0.5, "range", "invalid before after"),
    ".* is (True|False)": (-1.5, "true|false", "be set mark"),
    ".* is ": (0.5, "", "be set mark"),
}
_METHODS = {
    "POST": "create add submit register new post insert append upload send",
    "PUT": "update edit modify change put mark upsert adjust rename",
    "PATCH": "update edit modify change patch mark adjust rename",
    "DELETE": "delete remove deletion",
    "GET": "view list retrieve get show see query read fetch access visit search filter display",
}
REFUSING = (
    "reject|refus|error|invalid|fail|den(y|ie)|validat|verify that|enforc|cannot|prevent|forbid|unauthori[sz]ed|block|"
    "conflict|not (be )?allow|rate.limit|must (not|be|have|contain)|(is|are) required|not found|"
    "without (being )?(logg|sign|auth)|unauthenticated|insufficient|no longer exist"
)
# What no answer to a request can show.
_UNSEEN = r"audit|cach|hash|encrypt|latency|concurren|memory|asynchron|performance|logs\b|logging|log (entr|file)"
_OF_TIME = "chronological newest latest oldest recent earliest time"
_SAME_THING = {
    "login": "credential authenticate signin log",
    "logout": "out",
    "register": "registration signup",
    "": "root home",
}


@functools.lru_cache(maxsize=4096)
def _find_cues(phrase: str) -> tuple[float, str, str]:
    return next(cues for pattern, cues in _CUES.items() if re.match(pattern, phrase))


@functools.lru_cache(maxsize=4096)
def _stems(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in words(text))


def _find_meant_method(endpoint: Endpoint) -> str:
    """Return the method that an endpoint stands for. A site with forms says it in the path, as in `POST /edit/{id}`."""
    method, path = endpoint.operation.method, endpoint.operation.path
    if method == "POST" or (method == "GET" and endpoint.shape == "redirect"):
        if re.search("delete|remove", path):
            return "DELETE"
        if re.search("edit|update|toggle|complete", path) or (method == "POST" and path.rstrip("/").endswith("}")):
            return "PUT"
    return method


def _names_an_action(endpoint: Endpoint) -> bool:
    """Say whether a path ends in something that is done, as `/orders/{id}/cancel` and `/logout` do."""
    last = endpoint.operation.path.rstrip("/").rpartition("/")[2]
    return (
        endpoint.operation.writes and not last.endswith(("s", "}")) and bool(endpoint.resource or not endpoint.fields)
    )


@dataclass(frozen=True)
class CheckRanker:
    """Scores plans for one criterion. `title` is its story's, which spells out the `named` endpoints."""

    facts: CriterionFacts
    title: str
    named: frozenset[str]

    def score(self, endpoint: Endpoint, phrase: str) -> float:
        told = _stems(self.facts.text)
        is_unseen = self.facts.says(_UNSEEN) and not self.is_evident(phrase)
        return self._endpoint_score(endpoint, told) + self._phrase_score(endpoint, phrase, told) - 3 * is_unseen

    def is_evident(self, phrase: str) -> bool:
        """Say whether the criterion has a status, or one of this phrase's strong cues."""
        return bool(self.facts.successes or self.facts.refusals or self.find_claims(phrase))

    def find_claims(self, phrase: str) -> frozenset[str]:
        """Return the parts of the criterion that call for a phrase: its strong cues, limits and quoted messages."""
        stated = re.findall(r'(?<=than |bove |elow |over )\d+|(?<=^says )".* .*"', phrase)
        return frozenset([*filter(self.facts.says, _find_cues(phrase)[1].split()), *stated])

    def _endpoint_score(self, endpoint: Endpoint, told: frozenset[str]) -> float:
        path, titled = re.sub(r"\{.*?\}|\bapi\b|\bv\d\b", "", endpoint.operation.path), _stems(self.title)
        nouns = [_stems(f"{word} {_SAME_THING.get(word, '')}") for word in re.findall(r"[a-z]+", path.lower()) or [""]]
        shared = [1.5 if noun & told else 0.75 if noun & titled else -0.5 for noun in nouns]
        verbs = _stems(_METHODS.get(_find_meant_method(endpoint), ""))
        is_for_one = endpoint.operation.path.rstrip("/").endswith("}") and endpoint.operation.method == "GET"
        method = 1.5 * bool(verbs & told) + 0.75 * bool(verbs & titled) - 0.25 * is_for_one
        # In "given 5 reserved, when I release 2", only `release` is the request to test.
        action, own_verb = _stems(self.facts.action), _stems(endpoint.operation.summary.partition(" ")[0])
        is_the_action = not action.isdisjoint(nouns[-1] if _names_an_action(endpoint) else own_verb & verbs)
        words = max(shared) + (sum(shared) - max(shared)) / 2 + shared[-1] / 2
        return words + method + 2 * is_the_action + 4 * (str(endpoint) in self.named)

    def _phrase_score(self, endpoint: Endpoint, phrase: str, told: frozenset[str]) -> float:
        base, strong, weak = _find_cues(phrase)
        score = base + min(2.5 * sum(map(self.facts.says, strong.split())), 5) + min(len(_stems(weak) & told), 2.5)
        names = [name for name in re.findall(r"[\w.]+", phrase) if name in endpoint.names]
        score += sum(1.25 if self.facts.names(name) else -0.25 for name in names[:2])
        if phrase.startswith("sorted") and re.search(r"date|_at\b|time", phrase) and _stems(_OF_TIME) & told:
            score += 1.5 + 0.5 * (" date " in phrase) - 0.5 * ("updated" in phrase)
        if phrase.startswith("refused when it follows"):
            method, _, path = phrase.partition(" follows ")[2].partition(" ")
            ending = _stems(" ".join([method, *re.findall(r"[a-z]+", re.sub(r"\{.*?\}", "", path))[-1:]]))
            score += 2 * bool(ending & (told | _stems(self.title))) - 1 - 1.5 * phrase.endswith(str(endpoint))
        if self.facts.successes or self.facts.refusals:
            return score  # the statuses have chosen between acceptance and refusal already
        is_refusing = self.facts.says(REFUSING)
        return score + (1.5 if phrase.startswith("refused") == is_refusing else -2)
