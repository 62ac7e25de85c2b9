"""Generates one kind of artifact for a backlog, side by side and under one budget."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from itertools import filterfalse

from storyproof.domain.progress import OnProgress, Progress, silent
from storyproof.domain.story import Story
from storyproof.errors import InputError, ModelError, StoryproofError
from storyproof.generate.artifacts.results import Batch, Failed, Generated
from storyproof.generate.artifacts.streaming import Relay
from storyproof.generate.artifacts.templates import load_template
from storyproof.generate.artifacts.trace import OnStage, Trace
from storyproof.models.budget import Budget
from storyproof.models.gateway import OnToken
from storyproof.models.request import ContextOverflow, NoModel, UnusableReply
from storyproof.settings.routing import is_auto
from storyproof.workspace.dispatching import open_dispatcher
from storyproof.workspace.generating.context import Surroundings
from storyproof.workspace.generating.kinds import Order, choose_kind, framework_of, templates_folder
from storyproof.workspace.generating.story import StoryWork
from storyproof.workspace.lessons import Lessons, advice_for
from storyproof.workspace.project import Project

_OUTAGES_IN_A_ROW = 8


def generate(
    project: Project,
    order: Order,
    *,
    on_progress: OnProgress = silent,
    on_token: OnToken | None = None,
    on_stage: OnStage | None = None,
    budget: Budget | None = None,
) -> Batch:
    """Write or update the artifact of each story. If none can be finished, the first failure is raised.

    Every finished reply is cached and every finished story saved, so running an interrupted batch again repeats no
    call.
    """
    framework, settings = framework_of(order), order.settings(project)
    if framework == "pytest" and (order.code or project.settings.code):
        from storyproof.workspace.generating.pytest_code import generate_pytest  # it loads the whole rule engine

        return generate_pytest(project, order, on_progress, budget)
    backlog = order.backlog(project)
    kind = choose_kind(project, order)
    load_template(kind, templates_folder(project))  # a broken one is told once, and not by every story
    if (folder := order.folder(project)).exists() and not folder.is_dir():
        raise InputError("bad_usage", f"{folder} is a file; give --output a folder")
    models = project.settings.models
    budget = budget or Budget(models.max_cost_usd, models.max_seconds)
    names = {story.key: order.model_for(story.key, project) for story in backlog.stories}
    traces = {story.key: Trace(story.key, on_stage) for story in backlog.stories}
    cap = settings.lowered("max_tokens")
    with open_dispatcher(project, kind.name, budget=budget, on_progress=on_progress, tight_cap=cap) as dispatcher:
        for name in filterfalse(is_auto, names.values()):
            dispatcher.gateway(name)  # a wrong name is told before any model is paid
        revisions, surroundings = dispatcher.recorder.store.revisions, Surroundings(project, order)
        advice = advice_for(project)
        work = StoryWork(project, order, kind, settings, surroundings, revisions, Relay(on_token), dispatcher, advice)
        watches = {name: _Watch() for name in names.values()}

        def one(story: Story) -> Generated | Failed:
            name = names[story.key]
            return watches[name].attempt(story, lambda: work.generate(story, name, traces[story.key]))

        try:
            outcomes = _side_by_side(one, backlog.stories, models.parallel, budget, on_progress)
        finally:  # the stories that were finished before an interruption will not be asked about again
            Lessons(project, advice, dispatcher).of_generation(kind.name, work.asked.values())
    results = tuple(outcome for outcome in outcomes if isinstance(outcome, Generated))
    failures = tuple(outcome for outcome in outcomes if isinstance(outcome, Failed))
    if not results:
        raise failures[0].error
    warnings = [*map(str, backlog.warnings), *(warning for trace in traces.values() for warning in trace.warnings)]
    warnings += kind.warnings()
    warnings += [f"nothing covers {', '.join(result.uncovered)}" for result in results if result.uncovered]
    if kind.name == "risks" and not any(item.body["cases"] for result in results for item in result.items):
        warnings.append("no case addresses these risks yet; generate --kind cases, and then the risks again")
    if framework == "pytest":
        warnings.append("these tests are outlines, and are skipped; name the code with --code to get tests that run")
    return Batch(kind.name, framework, results, failures, dispatcher.usage, tuple(dict.fromkeys(warnings)))


@dataclass
class _Watch:
    """Turns a story's failure into a value, and stops asking a model that fails story after story."""

    outages: deque[ModelError] = field(default_factory=deque)

    def attempt(self, story: Story, work: Callable[[], Generated]) -> Generated | Failed:
        if len(self.outages) >= _OUTAGES_IN_A_ROW:
            return Failed(story.key, self.outages[-1])
        try:
            result = work()
        except StoryproofError as error:
            if isinstance(error, ModelError) and not isinstance(error, UnusableReply | ContextOverflow | NoModel):
                self.outages.append(error)
            return Failed(story.key, error)
        if len(self.outages) < _OUTAGES_IN_A_ROW:
            self.outages = deque()
        return result


def _side_by_side(
    one: Callable[[Story], Generated | Failed],
    stories: Sequence[Story],
    workers: int,
    budget: Budget,
    on_progress: OnProgress,
) -> list[Generated | Failed]:
    pool = ThreadPoolExecutor(workers, "story")
    try:
        on_progress(Progress("Generating", 0, len(stories), "stories"))
        futures = [pool.submit(one, story) for story in stories]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            on_progress(Progress("Generating", done, len(stories), "stories"))
        return [future.result() for future in futures]
    except BaseException:
        budget.cancel()  # Ctrl-C reaches only this thread; the others must stop too
        raise
    finally:
        pool.shutdown(cancel_futures=True)
