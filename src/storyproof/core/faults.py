"""The kinds of fault that a mutant can be."""

from enum import StrEnum


class Fault(StrEnum):
    """The kind of fault that a mutant is."""

    BOUNDARY = "boundary"  # `<` for `<=`
    NUMBER = "number"
    ARITHMETIC = "arithmetic"
    NEGATION = "negation"  # a comparison or a condition turned round
    ALWAYS = "always"  # a condition, or a part of one, that always holds
    NEVER = "never"
    FLAG = "flag"  # true for false
    TEXT = "text"
    MESSAGE = "message"  # text that is written for people
    FIELD = "field"  # an entry of a record, renamed or left out
    STATUS = "status"  # of an HTTP answer or a process
    ORDER = "order"
    FILTER = "filter"  # a condition dropped from a query
    CLEANING = "cleaning"  # trimming, rounding or a change of case left out
    REFUSAL = "refusal"  # an error that is no longer raised, or a guard removed
    WRITE = "write"  # a change of state left out
    UNIQUENESS = "uniqueness"  # the same id or token every time
    LOG = "log"
    STATEMENT = "statement"  # any other statement left out
    RESULT = "result"  # nothing returned
