"""Completes a small model's session with a command line, and writes it as a test.

A *session* is a few commands and a claim about the last one's output. A small model picks the right commands, but
forgets to create the item first, and invents the layout of the output. So code adds the missing steps, and checks only
texts that the session typed or that the criterion quotes.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import chain

from storyproof.core.values import source
from storyproof.writers.guided.facts import read_facts
from storyproof.writers.interfaces.application import CommandInterface

NEW_ID = "<id>"

_SAMPLE, _BYSTANDER = "Buy milk", "Water plants"
_STARTS_EMPTY = re.compile(
    r"(?i)\bno \w+s (exist|are|have been)|\b(there are|have|with) no \w+s\b|\b(list|store) is empty"
)
_SUCCEEDS = 'assert not run.exit_code, run.expected("success")'
_MARKER = re.compile(r"\[.?\]|[✓✔✗○●]")


class CommandKind(Enum):
    """What a command does, by the first of these words in its line of the help."""

    CREATES = r"add|create|new|put|insert|record"
    REMOVES = r"delete|remove|rm|drop"
    CHANGES = r"update|edit|rename|set|mark|(in|un)?(complete|done)|toggle"
    LISTS = r"list|ls|view|show|display"


@dataclass(frozen=True)
class CommandStep:
    """One command, with its arguments or the answers to its prompts. `piped` is its standard input.

    The argument `NEW_ID` stands for the id of the item that the session creates first.
    """

    name: str
    arguments: tuple[str, ...] = ()
    piped: str = ""

    @property
    def texts(self) -> list[str]:
        """The arguments that are long enough to be recognised in an output."""
        return [text for text in self.arguments if len(text) > 3 and not text.startswith("-") and text != NEW_ID]


@dataclass(frozen=True)
class CommandSession:
    """Steps, and the claim that the last one `shows` or `hides` a text, or ends in an `error`.

    If it `is_quoted`, the criterion itself spells out the last step.
    """

    steps: tuple[CommandStep, ...]
    claim: str
    text: str = ""
    is_quoted: bool = False


def find_help_line(name: str, command: CommandInterface) -> str:
    """Return the line of the help that lists a command."""
    found = re.search(rf"(?m)^\W*{re.escape(name)}\b.*", command.help)
    return found[0] if found else name


def takes_inline_arguments(name: str, command: CommandInterface) -> bool:
    """Say whether a prompting program reads a command's arguments from the same line, as in `add <title>`."""
    line = find_help_line(name, command)
    return not command.commands.get(name) and re.match(rf"\W*{re.escape(name)} [\"'<\[]", line) is not None


def classify(name: str, command: CommandInterface) -> CommandKind | None:
    """Return what a command does, if its name or its line of the help says so."""
    words = re.findall(r"[a-z]+", find_help_line(name, command).lower())
    return next((kind for word in words[:3] for kind in CommandKind if re.fullmatch(kind.value, word)), None)


def write_session(
    session: CommandSession, wording: str, command: CommandInterface, known: Sequence[CommandStep] = ()
) -> list[str]:
    """Return the lines of a session's test, or none if nothing can be checked. `known` are other sessions' steps."""
    is_bare = _STARTS_EMPTY.search(wording) and len(session.steps) == 1
    steps = list(session.steps) if is_bare else _with_an_item(session.steps, command, known)
    steps = steps if command.prompts else _fit_arguments(steps, session, command)
    if session.claim == "error":
        refused = 'assert run.exit_code or complains(shown), run.expected("an error")'
        return [*_run(steps, command), refused, *_expect([session.text] * bool(session.text), shown=True)]
    kinds = [classify(step.name, command) for step in steps]
    listing = _find_listing(command)
    quoted = [text for text in (*read_facts(wording).texts, *_MARKER.findall(wording)) if text not in command.commands]
    quoted = [text for text in dict.fromkeys(quoted) if text in session.text]
    writes = [place for place, kind in enumerate(kinds) if kind not in (None, CommandKind.LISTS)]
    ends_plainly = writes and steps[writes[-1] + 1 :] in ([], [listing])
    is_own_message = quoted and steps[-1] != listing and (session.is_quoted or "list" not in wording.lower())
    if listing and ends_plainly and not is_own_message:
        lines = _check_effect(steps[: writes[-1] + 1], listing, session, quoted, command)
        if lines or not session.is_quoted:
            return lines
    typed = [text for step in steps for text in step.texts if text in session.text]
    checks = list(_expect([*quoted, *typed], shown=session.claim == "shows"))
    checks += [_SUCCEEDS] * session.is_quoted
    return [*_run(steps, command), *checks] if checks else []


