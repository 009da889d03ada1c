import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keygen2vec import UserError
from keygen2vec.data import limits, split_keywords

TAGS = ["c++", "c#", ".net", "machine learning"]
seeded = settings(max_examples=150, derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    "cell",
    [
        TAGS,
        tuple(TAGS),
        np.array(TAGS),
        [{"id": 7, "name": tag} for tag in TAGS],
        "c++,c#,.net,machine learning",
        " c++ ;  c# ; .net; machine\xa0learning;",
        "|c++|c#|.net|machine learning|",
        "c++\r\nc#\r\n.net\r\nmachine learning",
        "c++，c#、.net；machine learning",
        "<c++><c#><.net><machine learning>",
        "[c++] [c#] [.net] [machine learning]",
        "['c++', 'c#', '.net', 'machine learning']",
        "['c++' 'c#' '.net'\n 'machine learning']",
        "('c++', 'c#', '.net', 'machine learning')",
        "array(['c++', 'c#', '.net', 'machine learning'], dtype='<U16')",
        "[np.str_('c++'), np.str_('c#'), np.str_('.net'), np.str_('machine learning')]",
        '["c++", null, "c#", ".net", "machine learning"]',
        "[c++, c#, .net, machine learning]",
        '{c++,c#,.net,"machine learning"}',
        '"c++", "c#", .net, "machine learning"',
        json.dumps([{"id": 7, "name": tag} for tag in TAGS]),
        "c++, c#, C++, .net, machine learning, .NET",
    ],
)
def test_every_spelling_gives_the_same_tags(cell):
    assert split_keywords(cell) == TAGS


@pytest.mark.parametrize("cell", [None, float("nan"), pd.NA, "", " , ", "[]", "['']", "[nan]", "<>", "{}", [], [None]])
def test_empty_cells_have_no_tags(cell):
    assert split_keywords(cell) == []


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("null, NA, nan, None, 007, 3.10", ["null", "NA", "nan", "None", "007", "3.10"]),
        ("['null', 'None']", ["null", "None"]),
        ("[3.10, 7]", ["3.10", "7"]),
        ("[1 2 3]", ["1", "2", "3"]),
        (["Washington, D.C.", "a|b"], ["Washington, D.C.", "a|b"]),
        ('"Washington, D.C.", politics', ["Washington, D.C.", "politics"]),
        ("[children's books, women's rights]", ["children's books", "women's rights"]),
        ('12" vinyl; 7" vinyl', ['12" vinyl', '7" vinyl']),
        ("vector<int>, f(x), [WIP] docs", ["vector<int>", "f(x)", "[WIP] docs"]),
        ("#tea #coffee", ["#tea", "#coffee"]),
        ("cafe\u0301, Caf\xe9", ["caf\xe9"]),
        (7.0, ["7"]),
    ],
)
def test_tags_survive_whole(cell, tags):
    assert split_keywords(cell) == tags


def tag_lists(without=""):
    letters = st.characters(categories=["L", "N", "P", "S"], exclude_characters=without)
    words = st.text(
        letters | st.sampled_from([c for c in "ab+#.'\"\\,|[]<" if c not in without]), min_size=1, max_size=6
    )
    return st.lists(st.lists(words, min_size=1, max_size=2).map(" ".join), min_size=1, max_size=5)


@seeded
@given(tag_lists(), st.sampled_from([repr, json.dumps, ascii, lambda tags: str(np.array(tags, dtype=object))]))
def test_a_written_list_reads_as_the_list(tags, write):
    assert split_keywords(write(tags)) == split_keywords(tags)


@seeded
@given(tag_lists(',;|，；、،"<[{(#'), st.sampled_from([",", ", ", "; ", "|", "\n"]))
def test_separated_tags_read_as_the_list(tags, separator):
    assert split_keywords(separator.join(tags)) == split_keywords(tags)


@seeded
@given(tag_lists("<>"))
def test_angle_brackets_read_as_the_list(tags):
    assert split_keywords("".join(f"<{tag}>" for tag in tags)) == split_keywords(tags)


@seeded
@given(st.text() | st.lists(st.sampled_from([*"[]{}()<>'\"\\,;|# aA\n\ud83d", "\\ud83d", "\\U99999999"])).map("".join))
def test_any_text_gives_clean_distinct_tags(cell):
    tags = split_keywords(cell)
    assert all(tag.encode() and tag == " ".join(tag.split()) for tag in tags)
    assert len({tag.casefold() for tag in tags}) == len(tags)
    assert split_keywords(tags) == tags


@pytest.mark.parametrize("write", [list, ",".join, repr, lambda tags: "".join(f"<{tag}>" for tag in tags)])
def test_too_many_tags_are_refused(write):
    tags = [f"t{number}" for number in range(limits.TAGS_PER_DOCUMENT + 1)]
    assert split_keywords(write(tags[1:])) == tags[1:]
    with pytest.raises(UserError, match="over 1,000 tags"):
        split_keywords(write(tags))


def test_long_and_deep_tags_are_refused():
    with pytest.raises(UserError, match="a tag has over 1,000 characters"):
        split_keywords("[" * 100_000)
    cell = ["a"]
    for _ in range(40):
        cell = [cell]
    with pytest.raises(UserError, match="nested over 32"):
        split_keywords(cell)


def test_a_cell_that_says_none_has_no_tags():
    assert [split_keywords(cell) for cell in ("N/A", " #N/A", "-", "null")] == [[], [], [], ["null"]]
