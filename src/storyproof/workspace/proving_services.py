"""Proves stories about a web service: by requests and in a browser, in process or against a server."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from storyproof.domain.lock import LockedCriterion, LockedStory, digest
from storyproof.domain.progress import OnProgress, Progress, silent
from storyproof.domain.signatures import Outline
from storyproof.domain.story import Criterion, Story
from storyproof.errors import InputError
from storyproof.formats.reports.report import Report, Usage
from storyproof.formats.test_files import with_gaps
from storyproof.generate.inference import origin, with_inferred_criteria, with_known_criteria
from storyproof.generate.services.drafts import Adviser, module
from storyproof.generate.services.reading import StoryReader
from storyproof.generate.services.service import Service
from storyproof.learning.advice import Advice
from storyproof.learning.proficiency.outcomes import work_on
from storyproof.models.budget import Budget
from storyproof.models.gateway import Gateway
from storyproof.models.request import Request
from storyproof.workspace.authoring import Author, destination
from storyproof.workspace.dispatching import Attempt, Dispatcher, models_of, open_dispatcher, tokens_of
from storyproof.workspace.ledger import Ledger
from storyproof.workspace.lessons import Lessons
from storyproof.workspace.project import Project
from storyproof.workspace.services import open_service
from storyproof.workspace.verifying import Material, Remit, check, conclude, gather, remember

CATEGORY = "tests"


def prove_service(
    project: Project, remit: Remit, *, regenerate: bool, on_progress: OnProgress = silent, budget: Budget | None = None
) -> Report:
    """Write a test file for each criterion, run them, and store the run."""
    material = gather(project, remit)
    ledger, service = _opened(project, remit, material)
    folder = destination(ledger)
    author = Author(ledger, Outline(), (*service.surroundings.import_roots, folder))
    with ledger.turn(on_progress):
        # Every question is asked before any file is written, so that a failing model leaves nothing half done.
        with open_dispatcher(project, CATEGORY, budget=budget, on_progress=on_progress) as dispatcher:
            attempts = [_attempted(s, ledger, service, dispatcher, regenerate, on_progress) for s in material.stories]
            for attempt in attempts:
                said = {work_on(c): attempt.said_about(c.id) for c in attempt.result[0].criteria}
                dispatcher.sign(attempt, {work: replies for work, replies in said.items() if replies})
        work, before = [attempt.result for attempt in attempts], ledger.lock
        with ledger.editing():
            author.written += service.write_support(folder)
            for story, locked in work:
                ledger.put_story(story.key, locked)
                author.write_story(story, ())
        stories = [story for story, _ in work]
        verification = check(project, ledger, stories, material.code, on_progress)
        warnings = [*material.warnings, *author.warnings, *remember(ledger, stories, verification)]
        Lessons(project, Advice(), dispatcher).of_proof(verification, before, ledger.lock)
    return conclude(
        project,
        ledger,
        verification,
        "prove",
        remit.fail_on,
        warnings,
        remit=replace(remit, code=material.code, tests=material.tests),
        model=models_of(attempts),
        usage=Usage(**dispatcher.usage.as_json()),
        written=author.written,
        replies=[exchange.as_json() for exchange in dispatcher.transcript],
    )


def rehearse_service(project: Project, remit: Remit, *, regenerate: bool) -> list[dict[str, Any]]:
    """The model calls that proving would start with. The service is looked at, and nothing is written."""
    material = gather(project, remit)
    ledger, service = _opened(project, remit, material)
    with open_dispatcher(project, CATEGORY, dry_run=True) as dispatcher:
        for story in material.stories:
            _attempted(story, ledger, service, dispatcher, regenerate, silent)
        return [call.as_json() for call in dispatcher.planned]


def _opened(project: Project, remit: Remit, material: Material) -> tuple[Ledger, Service]:
    ledger = Ledger(material.tests, project)
    if ledger.tests != ledger.base:
        raise InputError("bad_tests_path", f"{material.tests} is a file; a service's tests need a folder for --tests")
    return ledger, open_service(project, destination(ledger), remit.code)


def _attempted(
    story: Story, ledger: Ledger, service: Service, dispatcher: Dispatcher, regenerate: bool, on_progress: OnProgress
) -> Attempt[tuple[Story, LockedStory]]:
    return dispatcher.attempt(
        lambda model: _read(story, ledger, service, dispatcher.gateway(model), regenerate, on_progress),
        story=story.key,
        tokens=tokens_of(story),
        shortfall=lambda attempt: sum(1 for c in attempt.result[1].criteria.values() if c.gaps and attempt.slipped),
    )


def _read(
    story: Story, ledger: Ledger, service: Service, gateway: Gateway, regenerate: bool, on_progress: OnProgress
) -> tuple[Story, LockedStory]:
    """A story with its criteria and ids, and what the lock is to hold of it."""
    known = ledger.story(story.key)
    if known.rules and not regenerate:
        remedy = "give --tests another folder, or replace them with --regenerate"
        raise InputError("bad_tests_path", f"{ledger.base} holds tests of {story.key}'s functions; {remedy}")
    inferred_from = "" if story.criteria else origin(story)
    if inferred_from:
        is_known = known.inferred_from == inferred_from and not regenerate
        story = with_known_criteria(story, known) if is_known else with_inferred_criteria(story, gateway)
    story = ledger.identified(story)
    reader, criteria = StoryReader(story, service), {}
    for done, criterion in enumerate(story.criteria):
        on_progress(Progress(f"Reading {story.key}", done, len(story.criteria), "criteria"))
        before = known.criteria.get(criterion.id)
        before = before if before and before.for_service and before.text == criterion.wording else None
        if before and (before.decided or (not regenerate and _stands(before, story, service, gateway))):
            criteria[criterion.id] = before
            continue
        entry = _entry(criterion, story, reader, gateway)
        # A test does not vanish because the service has lost what it tested.
        entry = before if before and before.source and not entry.source and not regenerate else entry
        criteria[criterion.id] = replace(entry, read_from=_read_from(entry, story, service, gateway))
    on_progress(Progress(f"Reading {story.key}", len(story.criteria), len(story.criteria), "criteria"))
    return story, LockedStory(criteria, inferred_from=inferred_from)


def _stands(entry: LockedCriterion, story: Story, service: Service, gateway: Gateway) -> bool:
    return entry.read_from == _read_from(entry, story, service, gateway)


def _read_from(entry: LockedCriterion, story: Story, service: Service, gateway: Gateway) -> str:
    """Complete tests follow only the story. A gap may also close with another model, operation or fixture."""
    hopes = (service.fingerprint(), service.settings.page or "", gateway.name) if entry.gaps else ()
    return digest("service", story.revision, repr(service.fixtures.sign_in), *hopes)


def _entry(criterion: Criterion, story: Story, reader: StoryReader, gateway: Gateway) -> LockedCriterion:
    def ask(question: str, labels: Sequence[str]) -> Mapping[str, float]:
        request = Request(f"Story: {story.title}\n\n{question}", "Answer with one letter.", purpose="service")
        return gateway.choose(replace(request, about=criterion.id), labels)

    reading = reader.read(criterion, Adviser(ask))
    gaps = reading.gaps or (() if reading.drafts else ("it says nothing that a request could check",))
    source = with_gaps(module(criterion, reading.drafts), [(criterion.id, gap) for gap in gaps])
    return LockedCriterion(
        criterion.wording, criterion.inferred, gaps=gaps, source=source if reading.drafts else "", for_service=True
    )
