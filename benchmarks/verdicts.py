"""Measures how far verdicts can be trusted, on stories whose code has one planted bug for each criterion.

    python benchmarks/verdicts.py story-bench --model local:smollm3-3b --with storyproof,plain,pynguin --pynguin PATH

For each bug, tests are written for the buggy code and then run again on the correct code:

  revealed              its criterion is violated or disputed, and no longer so once the code is fixed
  revealed by any test  some test, of whichever criterion, fails on the buggy code and passes on the correct code
  enshrined             some test passes on the buggy code and fails on the correct code
  falsely proven        its criterion is proven

With tests written for the correct code, a violated criterion is a false alarm and a disputed one is noise.

The peers' tests run once in storyproof's sandbox. The plain prompt's tests come from a model, so a failure counts
as disputed; green tests count as proven; its imports are mended, any copy that it makes of the code gives way to the
real one, and a cut-off file is trimmed. Pynguin sees no story, so only the measures by any test apply; its strict
xfail tests are read as pytest reports them, green while they fail.
`--with reference` runs each set's own tests, which checks the set.

A cached reply counts for the time that it first took, which overstates the wall time of calls made in parallel. For
times to quote, name an empty --cache on a quiet machine.
"""

import argparse
import json
import sys
from pathlib import Path

from planted.items import SETS, Item, load_set
from planted.peers import Peer, reference_tests
from planted.plain import PlainPrompt
from planted.product import Storyproof
from planted.pynguin import Pynguin
from planted.report import Standing, table
from planted.running import Cache
from planted.scoring import Contender, Row

from storyproof.errors import InputError, StoryproofError
from storyproof.files.atomic import write_atomically
from storyproof.project.project import Project

_BY_CRITERION = frozenset({"revealed", "falsely_proven", "false_alarms", "noise", "proven"})


def main() -> int:
    options = _parser().parse_args()
    try:
        contenders = [_contender(name, options) for name in options.contenders]
        sets = {name: selected(name, options.only) for name in options.sets or ["story-bench"]}
        results = {name: _measure_set(name, items, contenders, options.verbose) for name, items in sets.items()}
        if options.json:
            documents = {name: {it.contender.name: it.document() for it in found} for name, found in results.items()}
            document = {"model": options.model, "only": options.only, "sets": documents}
            write_atomically(options.json, json.dumps(document, indent=2) + "\n")
    except StoryproofError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_status
    return 1 if any(standing.measures["errors"] for found in results.values() for standing in found) else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("sets", nargs="*", metavar="SET", help=f"{', '.join(SETS)}, or a folder of stories (default: story-bench)")
    add("--model", default="local:smollm3-3b", help="for storyproof and the plain prompt (default: %(default)s)")
    add(
        "--with", dest="contenders", type=_names, default="storyproof", help="any of storyproof,plain,pynguin,reference"
    )
    add("--only", type=_names, default=[], help="groups (pure, rich, stateful) or parts of names, such as 01,water")
    add("--pynguin", type=Path, metavar="PATH", help="the pynguin program, installed in an environment of its own")
    add("--submitted", type=Path, metavar="DIR", help="hand in DIR/STORY.py, which an agent wrote from each brief")
    add("--no-mutation", action="store_true", help="quicker, but nothing can be proven")
    add(
        "--cache",
        type=Path,
        default=Path(__file__).parent / ".cache",
        metavar="DIR",
        help="name a new one to time afresh",
    )
    add("--json", type=Path, metavar="FILE", help="also write the measures and every criterion's verdicts here")
    add("-v", "--verbose", action="store_true", help="list every criterion with its verdicts and their reasons")
    return parser


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _contender(name: str, options: argparse.Namespace) -> Contender:
    cache = Cache(options.cache)
    if name == "storyproof":
        return Storyproof(options.model, cache, mutation=not options.no_mutation, submitted=options.submitted)
    if name == "plain":
        prompt = PlainPrompt(options.model, Project.find().settings.models, cache)
        return Peer("plain prompt", prompt.write, frozenset({"false_alarms"}))
    if name == "reference":
        return Peer("reference tests", reference_tests, frozenset({"false_alarms"}))
    if name == "pynguin":
        return Peer("Pynguin", Pynguin(options.pynguin, cache).write, _BY_CRITERION)
    raise InputError("bad_benchmark", f"--with {name}: choose among storyproof, plain, pynguin and reference")


def selected(name: str, only: list[str]) -> list[Item]:
    items = [item for item in load_set(name) if not only or item.group in only or any(it in item.name for it in only)]
    if not items:
        raise InputError("bad_benchmark", f"{name}: holds no story that fits; check the folder and --only")
    return items


def _measure_set(name: str, items: list[Item], contenders: list[Contender], verbose: bool) -> list[Standing]:
    standings = [Standing(it, [row for item in items for row in measure(it, item)]) for it in contenders]
    for standing in standings if verbose else []:
        print(*standing.listing(), "", sep="\n")
    print(table(name, standings), end="\n\n", flush=True)
    return standings


def measure(contender: Contender, item: Item) -> list[Row]:
    # The correct code goes first, so that the run that is timed is the one that fills the cache.
    correct = contender.trial(item, item.code)
    rows = [Row(item, bug, contender.trial(item, bug.code), correct) for bug in item.bugs]
    error = next(filter(None, [correct.error, *(row.buggy.error for row in rows)]), "")
    print(f"{contender.name}: {item.name}: {error or f'{correct.seconds:.1f} s'}", file=sys.stderr, flush=True)
    return rows


if __name__ == "__main__":
    sys.exit(main())
