"""Has a small model write a session with a command line under a grammar, and turns that into a test."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from storyproof.core.story import Criterion, Story
from storyproof.models.gateway import Gateway
from storyproof.models.request import Request
from storyproof.writers.guided.facts import read_facts
from storyproof.writers.guided.plans import PlannedTest, ScenarioPlan, criterion_text, function_name, is_answered
from storyproof.writers.guided.quoted_commands import read_quoted_session
from storyproof.writers.guided.ranking import REFUSING
from storyproof.writers.guided.sessions import CommandSession, CommandStep, takes_inline_arguments, write_session
from storyproof.writers.interfaces.application import CommandInterface
from storyproof.writers.prompting import load_prompt

MAX_TOKENS = 90

_TEMPERATURE = 0.8  # of every sample but the first
_PLAIN = "run"  # the step of a program that has no commands of its own
_TEXT = r'"\"" [^"\\\n]{0,40} "\""'
_STEP = re.compile(r'([\w-]+)\(((?:"[^"\\\n]*"(?:, )?)*)\)')
_CHECK = re.compile(r' -> (?:(shows|hides) "([^"\n]+)"|(error))')
_HELP_CHARACTERS = 1_500


def plan_sessions(
    criteria: Sequence[Criterion], story: Story, command: CommandInterface, gateway: Gateway, sample: int
) -> dict[str, list[ScenarioPlan]]:
    """Return a plan for each criterion that spells out its command, or that the model has one for."""
    system, examples = load_prompt("write_session")
    shown = re.sub(r"[ \t─│╭╮╰╯]+", " ", re.sub(r"\n\s*\n", "\n", command.help))[:_HELP_CHARACTERS]
    opening = Request(
        "", system, examples, MAX_TOKENS, grammar=_build_grammar(command), purpose="plan", shared=f"Help:\n{shown}"
    )
    opening = replace(opening, temperature=_TEMPERATURE, sample=sample) if sample else opening
    sessions = {c: session for c in criteria if not sample and (session := read_quoted_session(c.wording, command))}
    asked = [c for c in criteria if c not in sessions]
    questions = [
        replace(opening, prompt=f"Story: {story.title[:80]}\nCriterion: {criterion_text(c)}", about=c.id) for c in asked
    ]
    replies = zip(asked, gateway.ask_many(questions), strict=True)
    sessions |= {c: session for c, reply in replies if is_answered(reply) and (session := read_session(reply.text))}
    known = [step for session in sessions.values() if session.claim != "error" for step in session.steps]
    return {c.id: plan_session(session, c, command, known) for c, session in sessions.items()}


def read_session(reply: str) -> CommandSession | None:
    """Return the session that a reply stands for, if it is one."""
    check = _CHECK.search(reply)
    found = _STEP.findall(reply[: check.start()] if check else "")
    steps = tuple(CommandStep(name, tuple(re.findall(r'"([^"]*)"', arguments))) for name, arguments in found)
    return CommandSession(steps, check[1] or check[3], check[2] or "") if check and steps else None


def plan_session(
    session: CommandSession, criterion: Criterion, command: CommandInterface, known: Sequence[CommandStep] = ()
) -> list[ScenarioPlan]:
    """Return the plan of a session, or none if it checks nothing. `known` are the steps of other sessions."""
    is_provoked = session.is_quoted or (session.steps[-1].arguments and read_facts(criterion.wording).says(REFUSING))
    if session.claim == "error" and not is_provoked:
        return []  # the criterion asks for no error, or nothing in the session could cause one
    lines = write_session(session, criterion.wording, command, known)
    name = function_name(criterion, f"{session.steps[-1].name} {session.claim}")
    test = "\n".join([f"def {name}(cli):", *(f"    {line}" for line in lines), ""])
    # A command that the model made up must be accepted before its output can count against the code.
    runs = (f"        {line}" for line in lines if not line.startswith("assert "))
    is_made_up = not (session.is_quoted or session.claim == "error" or command.prompts)
    trial = "\n".join([f"def {name}(cli):", "    with arrange():", *runs, ""]) if is_made_up else ""
    return [ScenarioPlan((PlannedTest(name, {test: trial}),))] if lines else []


def _build_grammar(command: CommandInterface) -> str:
    """Return a grammar that allows only real commands, each with as many answers as it has prompts."""
    steps = []
    for name, prompts in (command.commands or {_PLAIN: 0}).items():
        is_counted = command.prompts and command.commands and not takes_inline_arguments(name, command)
        answers = ' ", " '.join(["text"] * prompts) if is_counted else '(text (", " text){0,5})?'
        steps.append(f'{json.dumps(f"{name}(", ensure_ascii=False)} {answers} ")"')
    root = '"none" | step ("; " step){0,4} " -> " ("shows " text | "hides " text | "error")'
    return f"root ::= {root}\nstep ::= {' | '.join(steps)}\ntext ::= {_TEXT}"
