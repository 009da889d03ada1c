import random

import numpy as np
import pytest

from keygen2vec.topics.naming import coverage, describe
from keygen2vec.topics.terms import find_terms


def name_of_first(count, texts, tags=None, exclude=()):
    return describe(find_terms(texts, tags or [[]] * len(texts), exclude), np.arange(count)).name


def test_a_word_that_most_members_have_beats_tags_that_few_have():
    texts = [f"Why the keyboard item{row}" for row in range(40)] + [f"Why the printer item{row}" for row in range(40)]
    tags = [["hardware"] if row < 4 else ["urgent"] if row < 7 else [] for row in range(80)]
    terms = find_terms(texts, tags)
    found = describe(terms, np.arange(40))
    assert (found.name, found.tags) == ("keyboard", ["hardware", "urgent"])
    assert [coverage(terms, np.arange(40), name) for name in ("keyboard", "hardware", "My own")] == [1, 0.1, None]


def test_the_terms_of_a_name_describe_different_members_and_do_not_repeat():
    texts = ["flight delay"] * 6 + ["flights"] * 5 + ["luggage"] * 4 + ["the bread"] * 20
    assert name_of_first(15, texts) == "flight delay, luggage"


@pytest.mark.parametrize("tag", ["ui.dialog", "area/dialog", "component:dialog"])
def test_a_word_does_not_repeat_a_tag_that_has_a_prefix(tag):
    assert name_of_first(10, ["the dialog"] * 10 + ["the bread"] * 20, [[tag]] * 10 + [[]] * 20) == tag


@pytest.mark.parametrize(
    ("own", "other", "name"),
    [
        ("The push notification is lost", "The oven is lost", "push notification"),
        ("Не работает принтер", "Не работает почта", "принтер"),
        ("我的打印机坏了", "我的键盘坏了", "打印机"),
        ("الطابعة لا تعمل", "الشاشة لا تعمل", "الطابعة"),
    ],
)
def test_names_are_whole_words_and_phrases_in_any_script(own, other, name):
    assert name_of_first(10, [own] * 10 + [other] * 10).split(", ")[0] == name


def test_workflow_tags_stay_out_even_where_a_group_is_full_of_them():
    chance = random.Random(0)
    subjects = [chance.choice([("wiring", "outlet"), ("baking", "oven"), ("travel", "visa")]) for _ in range(400)]
    texts = [f"{word} item{chance.randrange(60)}" for _, word in subjects]
    tags = [
        [tag, "E-easy" if row < 60 else chance.choice(["E-hard", "E-medium"])] for row, (tag, _) in enumerate(subjects)
    ]
    tags[0].append("E-rare")
    terms = find_terms(texts, tags)
    assert sorted(terms.workflow_tags) == ["E-easy", "E-hard", "E-medium", "E-rare"]
    assert "E-" not in describe(terms, np.arange(60)).name
    assert {"wiring", "baking", "travel"} <= set(terms.names)  # no text mentions them, but the words predict them


def test_excluded_tags_and_words_are_in_no_name():
    texts, tags = ["Acme printer"] * 6 + ["oven"] * 6, [["Team-Blue"]] * 6 + [[]] * 6
    assert name_of_first(6, texts, tags) == "Team-Blue, acme printer"
    assert name_of_first(6, texts, tags, exclude=["team-*", "ACME"]) == "printer"


def test_no_tag_is_called_workflow_in_a_corpus_too_small_to_tell():
    texts = [f"question{row}" for row in range(60)]
    assert find_terms(texts, [["billing"]] * 30 + [["account"]] * 30).workflow_tags == []


def test_a_short_tag_that_its_documents_mention_is_no_workflow():
    texts = [f"item{row % 37} part{row % 41}" + " in C#" * (row % 40 == 0) for row in range(400)]
    tags = [["c#"] if row % 4 == 0 else ["P1"] if row % 4 == 1 else [] for row in range(400)]
    assert find_terms(texts, tags).workflow_tags == ["P1"]
