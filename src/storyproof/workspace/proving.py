"""The main job: from stories to rules, to tests, to verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from storyproof.domain.lock import LockedCriterion, LockedStory, digest
from storyproof.domain.progress import OnProgress, silent
from storyproof.domain.signatures import Outline, Role, Target, Type
from storyproof.domain.story import Story
from storyproof.domain.verdicts import Basis, Verification
from storyproof.errors import InputError
from storyproof.formats.python import find_code, read_outline
from storyproof.formats.reports.report import Report, Usage
from storyproof.generate.coverage import locked_input
from storyproof.generate.drafting import Drafted, draft_rules
from storyproof.generate.inference import with_inferred_criteria
from storyproof.generate.pins import outlasting
from storyproof.generate.targets import find_targets
from storyproof.models.gateway import Gateway, open_gateway
from storyproof.workspace.authoring import NO_MODEL, Author
from storyproof.workspace.ledger import Ledger
from storyproof.workspace.project import Project
from storyproof.workspace.verifying import Brief, Material, check, conclude, gather, remember, remembered

MAX_EXTRA_INPUTS = 12  # per criterion, added to kill mutants


@dataclass(frozen=True)
class Approach:
    """How to come by rules. `capable` says whether the model can write them outright; by default its size decides."""

    targets: Sequence[str] = ()
    regenerate: bool = False
    capable: bool | None = None


def prove(project: Project, brief: Brief, approach: Approach, on_progress: OnProgress = silent) -> Report:
    """Write tests for the stories, run them against the code and its mutants, and store the run."""
    material = gather(project, brief)
    codebase = find_code(material.code)
    outline = read_outline(codebase)
    ledger = _ledger(project, material)
    author = Author(ledger, outline, codebase.roots)
    cache = project.data_folder() / "cache" / "replies"
    with open_gateway(project.settings.models, cache_dir=cache, on_progress=on_progress) as gateway, ledger.editing():
        # Every question is asked before any file is written, so that a failing model leaves nothing half done.
        work = [_with_rules(story, ledger, outline, gateway, approach, on_progress) for story in material.stories]
        for story, targets in work:
            author.write_story(story, targets)
    stories = [story for story, _ in work]
    if not ledger.tests.exists():
        ledger.tests = ledger.base  # nothing could be tested, so the file that was named was not written
    verification = check(project, ledger, stories, material.code, on_progress)
    if _test_the_survivors(verification, work, author):
        verification = check(project, ledger, stories, material.code, on_progress)
    warnings = [*material.warnings, *outline.warnings, *author.warnings, *remember(ledger, stories, verification)]
    return conclude(
        project,
        ledger,
        verification,
        "prove",
        brief.fail_on,
        warnings,
        brief=brief,
        model=gateway.name,
        usage=Usage(**gateway.usage.as_json()),
        written=author.written,
        replies=[exchange.as_json() for exchange in gateway.transcript],
    )


def rehearse(project: Project, brief: Brief, approach: Approach) -> list[dict[str, Any]]:
    """The model calls that `prove` would start with. Nothing is sent, written or run."""
    material = gather(project, brief)
    outline = read_outline(find_code(material.code))
    ledger = _ledger(project, material)
    with open_gateway(project.settings.models, dry_run=True) as gateway:
        for story in material.stories:
            _with_rules(story, ledger, outline, gateway, approach, silent)
        return [call.as_json() for call in gateway.planned]


def _ledger(project: Project, material: Material) -> Ledger:
    tests = material.tests
    if tests.is_file() and tests.suffix != ".py":
        raise InputError("bad_tests_path", f"{tests} is a file; give --tests a folder for the tests to be written into")
    ledger = Ledger(tests, project)
    if ledger.tests != ledger.base and len(material.stories) > 1:
        raise InputError("bad_tests_path", f"{tests} can hold one story's tests; for several, give --tests a folder")
    if ledger.tests.is_file() and not ledger.file(ledger.name_of(ledger.tests)).generated:
        remedy = "give --tests its folder, or run `storyproof verify` on it"
        raise InputError("bad_tests_path", f"{tests} is your own file and is never overwritten; {remedy}")
    return ledger


def _with_rules(
    story: Story, ledger: Ledger, outline: Outline, gateway: Gateway, approach: Approach, on_progress: OnProgress
) -> tuple[Story, tuple[Target, ...]]:
    """Make sure that the lock has current rules for a story, and return the story with its targets."""
    known = ledger.lock.stories.get(story.key, LockedStory())
    inferred_from = "" if story.criteria else digest(story.title, story.narrative)
    if inferred_from:
        story = (
            remembered(story, ledger)
            if known.inferred_from == inferred_from
            else with_inferred_criteria(story, gateway)
        )
    story = ledger.identified(story)
    targets = find_targets(story, outline, approach.targets)
    signatures = _signatures(targets)
    read_from = {criterion.id: digest(criterion.wording, signatures) for criterion in story.criteria}
    standing = {name: entry for name, entry in known.criteria.items() if entry.read_from == read_from.get(name)}
    standing |= outlasting(known, story, targets)
    first_model = known.model == NO_MODEL and gateway.enabled
    if approach.regenerate or first_model:
        standing = {name: entry for name, entry in standing.items() if _decided(entry)}
    elif list(standing) == list(known.criteria) and standing.keys() == read_from.keys():
        ledger.note_story(story)
        return story, targets
    # What code read is read again, since a neighbour may have changed its meaning. What was judged is kept.
    kept = {name: Drafted(e.rules, e.gaps) for name, e in standing.items() if _decided(e) or _judged(e)}
    drafted = draft_rules(
        story, targets, outline, gateway, kept=kept, capable=approach.capable, on_progress=on_progress
    )
    criteria = {
        c.id: replace(
            standing.get(c.id, LockedCriterion("")),
            text=c.wording,
            inferred=c.inferred,
            read_from=read_from[c.id],
            rules=drafted[c.id].rules,
            gaps=drafted[c.id].gaps,
        )
        for c in story.criteria
    }
    model = known.model if kept and not gateway.enabled else gateway.name
    ledger.note_story(story, criteria, model=model, inferred_from=inferred_from)
    return story, targets


def _decided(entry: LockedCriterion) -> bool:
    return bool(entry.decided) or any(rule.basis is Basis.PERSON for rule in entry.rules)


def _judged(entry: LockedCriterion) -> bool:
    return bool(entry.source) or any(rule.basis is Basis.MODEL for rule in entry.rules)


def _signatures(targets: Sequence[Target]) -> str:
    """The targets' signatures as text, with nothing that a function's body can change."""

    def spelled(type_: Type) -> object:
        fields = [(field.name, spelled(field.type), field.default) for field in type_.fields]
        return type_.kind.value, type_.name, type_.choices, type_.optional, [*map(spelled, type_.items)], fields

    callables = sorted((target for target in targets if target.role is not Role.PROPERTY), key=lambda target: target.id)
    return repr(
        [(t.id, t.is_async, spelled(Type(t.returns.kind, items=(t.returns,), fields=t.parameters))) for t in callables]
    )


def _test_the_survivors(
    verification: Verification, work: Sequence[tuple[Story, tuple[Target, ...]]], author: Author
) -> bool:
    """Give each surviving mutant a test: its exposing input, with the value that the rules expect there."""
    found = {
        result.criterion.id: [
            entry for m in result.survivors if m.exposure and (entry := locked_input(m.exposure.scenario))
        ]
        for result in verification.criteria
    }
    if not any(found.values()):
        return False
    ledger = author.ledger
    with ledger.editing():
        before = set(ledger.lock.tests)
        for story, targets in work:
            criteria = {
                name: replace(
                    entry, inputs=tuple(dict.fromkeys((*entry.inputs, *found.get(name, ()))))[:MAX_EXTRA_INPUTS]
                )
                for name, entry in ledger.lock.stories[story.key].criteria.items()
            }
            if criteria != ledger.lock.stories[story.key].criteria:
                ledger.note_story(story, criteria)
                author.write_story(story, targets)
        return set(ledger.lock.tests) != before
