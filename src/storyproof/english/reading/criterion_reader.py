"""Reads one criterion sentence by sentence, and gives each sentence to the target that it fits best."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from storyproof.core.expressions import constants
from storyproof.core.rules import NEVER, Effect, Rule, all_of, negation
from storyproof.core.story import Criterion
from storyproof.english.reading.clause_drafts import EXAMPLE, ClauseDrafter, is_credible, is_worked
from storyproof.english.reading.clauses import Clause, Otherwise, Sentence, find_remainder, read_sentence
from storyproof.english.reading.completion import OPEN_LIMIT
from storyproof.english.reading.conditions import Condition, read_condition
from storyproof.english.reading.drafts import RuleDraft
from storyproof.english.reading.list_edits import read_list_edits
from storyproof.english.reading.naming import EVERYWHERE, choose_raising_targets, score_naming
from storyproof.english.reading.outcomes import LINK
from storyproof.english.reading.paraphrases import EXCEPTING, paraphrase
from storyproof.english.reading.phrases import Phrase
from storyproof.english.reading.remarks import Remarks, take_remarks, without_the_call
from storyproof.english.reading.scope import Referent, Scope
from storyproof.english.reading.text_edits import read_edits

MAX_SENTENCE = 120  # tokens; a longer one is left to the model
MAX_SENTENCES = 200  # per criterion, table rows included


@dataclass
class CriterionReader:
    """Reads one criterion sentence by sentence, and keeps what later sentences may refer to."""

    criterion: Criterion
    scopes: list[Scope]
    previous: list[Condition]  # the conditions of the criterion before
    before: tuple[RuleDraft, ...]  # the drafts of all the criteria before
    drafts: list[RuleDraft] = field(default_factory=list)
    current: list[Scope] = field(default_factory=list)
    earlier: list[Condition] = field(default_factory=list)
    setting: Condition = field(default_factory=Condition)
    heading: Condition = field(default_factory=Condition)  # what introduces a table or a list holds for all of it
    subject: tuple[Referent, ...] = ()
    continues: bool = False  # the words being read follow a semicolon

    @property
    def _drafter(self) -> ClauseDrafter:
        return ClauseDrafter(self.criterion.id, self.drafts)

    def read(self, text: Phrase) -> list[RuleDraft]:
        for index, (words, continues) in enumerate(_split_sentences(text)):
            self.continues = continues
            if not continues:
                self.setting = Condition()
            if len(words) > MAX_SENTENCE or index >= MAX_SENTENCES:
                self.drafts.append(self._drafter.draft_unread(self.scopes[0], Condition(), words))
            elif edits := self._read_edits(words):
                self.drafts += edits
            else:
                for piece in self._split_pieces(words):
                    self._read_sentence(piece)
        return self.drafts

    def _read_edits(self, words: Phrase) -> list[RuleDraft]:
        """Read what a sentence does to a text or a list that is passed and given back."""
        scope = max(self.scopes, key=lambda scope: score_naming(scope, words))
        said = [draft.rule.value for draft in (*self.before, *self.drafts)]
        values = read_edits(words, scope) or read_list_edits(scope.join_names(words), scope, said)
        return [RuleDraft(Rule("", self.criterion.id, scope.target.id, Effect.ROUNDS, v), str(words)) for v in values]

    def _split_pieces(self, words: Phrase) -> list[Phrase]:
        """Cut a sentence where it turns to another method, or where a colon starts to explain it."""
        for joint in words.find_all(", and|:|, (so|that is|which means)"):
            sides = (joint.before, joint.after)
            if words[joint.start : joint.end].match(", and"):
                named = [max(self.scopes, key=lambda scope: score_naming(scope, side)) for side in sides]
                if named[0] is not named[1] and min(map(score_naming, named, sides)) >= 2:
                    return [joint.before, *self._split_pieces(joint.after)]
            elif (
                joint.before
                and joint.after
                and not joint.after.search("ERR")
                and any(self._states_a_rule(scope, joint.before) for scope in self.scopes)
            ):
                return [joint.before, words[joint.start :]]
        return [words]

    def _states_a_rule(self, scope: Scope, words: Phrase) -> bool:
        sentence = self._read_against(scope, words)[0]
        return sentence.complete and all(is_credible(scope, c, words) for c in sentence.clauses) and sentence.cost < 2

    def _read_against(self, scope: Scope, words: Phrase, *, inclusive: bool = True) -> tuple[Sentence, Remarks]:
        words = words.without(EVERYWHERE).without(f"^ ([|,|:)* ({EXAMPLE}|that is|{EXCEPTING})? ,?")
        remarks = take_remarks(scope.join_names(words), scope)
        subject = self.subject if scope in self.current else ()
        return read_sentence(without_the_call(remarks.rest, scope), scope, subject, inclusive=inclusive), remarks

    def _read_sentence(self, words: Phrase) -> None:
        """Read a sentence whole, or else without a closing remark that has no values of its own."""
        joints = words.find_all("(, and?|and) (?!or|unless|except|only|but|if|when|provided|otherwise)")
        whole = any(self._read_against(scope, words)[0].complete for scope in self.scopes)
        for joint in () if whole else reversed(joints[-3:]):
            if joint.after.search(
                "NUM|PCT|ORD|STR|ERR|unless|except|only|then|shall|times|multiplied|divided|plus|minus"
            ):
                break
            if scope := next((scope for scope in self.scopes if self._states_a_rule(scope, joint.before)), None):
                before = len(self.drafts)
                self._read_piece(joint.before)
                self.drafts[before:] = [
                    draft.with_doubt(f'"{joint.after}" was not read') for draft in self.drafts[before:]
                ]
                self.drafts.append(self._drafter.draft_unread(scope, Condition(NEVER, NEVER), joint.after))
                return
        self._read_piece(words)

    def _read_piece(self, words: Phrase) -> None:
        """Read some words against every target, and add the drafts of the one that they fit best."""
        attempts = {scope: self._read_against(scope, words) for scope in self.scopes}
        naming = {scope: score_naming(scope, remarks.rest) for scope, (_, remarks) in attempts.items()}
        ranks = {
            scope: min(sentence.cost, 10 if scope.state else 20) / 4 - naming[scope] - 0.75 * (scope in self.current)
            for scope, (sentence, _) in attempts.items()
        }
        best = min(self.scopes, key=lambda scope: ranks[scope])
        chosen = [best]
        if words.search("ERR"):
            clear = [s for s in self.scopes if attempts[s][0].complete and attempts[s][0].cost < 1]
            chosen = choose_raising_targets(best, clear, words, naming)
        rivals = [s for s in self.scopes if s not in chosen and ranks[s] - ranks[best] < 0.5]
        doubts = (f"it is taken to be about {best.target.name}",) if rivals and len(chosen) == 1 else ()
        earlier, before = list(self.earlier), len(self.drafts)
        for scope in chosen:
            self.earlier = list(earlier) if scope in self.current else []
            sentence, remarks = attempts[scope]
            if self._take_aside(scope, words, sentence):
                continue
            strict = (
                self._read_against(scope, words, inclusive=False)[0]
                if words.search("between|up to|after")
                else sentence
            )
            self.drafts += self._draft_clauses(scope, words, (sentence, strict), remarks)
            self.setting = sentence.setting if sentence.setting.atoms else self.setting
            self.subject = sentence.clauses[-1].condition.subject or self.subject
        self.current = chosen
        self.drafts[before:] = [d if d.unread else replace(d, doubts=d.doubts + doubts) for d in self.drafts[before:]]

    def _take_aside(self, scope: Scope, words: Phrase, sentence: Sentence) -> bool:
        """Say whether unreadable words only restate the rule before them, or introduce a table and so head its rows."""
        if sentence.complete and all(is_credible(scope, clause, words) for clause in sentence.clauses):
            return False
        used = {value for draft in self.drafts for text in draft.rule.expressions for value in constants(text)}
        fresh = [token for token in words if token.key in ("NUM", "PCT", "STR", "ERR") and token.number not in used]
        if words.match(":|,") and self.drafts and not self.drafts[-1].unread:
            return not fresh
        if self.criterion.tables and not self.drafts and not fresh:
            heading = read_condition(scope.join_names(words), scope)
            vague = Condition(doubts=(f'"{words}" is taken to mean the ordinary case',), ordinary=True)
            self.heading = vague if heading.unread else heading
            return True
        return bool(words.match("(for? ~example|task|~note|,|and|but|so)* :? $"))

    def _draft_clauses(
        self, scope: Scope, words: Phrase, readings: tuple[Sentence, Sentence], remarks: Remarks
    ) -> Iterator[RuleDraft]:
        """Yield the drafts of a sentence. `readings` take a limit such as "up to 5" with and without its end."""
        sentence, strict = readings
        if remarks.rounding and not any(clause.outcome for clause in sentence.clauses) and len(remarks.rest) <= 9:
            where = read_condition(remarks.rest, scope)
            if where.unread:
                yield self._drafter.draft_unread(scope, where, words)
            else:
                yield from self._drafter.draft_rounding(scope, words, remarks, Clause(where))
            return
        if (not sentence.complete or sentence.cost > 1) and (
            example := self._drafter.read_positional_example(scope, words)
        ):
            yield example
            return
        for clause, narrow in itertools.zip_longest(sentence.clauses, strict.clauses[: len(sentence.clauses)]):
            said = self.drafts[-1].rule if self.drafts else None
            if (
                clause.otherwise is Otherwise.REST
                and said
                and clause.outcome
                and said.value == clause.outcome.value == "False"
            ):
                continue  # "must be so, or it is refused" says one thing twice
            condition = self._add_context(scope, clause, words)
            if not is_credible(scope, replace(clause, condition=condition), words):
                self.earlier += [replace(condition, text=NEVER)] if condition.atoms else []
                yield self._drafter.draft_unread(scope, condition, words)
                continue
            sure = self._add_context(scope, narrow or clause, words).text
            shaky = (*(clause.outcome.doubts if clause.outcome else ()), *condition.unknown_words)
            self.earlier.append(condition & Condition(doubts=("the clause before it is in doubt",) * bool(shaky)))
            for draft in self._drafter.draft_clause(scope, words, replace(clause, condition=condition), remarks):
                if sure != condition.text and NEVER not in (sure, condition.text):
                    edge = replace(draft.rule, when=all_of(condition.text, negation(sure)))
                    yield replace(draft, rule=replace(draft.rule, when=sure))
                    yield replace(draft, rule=edge).with_doubt(OPEN_LIMIT)
                elif condition.text != NEVER:
                    yield draft
            if condition.unread:
                yield self._drafter.draft_unread(scope, condition, words)
            elif condition.questions:
                either = replace(condition, bound=all_of(condition.bound, negation(condition.text)))
                yield self._drafter.draft_unread(scope, either, words).with_question(condition.questions[0])

    def _add_context(self, scope: Scope, clause: Clause, words: Phrase) -> Condition:
        """Return a clause's condition with what it takes from the clauses, the setting and the heading before it."""
        condition = clause.condition
        if clause.otherwise in (Otherwise.MORE, Otherwise.LESS) and not self.drafts and not self.earlier:
            doubt = Condition(doubts=("it is taken to carry on from the criterion before",))
            condition &= find_remainder(self.previous, clause.otherwise) & doubt
        elif clause.otherwise:
            condition &= find_remainder(self.earlier, clause.otherwise)
        last = self.earlier[-1] if self.earlier and self.continues and not clause.otherwise else Condition()
        if condition.atoms and condition.variables < last.variables and words.match("with|without|if|for|on"):
            kept = tuple(atom for atom in last.atoms if atom.variable not in condition.variables)
            text = all_of(*(atom.text for atom in kept))
            condition &= Condition(text, text, kept, ("it is taken to share the condition before the semicolon",))
        if words.match(EXCEPTING):
            condition = last & condition
        beyond = clause.otherwise is Otherwise.REST and any(atom.subject for atom in self.setting.atoms)
        if not beyond and not self.setting.variables & condition.variables:
            condition = self.setting & condition
        condition = self.heading & condition
        worked = is_worked(scope, clause, words)
        if worked and self.earlier:
            settings = (atom for atom in self.earlier[0].atoms if atom.value and not atom.subject)
            kept = tuple(atom for atom in settings if atom.variable not in condition.variables)
            text = all_of(*(atom.text for atom in kept))
            condition &= Condition(text, text, kept)
        return condition


def _split_sentences(text: Phrase) -> Iterator[tuple[Phrase, bool]]:
    """Yield the words between full stops and semicolons, each with whether they carry on the sentence before."""
    for sentence in text.split("."):
        for index, stretch in enumerate(part for whole in sentence.split(";") for part in paraphrase(whole).split(";")):
            example = stretch.search(f"([|,)? ({EXAMPLE})|[ (?=_* NUM _* {LINK} _? NUM _{{0,2}} ])")
            parts = [stretch[: example.start], stretch[example.start :]] if example else [stretch]
            yield from ((part, index > 0) for part in parts if part)
