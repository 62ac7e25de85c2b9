"""Turns a clause that has been read into draft rules, each with the doubts that its reading leaves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from storyproof.core.conversion import NUMERIC
from storyproof.core.expressions import free_names
from storyproof.core.rules import ADJUSTMENTS, ALWAYS, NEVER, Effect, Rule
from storyproof.core.signatures import Role, TypeKind
from storyproof.english.reading.clauses import Clause, Otherwise
from storyproof.english.reading.conditions import Condition
from storyproof.english.reading.drafts import RuleDraft
from storyproof.english.reading.naming import score_naming
from storyproof.english.reading.outcomes import ClauseOutcome
from storyproof.english.reading.phrases import Phrase
from storyproof.english.reading.remarks import Remarks
from storyproof.english.reading.scope import Referent, Scope
from storyproof.english.reading.units import spell_number
from storyproof.english.reading.word_classes import LOGIC

EXAMPLE = "for (example|instance)|(an|as an)? example :|so (?=_{0,3} NUM)"


@dataclass(frozen=True)
class ClauseDrafter:
    """Drafts the rules of the criterion with this id. `drafts` are those that it has so far."""

    criterion: str
    drafts: Sequence[RuleDraft]

    def draft_clause(self, scope: Scope, words: Phrase, clause: Clause, remarks: Remarks) -> Iterator[RuleDraft]:
        """Yield the drafts of one clause, each with the doubts that its reading leaves."""
        condition, outcome = clause.condition, clause.outcome
        doubts = condition.doubts + tuple(
            f'"{word}" matches nothing in the signature' for word in condition.unknown_words
        )
        part = clause.part.expression if clause.part else ""
        rule = Rule("", self.criterion, scope.target.id, Effect.UNREAD, when=condition.text)
        fallback = clause.otherwise in (Otherwise.REST, Otherwise.WITHIN)
        rule = replace(rule, fallback=fallback, regardless=tuple(sorted(remarks.regardless)))
        worked = is_worked(scope, clause, words)
        has_stray_number = not worked and any(atom.bare for atom in condition.atoms)
        if (
            has_stray_number
            or len(condition.unknown_words) + len(condition.doubts) > 3
            or (worked and any(" == " not in a.text for a in condition.atoms if a.subject))
        ):
            yield self.draft_unread(scope, Condition(NEVER, NEVER) if worked else Condition(), words)
            return
        if worked and any(earlier.unread for earlier in self.drafts):
            doubts += ("the example may rest on what could not be read before it",)
        guessed = not worked and len(set(condition.unknown_words)) > 1
        draft = RuleDraft(rule, str(words), doubts, worked, condition.ordinary, guessed=guessed)
        for change in clause.changes:
            yield replace(draft, rule=replace(rule, effect=change.effect, value=change.value, part=change.part))
        if outcome is None:
            return
        value: str | None = outcome.value
        if remarks.rounding and outcome.effect in (Effect.RETURNS, Effect.ADDS):
            value = _round_outcome(outcome, remarks, clause.part or scope.result)
        if value is None:
            yield self.draft_unread(scope, condition, words)
            return
        stated = replace(rule, effect=outcome.effect, value=value, part=part)
        doubts += _doubt_unused_words(scope, outcome, stated)
        summed = outcome.effect not in (Effect.RAISES, Effect.ACCEPTS) and scope.result.kind is not TypeKind.BOOL
        if summed and (within := next((atom.within for atom in condition.atoms if atom.within), "")):
            reason = f"it speaks of one of {within}, and the result may depend on them all"
            yield replace(self.draft_unread(scope, condition, words), reason=reason)
            return
        yield replace(draft, rule=stated, doubts=doubts + outcome.doubts)
        if remarks.rounding and outcome.effect is Effect.SCALES:
            yield from self.draft_rounding(scope, words, remarks, clause)

    def draft_rounding(self, scope: Scope, words: Phrase, remarks: Remarks, clause: Clause) -> Iterator[RuleDraft]:
        assert remarks.rounding
        part = clause.part or next(iter(scope.find_named(words, scope.parts)), None)
        into = part or scope.result
        of_discount = remarks.rounding.words.search("~discount|reduction") and "discount" not in into.words
        value = remarks.rounding.apply("result", into, mirrored=bool(of_discount))
        if value is None:
            yield self.draft_unread(scope, clause.condition, words)
            return
        unclear = clause.outcome and clause.outcome.discount and not (of_discount or into.fit(remarks.rounding.words))
        doubts = ("the result is taken to be what is rounded, not the discount",) * bool(unclear)
        doubts += () if clause.outcome else clause.condition.doubts
        rule = Rule("", self.criterion, scope.target.id, Effect.ROUNDS, value, clause.condition.text)
        yield RuleDraft(replace(rule, part=part.expression if part else ""), str(words), doubts)

    def read_positional_example(self, scope: Scope, words: Phrase) -> RuleDraft | None:
        """Read "from 9 to 3 is 5": as many numbers as there are arguments, then the result, and no logic between."""
        numbers = [token for token in words if token.key == "NUM"]
        required = [p.name for p in scope.target.parameters if p.default is None]
        plain = {q.expression for q in scope.quantities} >= set(required) and not any(t.key in LOGIC for t in words)
        typed = all(p.type.kind in NUMERIC for p in scope.target.parameters if p.default is None)
        if not (
            plain
            and self.drafts
            and typed
            and len(numbers) == len(required) + 1
            and words.search("(is|gives) NUM WORD? ]? $")
        ):
            return None
        arguments = tuple((name, spell_number(token.number)) for name, token in zip(required, numbers, strict=False))
        rule = Rule(
            "",
            self.criterion,
            scope.target.id,
            Effect.RETURNS,
            spell_number(numbers[-1].number),
            arguments=arguments,
        )
        return RuleDraft(rule, str(words), ("its numbers are taken to be the arguments in order",), worked=True)

    def draft_unread(self, scope: Scope, condition: Condition, words: Phrase) -> RuleDraft:
        known = free_names(condition.bound) <= {name for r in scope.referents for name in free_names(r.expression)}
        rule = Rule(
            "",
            self.criterion,
            scope.target.id,
            Effect.UNREAD,
            find_error_name(words),
            condition.bound if known else ALWAYS,
        )
        return RuleDraft(rule, str(words), ordinary=condition.ordinary, vague=bool(condition.unread))


def find_error_name(words: Phrase) -> str:
    return next((token.text for token in words if token.key == "ERR"), "")


def is_credible(scope: Scope, clause: Clause, words: Phrase) -> bool:
    """Say whether a clause can be a rule: a function with arguments does not give one constant, or always fail."""
    outcome = clause.outcome
    if outcome is None:
        return bool(clause.changes)
    if (
        outcome.effect is Effect.SCALES
        and clause.condition.unknown_words
        and not (clause.condition.atoms or clause.otherwise)
    ):
        return False  # "pensioners go half price" is about some calls, and nothing says which
    constant = outcome.effect is Effect.RAISES or (outcome.effect is Effect.RETURNS and not free_names(outcome.value))
    if clause.changes and outcome.value == "True":
        return True
    if scope.target.role is Role.CONSTRUCTOR and clause.part:
        is_passed = any(p.name == clause.part.expression and p.default is None for p in scope.target.parameters)
        return score_naming(scope, words) > 0 and not (is_passed and constant)
    base = outcome.value[:1] in set("123456789") and words.search("base|standard|basic|regular|normal|starting|every")
    usual = clause.condition.ordinary and scope.flags and outcome.effect is Effect.RETURNS and len(words) < 20
    takes_nothing = not scope.referents and scope.target.role is Role.FUNCTION
    return bool(not constant or clause.condition.atoms or clause.otherwise or base or usual or takes_nothing)


def is_worked(scope: Scope, clause: Clause, words: Phrase) -> bool:
    """Say whether a clause gives one input and its result, and so speaks of no flag that it does not name."""
    pinned = {atom.variable for atom in clause.condition.atoms if atom.value}
    numbers = {q.expression for q in scope.quantities if not q.derived and q.default is None}
    constant = clause.outcome and clause.outcome.effect is Effect.RETURNS and not free_names(clause.outcome.value)
    nonzero = any(atom.value not in (None, "0") and atom.subject for atom in clause.condition.atoms)
    is_misplaced = any(word in LOGIC for word in clause.condition.unknown_words)
    return bool(constant and (words.search(EXAMPLE) or (nonzero and pinned >= numbers and not is_misplaced)))


def _doubt_unused_words(scope: Scope, outcome: ClauseOutcome, rule: Rule) -> tuple[str, ...]:
    """Return doubts about words that a rule makes no use of: a number's name, or a sign of a surcharge."""
    around = outcome.before + outcome.after
    given = (q for q in scope.quantities if q.expression.isidentifier() and q.expression not in rule.names)
    named = [
        q
        for q in given
        if not q.within and q.fit(around) >= 3 and not q.words & scope.result.words and q not in scope.state
    ]
    doubts = [f"{q.name} is named but not used" for q in named if rule.effect not in ADJUSTMENTS and not scope.state]
    flagged = any(flag.expression in rule.when.split(" and ") for flag in scope.flags)
    if flagged and rule.effect is Effect.RETURNS and rule.value != "0" and around.search("~incur|~attract|~carry|also"):
        doubts.append("it is taken to replace the usual amount, not to add to it")
    counted = free_names(outcome.per or "0") & free_names(rule.when)
    if rule.effect is Effect.ADDS and counted and "max(" not in rule.value:
        doubts.append(f"all of {min(counted)} is taken to count, not just the part past the limit")
    return tuple(doubts)


def _round_outcome(outcome: ClauseOutcome, remarks: Remarks, into: Referent) -> str | None:
    assert remarks.rounding
    if outcome.discount and not into.fit(remarks.rounding.words):
        taken = remarks.rounding.apply(f"-({outcome.value})", into)
        return taken and f"-{taken}"
    return remarks.rounding.apply(outcome.value, into)
