"""Says which of the targets a sentence names."""

from storyproof.core.signatures import Role
from storyproof.english.reading.objects import member_name
from storyproof.english.reading.phrases import Phrase
from storyproof.english.reading.scope import Scope
from storyproof.english.reading.word_classes import is_related, name_words, root

_MAKING = """new|newly|opens|is opened|~create|~construct|~initialise|~initialize|initially|~start|set up
    |(issued|built|instantiated) (?=,|with)"""
EVERYWHERE = "(in|for|from) (both|all|either|every|each) (~function|~method|~case (?=$))"


def score_naming(scope: Scope, words: Phrase) -> float:
    """Score how plainly some words name a target."""
    if scope.target.role is Role.CONSTRUCTOR:
        return 2.5 * bool(words.search(_MAKING)) + bool(words.match("creating|constructing"))
    if states := "|".join(value.lower() for observer in scope.state for value in observer.values if value.isalpha()):
        words = words.without(f"(a|an|or|not|already) ({states})")  # "a paid order" is not about paying
    own = {root(word) for word in name_words(member_name(scope.target))}
    said = {root(word) for token in words if token.is_word for word in token.key.split("_")}
    said |= {name for name in own if any(is_related(name, word) for word in said)}
    opening = any(is_related(name, root(token.key)) for name in own for token in words[:3])
    return 2 * len(own & said) / max(len(own), 1) + 1.5 * opening + min(0.5, len(said & scope.result.hints) / 4)


def choose_raising_targets(best: Scope, clear: list[Scope], words: Phrase, naming: dict[Scope, float]) -> list[Scope]:
    """Return the targets that one sentence gives an error: "a deposit or a withdrawal of 0", "in both functions"."""
    if words.search(EVERYWHERE):
        return clear or [best]
    named = (
        [best, *(s for s in clear if s is not best and naming[s] >= 2)] if best.target.role is Role.METHOD else [best]
    )
    # In "once it is closed, deposits raise", closing is the state and not one of the calls.
    calls = [s for s in named if member_name(s.target) not in {flag.expression for flag in s.flags}]
    return calls or named
