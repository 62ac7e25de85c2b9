"""Finds tests on texts and collections: what they contain, whether they are empty, unknown or repeated."""

from storyproof.domain.rules import all_of, any_of, negation
from storyproof.domain.signatures import Kind
from storyproof.generate.reading.atoms import Atom, AtomFinder, membership
from storyproof.generate.reading.comparisons import find_comparisons
from storyproof.generate.reading.phrases import Found, Phrase
from storyproof.generate.reading.scope import ITEM, Referent
from storyproof.generate.reading.units import spell

_CLASSES = {
    "(upper case|uppercase|capital) (~letter|~character)?|capitals": "c.isupper()",
    "(lower case|lowercase|small) (~letter|~character)?": "c.islower()",
    "ascii? ~letter": "c.isalpha()",
    "~digit": "c.isdigit()",
    "~space|whitespace": "c == ' '",
    "~underscore": "c == '_'",
    "~hyphen|~dash": "c == '-'",
    "~dot|~period|full ~stop": "c == '.'",
    "(special ~character|~symbol)": "not c.isalnum()",
}
_CLASS = f"({'|'.join(_CLASSES)})"
_CLASS_LIST = f"(?P<classes>{_CLASS} ((,|and|or|nor)+ (a|an)? {_CLASS})*)"


def find_properties(finder: AtomFinder) -> None:
    """Add the atoms about texts, collections and unknown or missing values."""
    _unknown_values(finder)
    _duplicates(finder)
    _same_day(finder)
    _equal_pair(finder)
    _emptiness(finder)
    _missing(finder)
    _multiples(finder)
    texts = [c for c in finder.scope.containers if c.kind is Kind.STR and len(c.values) < 2]
    first = (finder.scope.named(finder.phrase[:end], tuple(texts)) for end in range(len(finder.phrase) + 1))
    if len(named := next(filter(None, first), tuple(texts))) == 1:
        _characters(finder, named[0])


def _unknown_values(finder: AtomFinder) -> None:
    names = "(?P<names>((?!is|are|other|not|that) _){1,6})"
    patterns = (
        """(other than|(that|which)? (is|are)? not (one of|among|listed)|outside) (the|these|those)?
            ((?!STR|,|or) _){0,5} (above|listed|named|known|supported|these|those) (above|here|WORD $)?""",
        "(is|are) (unknown|unsupported|unrecognised|unrecognized|not (known|supported|recognised|recognized|listed))",
        f"(unknown|unsupported|unrecognised|unrecognized|unlisted|invalid) {names}",
        "(any|every) other (?P<names>WORD ((,|or) WORD)*)",
        """(is|are)? (neither|none|not one|not any) of (those|these|the) NUM?
            (WORD (above|listed)|above|words|values|names)?""",
        "(but|besides) (those|these) NUM? (WORD above|above|words|values|in capitals|in lower case)?",
    )
    for pattern in patterns:
        for found in finder.phrase.find_all(pattern):
            start, end = (found.start, found.end) if found["names"] else (finder.free_start(found.start), found.start)
            choices = [c for c in finder.scope.choices if c.kind is Kind.STR]
            named = [(i, c) for i in range(start, end) for c in choices if c.fit(finder.phrase[i : i + 1]) >= 1]
            if named:
                test = any_of(*(_is_unknown(choice) for _, choice in named))
                span = (found.start, named[-1][0] + 1) if found["names"] else (named[0][0], found.end)
                finder.add(Atom(*span, test, named[0][1].expression, named[0][1].within))


def _is_unknown(choice: Referent) -> str:
    given = [f"{choice.expression} is not None"] * choice.optional
    return all_of(*given, membership(choice.expression, list(choice.values), negated=True))


def _same_day(finder: AtomFinder) -> None:
    ends = [q.expression for q in finder.scope.quantities if q.kind is Kind.DATE and not q.within]
    for found in finder.phrase.find_all("the same (day|date) (?!as)") if len(ends) == 2 else ():
        finder.add(Atom(found.start, found.end, f"{ends[0]} == {ends[1]}", ends[0]))


def _equal_pair(finder: AtomFinder) -> None:
    pair = [q.expression for q in finder.scope.quantities if not q.derived and not q.within]
    for found in (
        finder.phrase.find_all("(the NUM WORD?|both WORD?|they) are (equal|the same)") if len(pair) == 2 else ()
    ):
        finder.add(Atom(found.start, found.end, f"{pair[0]} == {pair[1]}", pair[0]))


def _duplicates(finder: AtomFinder) -> None:
    pattern = """(NUM (or more)? WORD{1,2})? (with|having|have|has|share|sharing|shares)? (the same|a same) (?P<a>WORD)
        |(duplicate|duplicated|repeated) (?P<b>WORD{1,2})|(?P<c>WORD) (that|which)? (appears|occurs|is listed)
        (twice|more than once)"""
    for found in finder.phrase.find_all(pattern):
        fields = tuple(r for r in finder.scope.referents if r.within and not r.derived)
        words = found["a"] + found["b"] + found["c"]
        named = finder.scope.named(words, fields) or finder.scope.named(words, finder.scope.containers)
        if named and (named[0].within or named[0].kind is not Kind.STR):
            collection = named[0].within or named[0].expression
            items = f"{named[0].expression} for {ITEM} in {collection}" if named[0].within else collection
            finder.add(Atom(found.start, found.end, f"len(set({items})) < len({collection})", collection))


