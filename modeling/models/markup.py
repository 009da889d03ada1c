"""HTML, Markdown and Jira's markup as a person sees them. It travels to the Hub, so it uses the standard library.

A ticket does not say which of them it is written in, and many mix them. So only what is plainly markup goes:
`List<String>`, `a * b` and everything inside code stay as they are.
"""

import re
from collections.abc import Callable
from html import unescape
from html.parser import HTMLParser

# Each is a pattern's alternatives. Elements such as <select> are left out, since tickets are often about them.
BLOCK_ELEMENTS = (
    "address|article|blockquote|body|br|caption|center|col|colgroup|dd|details|div|dl|dt|figcaption|figure|footer|"
    "h[1-6]|head|header|hr|html|li|ol|p|pre|section|summary|table|tbody|td|tfoot|th|thead|tr|ul"
)
INLINE_ELEMENTS = (
    "a|abbr|b|big|cite|code|del|em|font|i|img|ins|kbd|link|mark|meta|o:p|picture|s|samp|small|source|span|strike|"
    "strong|sub|sup|tt|u|video|wbr"
)
HIDDEN_ELEMENTS = "script|style|title|svg"

_ATTRIBUTES = r"""(?:\s(?:[^<>"']++|"[^"]{0,4000}+"|'[^']{0,4000}+')*+|/)?>"""
_ELEMENT = f"(?i:{BLOCK_ELEMENTS}|{INLINE_ELEMENTS}|{HIDDEN_ELEMENTS})"
_IS_HTML = re.compile(
    rf"</{_ELEMENT}>|<(?i:br|hr) ?/?>|<(?i:img)\s[^<>]*src=|<(?i:span|font|div|p) style=|<!--|<(?<![^\n]<)(?i:p|div)>"
)
# Trackers and mail programs let none of these through. Outside a body in HTML, they show the pasted source of a page.
_SOURCE_CODE = re.compile(r"<(?i:script|input|form|button|select|iframe)\b")
_HTML_BODY = re.compile(r"\s*(?:\{html\})?<(?i:!doctype|html|head|body|meta|style|div|p|table|span|h[1-6])\b")
_NOT_A_TAG = re.compile(rf"<(?!/?{_ELEMENT}{_ATTRIBUTES}|!--|(?i:!doctype)[^<>]*+>)")
# In a body that is all HTML: Word's conditions, and the tags of other elements, such as Outlook's and Confluence's.
_OTHER_TAG = re.compile(
    rf"<!\[(?:if [^<>]*+|endif\])>|<(?!{_ELEMENT}[\s/>])([a-zA-Z][\w:-]*+){_ATTRIBUTES}|</([\w:-]++)>"
)
_HIDDEN_STYLE = re.compile(r"display: ?none")
_BARE_AMPERSAND = re.compile(r"&(?!#?\w{1,8};)")
_ENTITY = re.compile(r"&#?\w{1,8};")
_BLOCK, _HIDDEN = re.compile(BLOCK_ELEMENTS), re.compile(HIDDEN_ELEMENTS)
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_EMBEDDED_FILE = re.compile(r";base64,[\w+/=]{100,}+", re.ASCII)

# Markdown's fences and spans, Jira's and Trac's. One group of each holds the code. An open fence runs to the end.
_CODE = re.compile(
    r"````*+(?:[\w+#-]{1,20}[ \t]*(?=\n))?(.*?)(?:```+|\Z)|~~~(?<![^\n]~~~)~*+\w*+$(.*?)(?:^~~~+|\Z)|`([^`\n]{1,500})`"
    r"|\{(?:code|noformat)(?::[^{}\n]{0,200})?\}(.*?)(?:\{(?:code|noformat)\}|\Z)"
    r"|\{\{\{(.*?)(?:\}\}\}|\Z)|\{\{([^{}\n]{1,500})\}\}",
    re.DOTALL | re.MULTILINE,
)
_HELD = "\0"  # no entity gives this character, so it can stand for a piece of code while the rest is rewritten

