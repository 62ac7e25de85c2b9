"""Has a small model choose among the checks of a web application that fit a criterion best."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from storyproof.core.story import Criterion, Story
from storyproof.models.gateway import Gateway
from storyproof.models.request import Reply, Request
from storyproof.writers.guided.facts import CriterionFacts, find_named_endpoints, read_facts
from storyproof.writers.guided.figures import list_figure_checks
from storyproof.writers.guided.plans import PlannedTest, ScenarioPlan, criterion_text, function_name, is_answered
from storyproof.writers.guided.ranking import CheckRanker
from storyproof.writers.guided.refusals import DraftStep, list_refusal_checks
from storyproof.writers.guided.successes import list_success_checks
from storyproof.writers.guided.web_draft import WebDraft
from storyproof.writers.interfaces.application import ApplicationUnderTest
from storyproof.writers.interfaces.web import Endpoint, WebInterface
from storyproof.writers.prompting import load_prompt

_LABELS = "ABCDE"  # the last is for none of the others
_VARIANTS = 3  # of made-up values
_DOUBT = 0.08  # added to each of the model's probabilities, so that it cannot overrule strong cues alone
_SAFE_LEAD = math.log((1 + _DOUBT) / _DOUBT)  # no answer of the model makes up for this much
_SURE_OF_NONE = 0.5
_WEAKEST = 4.0  # a lower score shows no tie to the criterion, unless that names a status
_USUAL_ENDPOINT = 1.0  # the bonus of the endpoint that most of a story's criteria are about
_MOST_CLAIMS = 3
_TRANSLATION_TOKENS = 120
_ENGLISH = re.compile(r"(?i)\b(the|is|are|shall|must|should|when|then|with|of|to|and|can)\b")


@dataclass(frozen=True)
class CheckOption:
    """One check of one endpoint. Each step makes a test.

    `claims` are the parts of the criterion that call for it. One that `is_evident` stands though a model sees none.
    """

    endpoint: Endpoint
    phrase: str
    steps: Sequence[DraftStep]
    score: float
    claims: frozenset[str]
    is_evident: bool

    @property
    def is_refusal(self) -> bool:
        return self.phrase.startswith("refused")

    def __str__(self) -> str:
        return f"{self.endpoint}: {self.phrase}"


def plan_requests(
    criteria: Sequence[Criterion], story: Story, application: ApplicationUnderTest, gateway: Gateway
) -> dict[str, list[ScenarioPlan]]:
    """Return each criterion's plans, the best first. The second is for when the set-up of the first does not work."""
    title, *texts = _translate([story.title[:120], *map(criterion_text, criteria)], story, gateway)
    english = dict(zip(criteria, texts, strict=True))
    facts = {c: read_facts(c.wording, english[c], application.stories) for c in criteria}
    options = rank_story(facts, title, story, application.web)
    chosen = {c: options[c] for c in criteria if _is_settled(options[c])}
    asked = [c for c in criteria if c not in chosen]
    answers = gateway.choose_many([_build_question(c, english[c], _list_contenders(options[c])) for c in asked])
    chosen |= {
        c: _weigh(options[c], [*one.values()]) for c, one in zip(asked, answers, strict=True) if is_answered(one)
    }
    return {
        c.id: [_plan(add_other_claims(one, options[c], facts[c]), c, facts[c], application.web) for one in best[:2]]
        for c, best in chosen.items()
    }


def rank_story(
    facts: Mapping[Criterion, CriterionFacts], title: str, story: Story, web: WebInterface
) -> dict[Criterion, list[CheckOption]]:
    """Rank each criterion's options. One that does not name its endpoint is probably about the same as the others."""
    named = frozenset(map(str, find_named_endpoints(story.narrative, web.endpoints)))
    options = {criterion: _rank_options(CheckRanker(own, title, named), web) for criterion, own in facts.items()}
    firsts = Counter(str(own[0].endpoint) for own in options.values() if own)
    usual = [endpoint for endpoint, count in firsts.items() if count > 1 and 2 * count >= firsts.total()]
    return {
        criterion: sorted(
            (replace(one, score=one.score + _USUAL_ENDPOINT * (str(one.endpoint) in usual)) for one in own),
            key=lambda one: -one.score,
        )
        for criterion, own in options.items()
    }


def add_other_claims(chosen: CheckOption, options: Sequence[CheckOption], facts: CriterionFacts) -> list[CheckOption]:
    """Return an option with those of its endpoint that test the criterion's other claims, as in "valid and unique"."""
    taken = [chosen]
    for option in (one for one in options if one.endpoint is chosen.endpoint and one.is_refusal == chosen.is_refusal):
        fields = [name for name in option.phrase.split() if name in option.endpoint.names]
        is_new = option.claims and not any(option.claims & one.claims for one in taken)
        contradicts = option.phrase.startswith("sorted") and any(one.phrase.startswith("sorted") for one in taken)
        if is_new and not contradicts and all(map(facts.names, fields)) and option.score > chosen.score - _WEAKEST:
            taken.append(option)
    return taken[:_MOST_CLAIMS]


