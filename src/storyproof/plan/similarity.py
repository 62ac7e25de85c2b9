"""How alike the cases of a suite are, by their words alone."""

import functools
import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import snowballstemmer  # type: ignore[import-untyped]
from numpy.typing import NDArray
from scipy import sparse  # type: ignore[import-untyped]

from storyproof.domain.plan_request import CaseField, PlanCase

Matrix: TypeAlias = NDArray[np.float32]
_Weighted: TypeAlias = Iterable[tuple[str, float]]

_FIELD_WEIGHTS: dict[CaseField, float] = {"description": 1, "success_criteria": 1, "preconditions": 1, "case_type": 0.3}
_WORDS_READ = 120
# A sentence opens with its actor and its subject, which say more about machinery than the values at its end.
_OPENING_BONUS, _OPENING_WORDS = 1.2, 7
_PAIR_WEIGHT = 0.5
# Plain IDF favours the rare words that tell variations apart, over those that a family shares.
_IDF_POWER, _UNSHARED_WEIGHT = 0.6, 0.6
_FRAGMENT_SHARE = 0.3
_NEIGHBOURS, _NEIGHBOURHOOD_SHARE = 5, 0.7
_CASES_PER_NEIGHBOUR = 20  # in a small suite, the nearest case is often a stranger
_DENSE_TERMS, _ROWS_AT_ONCE = 1024, 256

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ARTICLES = ("a", "an", "the")
_FIRST_IDEOGRAPH = "\u2e80"


class Likeness:
    """The similarity, from 0 to 1, of every two cases.

    `cases` are sorted by their text, and by alias only among equal texts. Everything that is derived from their
    positions is therefore independent of the order of the input.
    """

    def __init__(self, cases: Iterable[PlanCase]) -> None:
        self.cases = sorted(cases, key=lambda case: (*case.texts.values(), case.alias))
        self.position = {case.alias: index for index, case in enumerate(self.cases)}

    @functools.cached_property
    def matrix(self) -> Matrix:
        stem = stemmer()
        words = _tf_idf(_words(case, stem) for case in self.cases) * math.sqrt(1 - _FRAGMENT_SHARE)
        fragments = _tf_idf(_fragments(case, stem) for case in self.cases) * math.sqrt(_FRAGMENT_SHARE)
        return _with_neighbourhoods(_cosines(sparse.hstack([words, fragments], format="csc", dtype=np.float32)))

    def among(self, aliases: Sequence[str]) -> Matrix:
        positions = [self.position[alias] for alias in aliases]
        return self.matrix[np.ix_(positions, positions)]


def stemmer() -> Callable[[str], str]:
    """A stemmer keeps state, so each job has its own; its memory of words ends with the job too."""
    return functools.cache(snowballstemmer.stemmer("english").stemWord)


def _stems(case: PlanCase, stem: Callable[[str], str]) -> Iterator[tuple[str, str, float]]:
    """Each stem, with the one before it and its weight."""
    for field, text in case.texts.items():
        before = ""
        written = _WORD.findall(_HUMP.sub(" ", text[: 20 * _WORDS_READ]).casefold())
        words = [word for word in written if word not in _ARTICLES]
        for index, word in enumerate(map(stem, words[:_WORDS_READ])):
            yield before, word, _FIELD_WEIGHTS[field] * (1 + _OPENING_BONUS * math.exp(-index / _OPENING_WORDS))
            before = word


def _words(case: PlanCase, stem: Callable[[str], str]) -> _Weighted:
    for before, word, weight in _stems(case, stem):
        yield word, weight
        yield f"{before} {word}", weight * _PAIR_WEIGHT


def _fragments(case: PlanCase, stem: Callable[[str], str]) -> _Weighted:
    """Runs of letters, which match across typing errors, `getpolicygroup` and scripts without spaces."""
    for _, word, weight in _stems(case, stem):
        padded, size = f" {word} ", 2 if word >= _FIRST_IDEOGRAPH else 4
        for start in range(len(padded) - size + 1):
            yield padded[start : start + size], weight


def _tf_idf(documents: Iterable[_Weighted]) -> Any:
    """Rows of unit length. A term counts once, at its heaviest place."""
    columns: dict[str, int] = {}
    indices, weights, ends = array("i"), array("f"), [0]
    for document in documents:
        row: dict[str, float] = {}
        for term, weight in document:
            if weight > row.get(term, 0):
                row[term] = weight
        indices.extend(columns.setdefault(term, len(columns)) for term in row)
        weights.extend(row.values())
        ends.append(len(indices))
    rows = sparse.csr_array((weights, indices, ends), shape=(len(ends) - 1, len(columns) + 1))
    holders = np.bincount(rows.indices, minlength=rows.shape[1])
    rarity = (1 + np.log(len(ends) / (1 + holders))) ** _IDF_POWER * np.where(holders < 2, _UNSHARED_WEIGHT, 1)
    rows.data *= rarity.astype(np.float32)[rows.indices]
    lengths = np.sqrt(rows.power(2).sum(axis=1))
    rows.data /= np.repeat(lengths, np.diff(rows.indptr))
    return rows


def _cosines(vectors: Any) -> Matrix:
    """The commonest terms would make a sparse product slow, so those are multiplied as a dense block."""
    by_use = np.argsort(-np.diff(vectors.indptr), kind="stable")
    common, rare = vectors[:, by_use[:_DENSE_TERMS]].toarray(), vectors[:, by_use[_DENSE_TERMS:]].tocsr()
    cosines: Matrix = common @ common.T
    transposed = rare.T.tocsr()
    for start in range(0, len(cosines), _ROWS_AT_ONCE):
        cosines[start : start + _ROWS_AT_ONCE] += (rare[start : start + _ROWS_AT_ONCE] @ transposed).toarray()
    np.fill_diagonal(cosines, 1)
    return cosines


def _with_neighbourhoods(cosines: Matrix) -> Matrix:
    """Blend in how alike two cases' nearest neighbours are, which outvotes a word that they share by chance."""
    count = len(cosines)
    kept = 1 + min(_NEIGHBOURS, count // _CASES_PER_NEIGHBOUR)
    nearest = np.array([np.argpartition(-row, kept - 1)[:kept].copy() for row in cosines])
    weights = np.take_along_axis(cosines, nearest, axis=1)
    graph = sparse.csr_array((weights.ravel(), nearest.ravel(), np.arange(count + 1) * kept), shape=(count, count))
    graph = graph + graph.T
    blended = np.empty_like(cosines)
    for start in range(0, count, _ROWS_AT_ONCE):
        blended[start : start + _ROWS_AT_ONCE] = graph[start : start + _ROWS_AT_ONCE] @ cosines @ graph.T
    scale = np.sqrt(_NEIGHBOURHOOD_SHARE / blended.diagonal())
    blended *= scale
    blended *= scale[:, None]
    cosines *= 1 - _NEIGHBOURHOOD_SHARE
    blended += cosines
    return np.clip(blended, 0, 1, out=blended)