def _emptiness(finder: AtomFinder) -> None:
    for found in finder.phrase.find_all("(?P<word>empty|blank) (or (?P<also>blank|whitespace only|only whitespace))?"):
        containers = finder.scope.containers
        sides = (found.after[:3].without("(or|and|,) _*"), found.before[finder.free_start(found.start) :][-4:])
        named = next(filter(None, (finder.scope.named(side, containers) for side in sides)), containers)
        if len(named) == 1:
            blank = named[0].kind is Kind.STR and (found["also"] or found["word"].match("blank"))
            negated, start = finder.negated(found.start)
            test = f"len({named[0].expression}{'.strip()' if blank else ''}) {'>' if negated else '=='} 0"
            finder.add(Atom(start, found.end, test, named[0].expression, named[0].within))


def _missing(finder: AtomFinder) -> None:
    optional = tuple(r for r in finder.scope.referents if r.optional and not r.derived)
    pattern = "(?P<a>WORD) is (none|missing|absent|not (given|provided|set))|(no|missing|without (a|an)?) (?P<b>WORD)"
    for found in finder.phrase.find_all(pattern):
        words = found["a"] + found["b"]
        if len(named := finder.scope.named(words, optional)) == 1 and named[0].fit(words) >= 1:
            finder.add(Atom(found.start, found.end, f"{named[0].expression} is None", named[0].expression))


def _multiples(finder: AtomFinder) -> None:
    again = "|by" if finder.phrase.search("divisible") else ""
    for found in finder.phrase.find_all(
        f"(a? whole? multiple of|evenly? divisible by{again}) (?P<step>NUM)|even|(?P<odd>odd)"
    ):
        whole = tuple(q for q in finder.scope.quantities if q.kind is Kind.INT)
        named = finder.scope.named(found.before[-6:], whole) or finder.scope.named(found.after[:2], whole) or whole
        if len(named) == 1:
            negated, start = finder.negated(found.start)
            step = spell(found.number("step")) if found["step"] else "2"
            test = f"{named[0].expression} % {step} {'!=' if negated ^ bool(found['odd']) else '=='} 0"
            finder.add(Atom(start, found.end, test, named[0].expression, named[0].within))


def _characters(finder: AtomFinder, text: Referent) -> None:
    name, phrase = text.expression, finder.phrase

    def add(found: Found, test: str) -> None:
        negated, start = finder.negated(found.start)
        finder.add(Atom(start, found.end, negation(test) if negated else test, f"{name} characters", text.within))

    edge = f"(?P<side>~start|~begin|~end) (?P<both>or ~end)? (with|in) (a|an)? ((?P<quoted>STR)|{_CLASS_LIST})"
    for found in phrase.find_all(edge):
        ends = ("0", "-1") if found["both"] else ("-1",) if found["side"].match("~end") else ("0",)
        add(found, any_of(*(_edge(name, end, found) for end in ends)))
    others = f"~contain? (any|a|an)? (~character|anything) (other than|but|except|besides) (a|an)? {_CLASS_LIST}"
    for found in phrase.find_all(others):
        add(found, f"not all({_class_test(found['classes'])} for c in {name})")
    only = "(~contain|~use|has|have|made up? of|~consist of)? only of?|(made up?|~consist) only? of"
    for found in phrase.find_all(f"({only}) {_CLASS_LIST} only?"):
        add(found, f"all({_class_test(found['classes'])} for c in {name})")
    for comparison in find_comparisons(phrase, finder.scope):
        counted = phrase.match(_CLASS, comparison.end)
        if counted and len(comparison.bounds) == 1 and (token := comparison.bounds[0].token):
            count = f"len([c for c in {name} if {_class_test(phrase[counted.start : counted.end])}])"
            test = f"{count} {comparison.bounds[0].operator} {spell(token.number)}"
            finder.add(Atom(comparison.start, counted.end, test, count, text.within))
    for found in phrase.find_all("(~contain|~include) (a|an|the WORD)? (?P<quoted>STR)"):
        add(found, f"{found['quoted'].tokens[0].text!r} in {name}")
    for other in (c for c in finder.scope.containers if c.kind is Kind.STR and c != text):
        for found in phrase.find_all(f"(~contain|~include) (the|their|its)? {other.name}"):
            add(found, f"{other.expression} in {name}")
    for found in phrase.find_all(f"((~contain|~include) (a|an|any)?)? (?P<classes>{_CLASS})"):
        add(found, f"any({_class_test(found['classes'])} for c in {name})")


def _edge(name: str, end: str, found: Found) -> str:
    if found["quoted"]:
        return f"{name}.{'startswith' if end == '0' else 'endswith'}({found['quoted'].tokens[0].text!r})"
    return f"any({_class_test(found['classes'])} for c in {name}[{':1' if end == '0' else '-1:'}])"


def _class_test(classes: Phrase) -> str:
    items = classes.split(",|and|or|nor|a|an")
    return any_of(*(next(test for words, test in _CLASSES.items() if item.search(words)) for item in items))
