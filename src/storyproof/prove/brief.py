"""Tells an agent all that a model would be told of one story: never a function's body, a constant or a result."""

import json
import string
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from storyproof.core.criterion_names import CriterionNames
from storyproof.core.lock import LockedCriterion, digest
from storyproof.core.progress import OnProgress, Progress, silent
from storyproof.core.rules import Effect, Rule
from storyproof.core.signatures import Role
from storyproof.core.story import Story
from storyproof.english.reading.drafts import RuleDraft
from storyproof.english.reading.objects import REPEATS, UNTOUCHED
from storyproof.english.rule_syntax import spell_rule
from storyproof.errors import InputError
from storyproof.files.resources import package_text
from storyproof.learning.patterns.library import relevant_patterns
from storyproof.project.inputs import RunOptions
from storyproof.project.lock.test_files import parse_suite_file
from storyproof.project.project import Project
from storyproof.prove.inputs import ProveInputs, load_agent_inputs, with_service
from storyproof.prove.options import GenerationOptions
from storyproof.prove.writer_choice import start_story
from storyproof.verify.pipeline import may_run_model_code
from storyproof.writers.base import InterfaceKind, StoryTests
from storyproof.writers.javascript.workbench import ScriptWorkbench
from storyproof.writers.javascript.writer import describe_script
from storyproof.writers.prompting import load_prompt
from storyproof.writers.rules.readings import is_certain, read_drafts
from storyproof.writers.scenarios.context import list_imports
from storyproof.writers.scenarios.set_ups import SetUpResult
from storyproof.writers.scenarios.validation import NOT_TESTED
from storyproof.writers.scenarios.workbench import story_text
from storyproof.writers.submissions.boundaries import list_boundaries
from storyproof.writers.targets import describe

MAX_TOKENS = 8_000

_ROOMS = (12_000, 9_000, 6_000, 3_000)  # characters for the interface, tried in turn
_LANGUAGE = ("A rule is", "Expressions are")  # how the paragraphs start that teach any model the rule language
_PATTERN_KEYS = ("id", "name", "type", "text", "example", "confidence")
_NARRATIVE_CHARACTERS = 6_000
_NEXT_SHOWN = 10


def build_brief(
    project: Project,
    run_options: RunOptions,
    targets: Sequence[str] = (),
    on_progress: OnProgress = silent,
    story: str = "",
) -> dict[str, Any]:
    """Return what an agent needs to test one story, as plain JSON values. Nothing is written.

    The story is the one that is named, or else the first that has a criterion with no test.
    """
    with with_service(load_agent_inputs(project, run_options)) as inputs:
        on_progress(Progress("Reading the story and the interface"))
        return _write_brief(inputs, targets, story)


def _write_brief(inputs: ProveInputs, targets: Sequence[str], story: str) -> dict[str, Any]:
    waiting = [one for one in inputs.stories() if _lacks_tests(one, inputs)]
    tests = _start(inputs, story, waiting, targets)
    keys = [one.key for one in inputs.stories()]
    place, lacking = keys.index(tests.story.key), {one.key for one in waiting}
    others = [key for key in (*keys[place + 1 :], *keys[:place]) if key in lacking]
    if tests.interface is InterfaceKind.CALLS and not tests.targets:
        inputs.warnings.append(f"no function or class fits {tests.story.key}; try --target")
    told: dict[str, Any] = {"instructions": _instructions(tests.interface), "stories": [_describe_story(tests, inputs)]}
    told |= {"next": others[:_NEXT_SHOWN], "stories_left": len(others), "warnings": inputs.warnings[:_NEXT_SHOWN]}
    return _fit_to_limit(told, tests, inputs)


def try_out(
    project: Project, run_options: RunOptions, statements: str, targets: Sequence[str] = (), story: str = ""
) -> SetUpResult:
    """Run an agent's statements as the set-up of a test of one story. Nothing is written."""
    if not may_run_model_code(project):
        raise InputError(
            "sandbox_needed", "nothing isolates a model's code on this system; accept that with --sandbox off"
        )
    with with_service(load_agent_inputs(project, run_options)) as inputs:
        waiting = [one for one in inputs.stories() if _lacks_tests(one, inputs)]
        return inputs.story_bench(_start(inputs, story, waiting, targets)).try_set_up(statements)


def estimate_tokens(document: object) -> int:
    """Estimate a document's tokens from above, at one for three bytes."""
    text = json.dumps(document, ensure_ascii=False, indent=1)
    return len(text.encode(errors="replace")) // 3


def _start(inputs: ProveInputs, name: str, waiting: Sequence[Story], targets: Sequence[str]) -> StoryTests:
    story = inputs.choose_story(name) if name else (waiting or inputs.stories())[0]
    tests = start_story(inputs, story, GenerationOptions(targets))
    return replace(tests, targets=inputs.targets(story, targets)) if tests.interface is InterfaceKind.CALLS else tests


