"""Bytes to text, for files as editors and spreadsheets really save them."""

import codecs
from dataclasses import dataclass

from storyproof.errors import InputError

# The UTF-32 marks come first because the little-endian one begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE_BYTES = 8192


@dataclass(frozen=True)
class Decoded:
    """Text whose lines end in `\\n`, with a warning if its encoding had to be assumed."""

    text: str
    warning: str = ""


def decode(data: bytes, name: str, encoding: str | None = None) -> Decoded:
    """Decode by byte order mark, else as `encoding`, else as UTF-16 or UTF-8, else as cp1252 with a warning."""
    marked = next((codec for mark, codec in _MARKS if data.startswith(mark)), None)
    chosen = marked or encoding or _unmarked_utf16(data)
    warning = ""
    try:
        text = data.decode(chosen or "utf-8")
    except LookupError as error:
        raise InputError("bad_encoding", f"{chosen!r} is not a text encoding; try utf-8, utf-16 or cp1252") from error
    except UnicodeError as error:
        if chosen:
            raise InputError("bad_encoding", _undecodable(data, name, chosen, error)) from error
        text = data.decode("cp1252", "replace")
        warning = "not UTF-8, so read as cp1252; if its letters look wrong, name the encoding with --encoding"
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        message = f"{name}: is not a text file (line {line} holds a NUL byte); save it as text, or name its --encoding"
        raise InputError("not_text", message)
    return Decoded(text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n"), warning)


def _unmarked_utf16(data: bytes) -> str | None:
    """Spaces, digits and line ends leave their zero bytes on one side of each pair, whatever the script."""
    sample = data[:_SAMPLE_BYTES].rstrip(b"\0")
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if len(data) % 2 or max(even, odd) <= 3 * min(even, odd):
        return None
    codec = "utf-16-le" if odd > even else "utf-16-be"
    start = sample.decode(codec, "ignore")
    return codec if "\0" not in start and (" " in start or "\n" in start or start.isascii()) else None


def _undecodable(data: bytes, name: str, encoding: str, error: UnicodeError) -> str:
    line = data[: getattr(error, "start", 0)].count(b"\n") + 1
    return f"{name}:{line}: is not valid {encoding}; save the file as UTF-8, or name its real encoding with --encoding"
