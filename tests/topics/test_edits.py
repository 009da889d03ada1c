"""edits.yaml as people type and save it."""

import pytest

from keygen2vec import UserError
from keygen2vec.topics.edits import TEMPLATE, read_edits


@pytest.fixture
def rules(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "edits.yaml").write_bytes(text.encode(encoding))
        return read_edits(tmp_path / "edits.yaml").rules

    return read


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Bug #1 priority", "Bug #1 priority"),
        ("Bug # 1 and #2  # ask Ada", "Bug # 1 and #2"),
        ("#1 priority", "#1 priority"),
        ("From #general # the chat", "From #general"),
        ("C# and F#", "C# and F#"),
        ("Payments # ours", "Payments"),
        ("Payments   #ours", "Payments"),
        ('"Payments" #ours', "Payments"),
        ("#later", ""),
    ],
)
def test_a_sign_inside_a_name_starts_no_comment(rules, written, name):
    assert rules(f"rename: #mine\n  0: {written}\n  1: Next").rename == {0: name, 1: "Next"}


def test_words_keep_their_signs_and_numbers_do_not(rules):
    found = rules("merge:\n  - 1, 2 #same, really\n  - [3, 4] #too\nexclude:\n  - team #1\n")
    assert (found.merge, found.exclude) == ([[1, 2], [3, 4]], ["team #1"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_what_notepad_saves_is_read(rules, encoding):
    assert rules("rename:\r\n  0: Café #1\r\n", encoding).rename == {0: "Café #1"}


def test_tabs_and_the_spaces_of_a_web_page_are_spaces(rules):
    assert rules("rename:\n\t0:\xa0Dark\xa0mode").rename == {0: "Dark mode"}


def test_a_section_that_is_written_above_the_template_is_not_lost(rules):
    assert rules("rename:\n  0: Mine\n" + TEMPLATE).rename == {0: "Mine"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rename: " + "[" * 2000 + "]" * 2000, "nested too deeply"),
        ("".join(f"{' ' * depth}a:\n" for depth in range(500)), "nested too deeply"),
        ("rename:\n  1: a\n  01: b", "1 is given twice"),
        ("rename:\n  [1, 2]: a", "a key is a list"),
        ("# " + "x" * 300_000, "too large"),
        ("rename: {0: Café}", "not UTF-8"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_gets_one_line(rules, text, message):
    with pytest.raises(UserError, match=message) as refusal:
        rules(text, "cp1252")
    assert "\n" not in str(refusal.value)