_TARGET = r"(?:[^()\n]{0,2000}+(?:\([^()\n]{0,200}\)[^()\n]{0,2000}+)?)"
_PICTURE = r"\.(?i:png|jpe?g|gif|bmp|svg|webp|tiff?|heic|mov|mp4)"
# A sign that a text must hold, a pattern, and what a person sees in its place. They apply in this order. Each pattern
# starts with a literal, which the engine can skip to, so a line's start is written as the line break before it.
_LIGHT_MARKUP = [
    (sign, re.compile(pattern), seen)
    for sign, pattern, seen in [
        (
            "![",
            rf"!\[[^\[\]\n]{{0,300}}\](?:\({_TARGET}\)|\[[^\[\]\n]{{0,100}}\])(?:\{{(?:width|height)=[^{{}}\n]{{0,50}}\}})?",
            "",
        ),
        ("](", rf"\[(?<![\w\]]\[)([^\[\]\n]{{0,500}})\]\({_TARGET}\)", r"\1"),
        ("]: ", r"\n {0,3}\[[^\[\]\n]{1,100}\]: +<?https?://.*", ""),
        ("!", rf"!(?![\s!])[^!|\n]{{1,300}}{_PICTURE}(?:\|[^!\n]{{0,200}})?!", ""),
        (
            "!",
            r"!(?:https?://[^\s!|]{1,2000}+|[^\s!|][^!|\n]{0,300}+(?=\|(?:thumbnail|width=)))(?:\|[^!\n]{0,200})?!",
            "",
        ),
        ("/assets/", r"\nhttps://github\.com/[\w./-]{1,200}/assets/[\w/-]+(?!.)", ""),  # shown as a video
        ("[", r"\[(?:(?:cid:|image: |~accountid:)[^\[\]\n]{1,200}|\[BR\]|\[Image\([^()\n]{0,300}\)\])\]", " "),
        ("[", r"\[[~^]([\w][\w .@()-]{2,200})\]", r"\1"),
        ("|", r"\[([^\[\]|\n]{0,300})\|(?:https?:|mailto:|[#^])[^\[\]\n]{1,2000}\]", r"\1"),
        ("{", r"\{(?:color|panel|quote|anchor|html)(?::(?:title=([^{}|\n]{0,200}+))?[^{}\n]{0,200})?\}", r"\1 "),
        ("{", r"\{[*_+]\}", ""),  # Jira's emphasis inside a word
        # Headings, quotes and bullets; then rules, and the line under a table's header.
        ("", r"\n(?:[ \t]*+(?:(?:#{1,6}|h[1-6]\.|bq\.|>++|[-*+]{1,4}(?: \[[ xX]\])?) ++)++|[-=|:*_ ]{3,}+(?!.))", "\n"),
        ("\n|", r"\|(?:(?<=\n\|)\|*+|(?<=\S\|)\|(?=\S)|(?<= \|)(?= )|\|*+(?!.))", " "),
        ("*", r"\*(?<![\w*/\\]\*)\*{0,2}(?![\s*.])([^*\n]{1,300}+)(?<![\s/])\*{1,3}(?![\w*])", r"\1"),
        ("_", r"_(?<!\S_)(?![\s_])([^_\n]{1,300}+)(?<!\s)_(?!\w)", r"\1"),
        ("~~", r"~~([^~\n]{1,300}+)~~", r"\1"),
    ]
]
# For exports, which run only a tokenizer: nearly the same, as replacements that its normalizer can make. They cannot
# spare code.
HTML_REPLACEMENTS = [
    (r"<!--[\s\S]{0,20000}?-->|(?i:<(style|title)\b[^<>]*>[\s\S]{0,50000}?</\1>)", " "),
    (rf"(?i:</?(?:{BLOCK_ELEMENTS})(?:[\s/][^<>]*)?>)", "\n"),
    ("&(?:nbsp|#160);", " "),
    (rf"(?i:</?(?:{INLINE_ELEMENTS})(?:[\s/][^<>]*)?>)", ""),
    *((f"&{name};", unescape(f"&{name};")) for name in ("lt", "gt", "quot", "#39", "amp")),
]
LIGHT_REPLACEMENTS = [
    (r"\[(?:(?:cid:|image: |~accountid:)[^\[\]\n]*|\[BR\]|\[Image\([^()\n]*\)\])\]", " "),
    (rf"!\[[^\[\]\n]*\]\([^()\n]*\)|!(?![\s!])[^!|\n]{{1,300}}{_PICTURE}(?:\|[^!\n]*)?!", ""),
    (r"\]\((?:[^()\n]|\([^()\n]*\))*\)|\|https?:[^\[\]\n]*\]|\[(?=[^\[\]\n]*(?:\]\(|\|https?:))", ""),
    (r"```\w*|`|\{(?:code|noformat|color|panel|quote|html)(?::[^{}\n]*)?\}|\{\{+|\}\}+", " "),
    (r"^[ \t]*(?:(?:#{1,6}|h[1-6]\.|bq\.|>+|[-*+]{1,4}(?: \[[ xX]\])?) +)+|^[-=|:*_ ]{3,}$", ""),
    (r"\*\*+|~~|(?<![^\s])[*_](?=[^\W_])|(?<=[^\W_])[*_](?![^\s])", ""),
]
_ANY_SIGN = re.compile(r"[\n<&\[{`*!_~]")
_LINE_MARKS = ("#", "h1.", "h2.", "h3.", "h4.", "> ", "- ")


