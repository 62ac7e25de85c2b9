"""Reads a story's criteria into draft rules. Whatever cannot be read is marked as such, never guessed at.

A story is read in these steps:

- Worked examples are cut out (`examples`), and named figures are spelled out (`definitions`).
- Each target gets a `Scope`, which holds what the story's words can refer to (`vocabulary`).
- Each sentence is read against every scope (`clauses`), and goes to the one that fits best (`criterion_reader`).
- Readings that may not be about what the target returns are given up (`results`).
- Drafts that depend on other criteria are finished (`completion`).

Every draft is *certain*, *doubted* (a model must agree with it) or *unread* (it claims nothing). An unread draft keeps
the widest condition under which its words may apply, so that no other rule is tested there.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from storyproof.core.rules import Effect, Rule
from storyproof.core.signatures import Role, Target, TypeKind
from storyproof.core.story import Story
from storyproof.english.reading.ambiguity import (
    find_unclear_numbers,
    merge_readings,
    respell_numbers,
    word_number_question,
)
from storyproof.english.reading.clause_drafts import find_error_name
from storyproof.english.reading.completion import complete_drafts
from storyproof.english.reading.conditions import Condition
from storyproof.english.reading.criterion_reader import CriterionReader
from storyproof.english.reading.definitions import expand_defined_names, expand_rounding
from storyproof.english.reading.drafts import RuleDraft
from storyproof.english.reading.examples import find_examples
from storyproof.english.reading.objects import find_class_shape, member_name
from storyproof.english.reading.results import drop_misplaced_drafts
from storyproof.english.reading.scope import Scope
from storyproof.english.reading.sentences import to_prose
from storyproof.english.reading.tokens import tokenise
from storyproof.english.reading.variants import read_variant
from storyproof.english.reading.vocabulary import build_scope
from storyproof.english.reading.word_classes import roots

About = Mapping[str, tuple[Target, ...]]  # by a criterion's id, the only targets that it may be about

_ASSIGNED = re.compile(r"(?<![\w.])([a-z_]\w*)(?:=| = (?=[^`\n]*`))(?!=)")  # `oid=100`, or "`cursor = 7`"


def read_story(
    story: Story, targets: tuple[Target, ...], exceptions: frozenset[str] = frozenset(), about: About | None = None
) -> list[RuleDraft]:
    """Return draft rules for each criterion, in the story's order. Their ids are not yet set."""
    own = {c.id: (about or {}).get(c.id, targets) for c in story.criteria}
    drafts = _read_once(story, targets, exceptions, own, {})
    if not (numbers := find_unclear_numbers(_join_text(story))):
        return drafts
    others = _read_once(story, targets, exceptions, own, numbers)
    shared: list[RuleDraft] = []
    for criterion in story.criteria:
        number = min(numbers, key=lambda number: number not in criterion.wording)
        one, other = ([d for d in reading if d.rule.criterion == criterion.id] for reading in (drafts, others))
        shared += merge_readings(one, other, word_number_question(number))
    return shared


def _join_text(story: Story) -> str:
    return "\n".join([story.title, story.narrative, *(criterion.wording for criterion in story.criteria)])


