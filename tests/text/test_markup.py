import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from tokenizers import Regex, normalizers

from keygen2vec.models.boilerplate import READ_CHARACTERS, Boilerplate
from keygen2vec.models.markup import HTML_REPLACEMENTS, LIGHT_REPLACEMENTS, visible_text

MARKDOWN = [
    "## Steps\n\n- open the **cart**\n- press *Pay* _twice_\n\n> it hangs\n\n---\n\n~~not~~ again",
    "See [the guide](https://example.org/a_(b)) ![Image](https://example.org/1.png) first",
    "<!-- Describe the bug -->\n\n<details><summary>Log</summary>\n\nout of memory\n\n</details>",
    'Total is wrong\n\n<img width="314" alt="Image" src="https://example.org/assets/08" />',
    "Run `a <b> *c*` and\n\n```html\n<div class='x'>&amp; **y**</div>\n```\n\nthen &lt;wait&gt;",
    "| key | value |\n|---|---|\n| os | linux |",
]
HTML = [
    '<div><span style="font-family:&quot;Segoe UI&quot;;color:rgb(0, 0, 0)">It says&nbsp;no.</span><br></div>',
    "<p>One <b>bold</b> <a href='https://example.org/?a=1&b=2'>link</a></p>\n<ul>\n<li>two</li>\n</ul>",
]
# Mail, wikis, GitLab and terminals
OTHERS = {
    "<div><![if !lists]>1.<![endif]><st1:city>Rome</st1:city><v:shape id='a'/><nav>List<String></nav></div>": (
        "1. Rome List<String>"
    ),
    '<div style="display: none">View in a browser</div><p>It hangs</p>': "It hangs",
    'It <span style="color:red">hangs': "It hangs",
    "It hangs ![image](/uploads/a/image.png){width=300 height=20}": "It hangs",
    "It !https://example.org/picture?id=3! !screen|thumbnail! {*}hangs{*}": "It hangs",
    "Log\n```\n\x1b[1;31mFAILED\x1b[0m\n```": "Log FAILED",
}
JIRA = {
    "h3. Steps\n* open the *cart*\n{color:red}It hangs{color}": "Steps open the cart It hangs",
    "Look !screen shot.png|thumbnail! at [this|https://example.org] and [^log.txt]": "Look at this and log.txt",
    "{html}<div><p>See <code>a</code></p></div>{html}": "See a",
    "{panel:title=Result|bgColor=#fff}Ask [~kim]{panel} {quote}now{quote}": "Result Ask kim now",
    "{code:xml}<div>*a*</div>{code} {noformat}[a|http://b]{noformat} {{x_y}}": "<div>*a*</div> [a|http://b] x_y",
}
NOT_MARKUP = [
    "List<String> is null when a < b && c > d",
    "The <select> in a <div> loses focus",
    "Mail <kim@example.org> about ?a=1&copy=2",
    "2 * 3 * 4 in __init__ and snake_case_name, /* comment */ items[0](x) *.png",
    'Tabs break\nWith this page:\n<div id="tabs"></div><script>$("#tabs").tabs()</script>',
    "Help! It fails! #12 is the same",
]


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("text", MARKDOWN + HTML)
def test_the_words_are_those_that_a_browser_would_show(text):
    page = MarkdownIt("gfm-like", {"linkify": False}).render(text)
    assert words(visible_text(text)) == words(BeautifulSoup(page, "html.parser").get_text())


@pytest.mark.parametrize(("text", "seen"), (JIRA | OTHERS).items())
def test_other_kinds_of_markup(text, seen):
    assert words(visible_text(text)) == seen


@pytest.mark.parametrize("text", NOT_MARKUP)
def test_what_only_looks_like_markup_stays(text):
    assert visible_text(text) == text


def test_a_mail_in_html_keeps_its_title_and_loses_its_styles():
    mail = (
        "Is <b> allowed?\n<html><head><title>x</title><style>p {color: red}</style></head><p>One</p><p>Two</p></html>"
    )
    assert visible_text(mail) == "Is <b> allowed?\nOne\nTwo"


def test_only_the_start_of_a_long_text_is_read_and_a_pasted_picture_does_not_count():
    strip = Boilerplate(markup=True).strip
    assert len(strip("word " * 1_000_000)) == READ_CHARACTERS
    assert strip(f'<img src="data:image/png;base64,{"A" * 1_000_000}"><p>It hangs</p>') == "It hangs"


@pytest.mark.parametrize("text", [*HTML, *MARKDOWN[:4], *list(JIRA)[:2]])
def test_a_tokenizer_alone_can_read_nearly_the_same_words(text):
    replacements = [*HTML_REPLACEMENTS, *LIGHT_REPLACEMENTS]
    normalizer = normalizers.Sequence([normalizers.Replace(Regex(old), new) for old, new in replacements])
    assert re.findall(r"\w+", normalizer.normalize_str(text)) == re.findall(r"\w+", visible_text(text))


PIECES = "< > </p> <p <!-- --> <![ <style> </style> ` ``` {code} & &#0; \0 0 ; ' [ ]( ) * ! x"


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split())))
def test_broken_markup_never_raises(pieces):
    assert len(visible_text("".join(pieces))) <= 2 * len("".join(pieces))