def _rank_options(ranker: CheckRanker, web: WebInterface) -> list[CheckOption]:
    """Return the checks that could test a criterion, the likeliest first. A route that it spells out settles where."""
    facts = ranker.facts
    for endpoints in (find_named_endpoints(facts.text, web.endpoints), web.endpoints):
        options = [
            CheckOption(
                one, phrase, steps, ranker.score(one, phrase), ranker.find_claims(phrase), ranker.is_evident(phrase)
            )
            for one in endpoints
            if one.was_tried
            for list_checks in (list_success_checks, list_refusal_checks, list_figure_checks)
            for phrase, steps in list_checks(one, web, facts).items()
        ]
        if options:
            is_enough = facts.successes or facts.refusals
            tied = (one for one in options if is_enough or one.score + bool(one.claims) >= _WEAKEST)
            return sorted(tied, key=lambda one: -one.score)
    return []


def _list_contenders(options: Sequence[CheckOption]) -> list[CheckOption]:
    """Return the first options, as far as a model's answer could bring them to the top."""
    return [one for one in options[: len(_LABELS) - 1] if options[0].score - one.score <= _SAFE_LEAD]


def _is_settled(options: Sequence[CheckOption]) -> bool:
    """Say whether no answer of the model could change the choice, so that it need not be asked."""
    return not options or (options[0].is_evident and len(_list_contenders(options)) == 1)


def _translate(texts: Sequence[str], story: Story, gateway: Gateway) -> list[str]:
    """Have the model translate a story in another language, since the cue words and the routes are English."""
    whole = " ".join(criterion.text for criterion in story.criteria)
    if len(_ENGLISH.findall(whole)) * 60 > len(whole.encode(errors="replace")) and whole.isprintable():
        return list(texts)
    system, examples = load_prompt("translate")
    opening = Request("", system, examples, _TRANSLATION_TOKENS, stop=("\n",), purpose="translation", about=story.key)
    replies = gateway.ask_many([replace(opening, prompt=text) for text in texts])
    return [
        reply.text.strip() if is_answered(reply) and isinstance(reply, Reply) else text
        for text, reply in zip(texts, replies, strict=True)
    ]


def _build_question(criterion: Criterion, text: str, options: Sequence[CheckOption]) -> tuple[Request, list[str]]:
    """Return the question and its labels. A route is named once for a run of options, since each token takes time."""
    system, examples = load_prompt("choose_request")
    labels, lines = _LABELS[: len(options)], [text]
    for place, option in enumerate(options):
        lines += [str(option.endpoint)] * (place == 0 or option.endpoint is not options[place - 1].endpoint)
        lines.append(f"{labels[place]}. {option.phrase}")
    question = "\n".join([*lines, f"{_LABELS[-1]}. none"])
    return Request(question, system, examples, purpose="plan", about=criterion.id), [*labels, _LABELS[-1]]


def _weigh(options: Sequence[CheckOption], probabilities: Sequence[float]) -> list[CheckOption]:
    """Order the options by their cues and the model's belief together, or return none if it is sure that none fits."""
    *beliefs, none = probabilities
    if none >= _SURE_OF_NONE and not options[0].is_evident:
        return []
    weighed = [(one.score + math.log(belief + _DOUBT), one) for one, belief in zip(options, beliefs, strict=False)]
    return [*(option for _, option in sorted(weighed, key=lambda pair: -pair[0])), *options[len(beliefs) :]]


def _plan(
    options: Sequence[CheckOption], criterion: Criterion, facts: CriterionFacts, web: WebInterface
) -> ScenarioPlan:
    tests = []
    for option in options:
        name = function_name(criterion, option.phrase)
        for step in option.steps:
            variants = {}
            for variant in range(_VARIANTS):
                draft = WebDraft(web, option.endpoint, facts, variant)
                step(draft)
                variants[draft.function(name)] = "" if option.is_refusal else draft.function(name, set_up_only=True)
            tests.append(PlannedTest(name, variants))
    # Code can tell that nothing is left out only where the criterion names one refusal's status, and little else.
    says_more = facts.successes or facts.texts or facts.numbers or facts.says(r"(and|or|with)\b")
    return ScenarioPlan(tuple(tests), is_complete=options[0].is_refusal and len(facts.refusals) == 1 and not says_more)