def _fit_arguments(
    steps: Sequence[CommandStep], session: CommandSession, command: CommandInterface
) -> list[CommandStep]:
    """Return the steps with the options that their usage lines require, and with the first item's real id for 1."""
    fitted: list[CommandStep] = []
    for step in steps:
        if step is not session.steps[-1] or not (session.is_quoted or session.claim == "error"):
            step = _with_required_options(step, command)
        kinds = [classify(one.name, command) for one in (*fitted, step)]
        has_item = CommandKind.CREATES in kinds[:-1]
        if kinds[-1] is not CommandKind.CREATES and step.arguments[:1] in (("1",), (NEW_ID,)):
            step = replace(step, arguments=(NEW_ID if has_item else "1", *step.arguments[1:]))
        fitted.append(step)
    return fitted


def _with_required_options(step: CommandStep, command: CommandInterface) -> CommandStep:
    """Give each required option one of the step's loose values, since a model writes `add("x")` for `--title x`."""
    usage = re.search(rf"(?is)usage: [^\n\[]*\b{re.escape(step.name)}\b(.*?)(?:\n\n|\Z)", command.help)
    required = re.sub(r"\[[^\[\]]*(\[[^\[\]]*\])?\]", "", usage[1] if usage else "")
    options = re.findall(r"(--?[\w-]+) [A-Z]\w*", required)
    if not options or any(word.startswith("-") for word in step.arguments):
        return step
    places = len(required.split()) - 2 * len(options)
    values = (*step.arguments[places:], *[_SAMPLE] * len(options))
    return replace(step, arguments=(*step.arguments[:places], *chain(*zip(options, values, strict=False))))


def _check_effect(
    steps: list[CommandStep],
    listing: CommandStep,
    session: CommandSession,
    quoted: list[str],
    command: CommandInterface,
) -> list[str]:
    """Return a test that looks at the list of items after the last step, which creates, removes or changes one."""
    *earlier, last = steps
    kind = classify(last.name, command)
    made = [step for step in steps if classify(step.name, command) is CommandKind.CREATES and step.texts]
    checks = list(_expect(quoted, shown=session.claim == "shows"))
    is_stated = session.is_quoted and last.name == session.steps[-1].name  # so its failure is no fault of ours
    if kind is CommandKind.REMOVES and len(made) == 1:
        checks += [*_expect(made[0].texts[:1], shown=False), *_expect([_BYSTANDER], shown=True)]
        return [*_run([*earlier, _make_another(made[0]), last, listing], command, checked=is_stated), *checks]
    if kind is CommandKind.CHANGES:
        done = re.sub("^(in|un)", "", last.name)  # `incomplete` changes nothing before `complete`
        if done != last.name and done in command.commands and all(step.name != done for step in earlier):
            earlier.append(CommandStep(done, last.arguments))
        if command.prompts:
            place = len(_type(earlier, command))
            lines = [*_run([*earlier, listing, last, listing], command), f"before = run.replies[{place}]"]
        else:
            lines = [*_run([*earlier, listing], command), "before = shown"]
            lines += _run([last, listing], command, checked=is_stated)
        new = [text for text in last.texts if " " in text and all(text not in step.arguments for step in earlier)]
        checks += _expect(new[:1], shown=True)
        if len(last.arguments) == 1 and not last.piped and last not in earlier:
            checks.append('assert shown != before, run.expected("the list to have changed")')
        if not new and made and not command.prompts:  # what it does not change stays
            checks += _expect(made[0].texts[:1] * (session.is_quoted and not last.texts), shown=True)
        return [*lines, *checks] if checks else []
    typed = [text for step in made for text in step.texts if text in session.text]
    checks += _expect(typed or last.texts[:1], shown=session.claim == "shows" or not typed)
    if made and [step.name for step in session.steps] == [listing.name] and session.claim == "shows":
        steps, checks = [*steps, _make_another(made[0])], [*checks, *_expect([_BYSTANDER], shown=True)]
    return [*_run([*steps, listing], command, checked=is_stated), *checks] if checks else []


