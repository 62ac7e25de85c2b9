"""HTML as plain text, for the rich-text fields of trackers and test management tools."""

import re
from html.parser import HTMLParser

_BLOCKS = frozenset({"p", "div", "blockquote", "pre", "table", "section", "article", "dl", "dt", "dd", "hr", "caption"})
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_UNSEEN = frozenset({"script", "style", "title"})
_INLINE = frozenset(
    {"a", "b", "i", "u", "s", "em", "strong", "span", "font", "sub", "sup", "ins", "del", "strike", "small", "big"}
    | {"html", "head", "body", "meta", "link", "tbody", "thead", "tfoot", "col", "colgroup", "img", "center", "figure"}
    | {"mark", "label", "kbd", "abbr", "details", "summary", "o:p", "wbr", "nobr"}
)
_KNOWN = _BLOCKS | _HEADINGS | _UNSEEN | _INLINE | {"br", "ul", "ol", "li", "tr", "td", "th", "code", "tt"}
_MARKUP = re.compile(r"<br\s{0,3}/?>|</(?:p|div|li|ul|ol|td|span|strong|em|font|body|pre|h[1-6])>", re.IGNORECASE)
_DEEPEST_INDENT = 10


def looks_like_html(text: str) -> bool:
    """Whether text is laid out by markup. A placeholder such as `<username>` or a quoted `<script>` is not."""
    return "<" in text and _MARKUP.search(text) is not None


def html_to_text(html: str) -> str:
    """Return the text, with lists, tables, headings and code spelled as in Markdown. Unknown tags stay as written."""
    writer = _TextWriter()
    writer.feed(defused(html))
    writer.close()
    lines = (line.rstrip() for line in "".join(writer.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def defused(html: str) -> str:
    """Remove what the standard parser fails or crawls on: comments, Word's conditionals and tags that never close."""
    html = re.sub(r"<!--.*?(?:-->|\Z)|<!\[(?:end)?if[^<>]{0,80}\]>", "", html, flags=re.DOTALL)
    return re.sub(r"<(?=!\[|[^<>]*+(?:<|\Z))", "&lt;", html)


class _TextWriter(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._lists: list[int | None] = []  # the last number of each open list; None where it has bullets
        self._fresh = True  # nothing but a list mark is on the current line
        self._in_cell = self._in_pre = self._unseen = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in _KNOWN:
            self._write(self.get_starttag_text() or "")
        elif tag in _UNSEEN:
            self._unseen = True
        elif tag == "br":
            self.parts.append(" " if self._in_cell else "\n" + self._indent())
            self._fresh = True
        elif tag in ("ul", "ol"):
            self._lists.append(0 if tag == "ol" else None)
        elif tag == "li":
            self._start_item()
        elif tag == "tr":
            self._in_cell = False
            self._break()
            self._write("|")
        elif tag in ("td", "th"):
            self._in_cell = self._fresh = True
            self.parts.append(" ")
        elif tag in _HEADINGS:
            self._break()
            self.parts.append("#" * int(tag[1]) + " ")
        elif tag in _BLOCKS:
            self._break(self._indent())
            self._in_pre = self._in_pre or tag == "pre"
        elif tag in ("code", "tt") and not self._in_pre:
            self._write("`")

    def handle_endtag(self, tag: str) -> None:
        if tag not in _KNOWN:
            self._write(f"</{tag}>")
        elif tag in _UNSEEN:
            self._unseen = False
        elif tag in ("td", "th"):
            self._write("|" if self._fresh else " |")
            self._in_cell = False
        elif tag in ("ul", "ol"):
            del self._lists[-1:]
            if not self._lists:
                self._break()
        elif tag in _BLOCKS or tag in _HEADINGS:
            self._in_pre = self._in_pre and tag != "pre"
            if not self._lists:
                self._break()
        elif tag in ("code", "tt") and not self._in_pre:
            self._write("`")

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        if not self._in_pre:
            data = re.sub(r"\s+", " ", data)
            if self._fresh or self.parts[-1].endswith(" "):
                data = data.lstrip()
        if data:
            self._write(data)

    def _start_item(self) -> None:
        self._break()
        mark = "- "
        if self._lists and (number := self._lists[-1]) is not None:
            self._lists[-1] = number + 1
            mark = f"{number + 1}. "
        self.parts.append(self._indent()[3:] + mark)

    def _indent(self) -> str:
        return "   " * min(len(self._lists), _DEEPEST_INDENT)

    def _write(self, text: str) -> None:
        self.parts.append(text)
        self._fresh = False

    def _break(self, indent: str = "") -> None:
        if not self._fresh:
            self.parts.append(" " if self._in_cell else "\n" + indent)
        self._fresh = True