def _lacks_tests(story: Story, inputs: ProveInputs) -> bool:
    locked = inputs.locked_suite.story(story.key).criteria
    entries = [locked.get(criterion.id, LockedCriterion("")) for criterion in story.criteria]
    entries = [entry for entry in entries if not any(gap.startswith(NOT_TESTED) for gap in entry.gaps)]
    return any(
        not (entry.source or entry.script or entry.links or (entry.rules and not entry.gaps)) for entry in entries
    )


def _instructions(interface: InterfaceKind) -> str:
    if interface is InterfaceKind.JAVASCRIPT:
        test_rules = package_text(ScriptWorkbench.rules).strip()
        return string.Template(package_text("writers/prompts/brief_scripts.txt")).substitute(test_rules=test_rules)
    paragraphs = [text for text in load_prompt("write_rules")[0].split("\n\n") if text.startswith(_LANGUAGE)]
    rules = string.Template(package_text("writers/prompts/brief_rules.txt")).substitute(
        rule_language="\n\n".join(paragraphs)
    )
    return string.Template(package_text("writers/prompts/brief_agent.txt")).substitute(
        rules=rules * (interface is InterfaceKind.CALLS),
        test_rules=package_text("writers/prompts/test_rules.txt").strip(),
    )


def _describe_story(tests: StoryTests, inputs: ProveInputs) -> dict[str, Any]:
    story, targets = tests.story, tests.targets
    imports = list_imports(inputs.bench.context(tests)) if targets else []
    patterns = relevant_patterns(inputs.project, story_text(story))
    return {
        "key": story.key,
        "title": story.title,
        "narrative": story.narrative[:_NARRATIVE_CHARACTERS],
        "criteria": _describe_criteria(tests, inputs),
        "through": tests.interface.value,
        "interface": "",
        "targets": [target.id for target in targets if target.role is not Role.PROPERTY],
        "imports": [f"from {module} import {name}" for module, name in imports],
        "signatures": describe(targets),
        "fixtures": [] if inputs.scripts else inputs.bench.fixtures(story),
        "examples": inputs.bench.examples(tests),
        "patterns": [{key: found[key] for key in _PATTERN_KEYS} for found in patterns],
    }


def _describe_criteria(tests: StoryTests, inputs: ProveInputs) -> list[dict[str, Any]]:
    is_calls = tests.interface is InterfaceKind.CALLS
    read = read_drafts(tests.story, tests.targets if is_calls else (), inputs.outline)
    names = CriterionNames(inputs.stories())
    criteria = []
    for criterion in tests.story.criteria:
        entry = tests.locked.criteria.get(criterion.id, LockedCriterion(""))
        entry = entry if not is_calls or entry.read_from == digest(criterion.wording) else LockedCriterion("")
        file = describe_script(entry) if entry.script else parse_suite_file(entry.source)
        drafts = read[criterion.id]
        criteria.append(
            {
                "id": criterion.id,
                "name": names.short(criterion.id),
                "text": criterion.wording,
                "inferred": criterion.inferred,
                "boundaries": list_boundaries(drafts, tests.targets),
                "reading": [_describe_rule(d.rule) | {"certain": is_certain(d)} for d in drafts if _is_showable(d)],
                "rules": [_describe_rule(r) | {"basis": r.basis} for r in entry.rules if r.effect is not Effect.UNREAD],
                "tests": list(file.functions),
                "open": [gap for _, gap in file.gaps] if file.functions else [*entry.gaps, *entry.open] * is_calls,
            }
        )
    return criteria


def _is_showable(draft: RuleDraft) -> bool:
    """Say whether a reading can be written in the rule language that the brief explains."""
    return not draft.unread and draft.rule.names.isdisjoint((REPEATS, UNTOUCHED))


def _fit_to_limit(told: dict[str, Any], tests: StoryTests, inputs: ProveInputs) -> dict[str, Any]:
    """Fill in the interface, and leave out what matters least until the brief fits: at last, criteria with tests."""
    about = told["stories"][0]
    for room in _ROOMS:
        about["interface"] = (
            inputs.story_bench(tests).describe(room)
            if inputs.scripts
            else inputs.bench.describe(tests, room, stubs=False)
        )
        if estimate_tokens(told) <= MAX_TOKENS:
            return told
        about |= {"patterns": [], "examples": about["examples"][:1] * (room != _ROOMS[-1])}
    ranked = sorted(about["criteria"], key=lambda one: bool(one["tests"] or one["rules"]))
    told["warnings"].append("some criteria are left out for room; submit tests for these, and ask for the brief again")
    while len(ranked) > 1 and estimate_tokens(told) > MAX_TOKENS:
        about["criteria"].remove(ranked.pop())
    return told


def _describe_rule(rule: Rule) -> dict[str, Any]:
    return {"target": rule.target, "rule": spell_rule(rule)}