def visible_text(text: str) -> str:
    """The words of `text` without its tags, styles, pictures and the targets of its links. Code stays whole."""
    return without_light_markup(without_html(without_embedded_files(text)))


def is_one_plain_line(text: str) -> bool:
    """A quick way past all the rest, for titles and queries."""
    return not _ANY_SIGN.search(text) and not text.startswith(_LINE_MARKS)


def without_embedded_files(text: str) -> str:
    """A pasted picture can be megabytes of letters, before the words begin."""
    return _EMBEDDED_FILE.sub("", text) if ";base64," in text else text


def without_html(text: str) -> str:
    """Each block of HTML becomes a line."""
    if "<" not in text and "&" not in text:
        return text
    return _outside_code(text, _read_html, keep_fences=True)


def without_light_markup(text: str) -> str:
    """`text` without the marks of Markdown and of Jira, and the colours of a pasted log."""
    return _outside_code(_TERMINAL_COLOUR.sub("", text), _read_light_markup, keep_fences=False)


def _outside_code(text: str, read: Callable[[str], str], *, keep_fences: bool) -> str:
    if "`" not in text and "{" not in text and "~~~" not in text:
        return read(text)
    pieces: list[str] = []

    def hold(code: re.Match[str]) -> str:
        pieces.append(code[0] if keep_fences else code[code.lastindex or 0])
        return f"{_HELD}{len(pieces) - 1}{_HELD}"

    # Backticks in an HTML text are no fence: its code is in <pre>, with its signs escaped.
    is_html = keep_fences and text.rstrip().endswith(("</p>", "</div>", "</html>", "{html}"))
    held = text if is_html else _CODE.sub(hold, text.replace(_HELD, ""))
    return re.sub(rf"{_HELD}(\d+){_HELD}", lambda place: pieces[int(place[1])], read(held)) if pieces else read(text)


def _read_light_markup(text: str) -> str:
    text = f"\n{text}"
    for sign, pattern, seen in _LIGHT_MARKUP:
        if sign in text:
            text = pattern.sub(seen, text)
    return text.removeprefix("\n")


def _read_html(text: str) -> str:
    if "<" not in text or not _IS_HTML.search(text):
        return _ENTITY.sub(lambda entity: unescape(entity[0]).replace("\xa0", " "), text)
    # A title is plain text, even above a body in HTML.
    title, _, body = text.partition("\n")
    if title.startswith("<") or _IS_HTML.search(title):
        title, body = "", text
    if _SOURCE_CODE.search(body) and not _HTML_BODY.match(body):
        return text
    return f"{title}\n{html_lines(_without_other_tags(body) if _HTML_BODY.match(body) else body)}".strip()


def _without_other_tags(html: str) -> str:
    """One that is neither closed nor has attributes stays, as in `List<String>`."""
    closed = {tag[2] for tag in _OTHER_TAG.finditer(html)}

    def seen(tag: re.Match[str]) -> str:
        is_text = tag[1] and tag[1] not in closed and "=" not in tag[0] and not tag[0].endswith("/>")
        return tag[0] if is_text or re.fullmatch(_ELEMENT, tag[2] or "") else " "

    return _OTHER_TAG.sub(seen, html)


def html_lines(html: str) -> str:
    """The text of something that is known to be HTML, a line for each block."""
    if html.rfind("<!--") > html.rfind("-->"):  # a comment that was cut off
        html += "-->"
    page = _Page()
    page.feed(_BARE_AMPERSAND.sub("&amp;", _NOT_A_TAG.sub("&lt;", html)))
    page.close()
    lines = "".join(page.seen).replace("\xa0", " ").splitlines()
    return "\n".join(filter(None, map(str.strip, lines)))


class _Page(HTMLParser):
    """Collects what is seen. It is fed only whole tags of known elements, which every Python version parses alike."""

    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[assignment, misc, unused-ignore]

    def __init__(self) -> None:
        super().__init__()
        self.seen: list[str] = []
        self._opened: dict[str, int] = {}  # where each hidden element began. One that never ends hides nothing

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if _HIDDEN.fullmatch(tag) or _HIDDEN_STYLE.search(dict(attrs).get("style") or ""):
            self._opened[tag] = len(self.seen)
        elif _BLOCK.fullmatch(tag):
            self.seen.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag in self._opened:
            del self.seen[self._opened.pop(tag) :]
        elif _BLOCK.fullmatch(tag):
            self.seen.append("\n")

    def handle_data(self, data: str) -> None:
        self.seen.append(data)
