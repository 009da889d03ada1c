from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from keygen2vec import Document
from keygen2vec.triage.comments import TITLE_LENGTH, as_code, duplicate_comment

PIECES = [
    "`",
    "``",
    "\\",
    " ",
    "\n",
    "\r",
    "\u2028",
    "@all",
    "#1",
    "<b>",
    "-->",
    "[a](b)",
    "*",
    "{id}",
    "\u202e",
    "\0",
    "é",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_title_is_one_code_span_and_changes_nothing_around_it(title):
    def parsed(text):
        blocks = MarkdownIt().parse(duplicate_comment(Document("12", text), confirmed=False))
        return [token for block in blocks for token in block.children or [block]]

    plain, tokens = parsed("x"), parsed(title)
    assert [token.type for token in tokens] == [token.type for token in plain]
    assert {token.type for token, other in zip(tokens, plain, strict=True) if token.content != other.content} == {
        "code_inline"
    }


def test_a_title_keeps_its_words_and_loses_what_reverses_them():
    assert as_code("`x` می\u200cشود\n\u202eevil") == "`` `x` می\u200cشود evil ``"
    assert len(as_code("word " * 1000)) == TITLE_LENGTH + 4