def _read_once(
    story: Story, targets: tuple[Target, ...], exceptions: frozenset[str], own: About, numbers: dict[str, str]
) -> list[RuleDraft]:
    """Read the story once, with its unclear `numbers` in their other spelling."""
    examples = {criterion.id: find_examples(criterion.text, own[criterion.id]) for criterion in story.criteria}
    plain = []
    for criterion in story.criteria:
        text = criterion.text
        for example in reversed(examples[criterion.id]):
            text = f"{text[: example.start]}. {text[example.end :]}"
        plain.append(replace(criterion, text=respell_numbers(to_prose(replace(criterion, text=text)), numbers)))
    given = roots(" ".join(parameter.name for target in targets for parameter in target.parameters))
    spelled = expand_rounding(expand_defined_names([criterion.text for criterion in plain], given))
    plain = [replace(criterion, text=text) for criterion, text in zip(plain, spelled, strict=True)]
    scopes = [
        _build_target_scope(replace(story, criteria=tuple(plain)), target, targets)
        for target in _list_readable_targets(targets)
    ]
    drafts: list[RuleDraft] = []
    previous: list[Condition] = []
    for criterion in plain:
        words = tokenise(criterion.text, exceptions)
        fitting = [s for s in scopes if s.target in own[criterion.id] and not _is_a_variant(s.target, targets, story)]
        if fitting and _is_beyond_rules(criterion.text, own[criterion.id], fitting):
            rule = Rule("", criterion.id, fitting[0].target.id, Effect.UNREAD, find_error_name(words))
            drafts.append(RuleDraft(rule, str(words), misplaced=True))
        elif varied := next(
            filter(None, (read_variant(drafts, criterion.id, words, scope) for scope in fitting)), None
        ):
            drafts = varied
        elif fitting:
            reader = CriterionReader(criterion, fitting, previous, tuple(drafts))
            drafts += reader.read(words)
            previous = reader.earlier
        for example in examples[criterion.id]:
            rule = Rule("", criterion.id, example.target.id, example.effect, example.value, arguments=example.arguments)
            drafts.append(RuleDraft(rule, rule.in_words(), worked=True))
    drafts = drop_misplaced_drafts(drafts, targets, _join_text(story))
    for scope in scopes:
        drafts = complete_drafts(drafts, scope)
    return drafts


def _is_beyond_rules(text: str, targets: tuple[Target, ...], scopes: list[Scope]) -> bool:
    """Say whether a criterion sets a scene that no rule can: one spelled in code, or one with a collaborator."""
    given = {p.name for scope in scopes if scope.target.role is Role.FUNCTION for p in scope.target.parameters}
    given |= {member_name(scope.target) for scope in scopes} | {"result"}
    first = next(target for target in targets if any(scope.target == target for scope in scopes))
    needs_an_object = any(
        p.default is None and p.type.kind is TypeKind.UNKNOWN and p.type.name for p in first.parameters
    )
    return needs_an_object or not given.issuperset(_ASSIGNED.findall(text))


def _is_a_variant(target: Target, targets: tuple[Target, ...], story: Story) -> bool:
    """Say whether a function is named like another, plus words that the story lacks: `fee_cents` beside `fee`."""
    name, told = roots(target.name), roots(_join_text(story))
    twins = (
        roots(t.name) for t in targets if t.role is target.role is Role.FUNCTION and t.parameters == target.parameters
    )
    return any(twin and twin < name and not (name - twin) & told for twin in twins)


def _list_readable_targets(targets: tuple[Target, ...]) -> Iterator[Target]:
    """Yield the targets that a criterion can be about: not observers, and not classes that only hold data."""
    for target in targets:
        shape = find_class_shape(target, targets)
        if (
            target.role is Role.FUNCTION
            or (shape and shape.methods and (target in (shape.constructor, *shape.methods)))
            or (shape and target.role is Role.METHOD and not shape.methods)
        ):
            yield target


def _build_target_scope(story: Story, target: Target, targets: tuple[Target, ...]) -> Scope:
    shape = find_class_shape(target, targets)
    if shape is None:
        return build_scope(story, target)
    doc = " ".join(
        [shape.constructor.doc, *(f"`{member_name(observer)}` {observer.doc}" for observer in shape.observers)]
    )
    scope = build_scope(story, target, shape.state(target), doc)
    names = " ".join(member.name for member in shape.methods if not any(member == s.on for s in shape.switches))
    observers = tuple(r for r in scope.state if r.default is None) if target.role is Role.CONSTRUCTOR else ()
    quantities = tuple(q for q in scope.quantities if q not in observers)
    flags = tuple(flag for flag in scope.flags if flag not in observers)
    topic = scope.topic | roots(f"{names} new newly fresh start starts initially")
    choices = tuple(choice for choice in scope.choices if choice not in observers)
    parts = scope.parts + tuple(observer for observer in observers if not observer.derived)
    return replace(scope, parts=parts, quantities=quantities, flags=flags, choices=choices, topic=topic)