def _make_another(creating: CommandStep) -> CommandStep:
    title = creating.texts[0]
    return replace(creating, arguments=tuple(_BYSTANDER if title in text else text for text in creating.arguments))


def _with_an_item(
    steps: Sequence[CommandStep], command: CommandInterface, known: Sequence[CommandStep]
) -> list[CommandStep]:
    """Return the steps, after one that creates an item if they have none."""
    creating = [name for name in command.commands if classify(name, command) is CommandKind.CREATES]
    if not creating or any(step.name in creating for step in steps):
        return list(steps)
    answers = (_SAMPLE, *[""] * (command.commands[creating[0]] - 1))
    usual = next((step for step in known if step.name in creating and step.texts), CommandStep(creating[0], answers))
    return [usual, *steps]


def _find_listing(command: CommandInterface) -> CommandStep | None:
    """Return the command that lists all the items, and needs no answer or argument."""
    names = [
        name for name, asks in command.commands.items() if not asks and classify(name, command) is CommandKind.LISTS
    ]
    names = [name for name in names if not re.search(r"(?i)help|\bid\b|detail", find_help_line(name, command))]
    return CommandStep(min(names, key=lambda name: name not in ("list", "ls"))) if names else None


def _expect(texts: Sequence[str], *, shown: bool) -> Iterator[str]:
    for text in dict.fromkeys(texts):
        negation = "" if shown else "not "
        yield f"assert {source(text)} {negation}in shown, run.expected({source(f'it {negation}to show {text}')})"


def _run(steps: Sequence[CommandStep], command: CommandInterface, *, checked: bool = False) -> list[str]:
    """Return lines that run the steps, and bind `shown` to the output of the last.

    The others are its set-up. With `checked`, the last but one is not, and must succeed.
    """
    if checked:
        return [*_run(steps[:-1], command), _SUCCEEDS, *_run(steps[-1:], command)]
    if command.prompts:
        start = len(_type(steps[:-1], command))
        return [f"run = cli(typed={source(_type(steps, command))})", f'shown = "".join(run.replies[{start}:])']
    first = next((step for step in steps if classify(step.name, command) is CommandKind.CREATES), None)
    earlier = [f"    {'made = ' * (step is first)}cli({_spell(step, command)})" for step in steps[:-1]]
    last = [f"run = cli({_spell(steps[-1], command)})", "shown = run.output"]
    return [*["with arrange():"] * bool(earlier), *earlier, *last]


def _type(steps: Sequence[CommandStep], command: CommandInterface) -> list[str]:
    """Return the lines that a user types for some steps."""
    lines: list[str] = []
    for step in steps:
        if step.name in command.commands and takes_inline_arguments(step.name, command):
            quote = '"' * ('"' in find_help_line(step.name, command))
            lines.append(
                " ".join([step.name, *(f"{quote}{one}{quote}" if " " in one else one for one in step.arguments)])
            )
        else:
            lines += _list_words(step, command)
    return lines


def _spell(step: CommandStep, command: CommandInterface) -> str:
    words = ["made.key" if word == NEW_ID else source(word) for word in _list_words(step, command)]
    return ", ".join([*words, *[f"typed=[{source(step.piped)}]"] * bool(step.piped)])


def _list_words(step: CommandStep, command: CommandInterface) -> list[str]:
    return [*[step.name] * (step.name in command.commands), *step.arguments]
