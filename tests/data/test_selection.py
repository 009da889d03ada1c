import itertools

import pandas as pd
import pytest

from keygen2vec import Corpus, UserError
from keygen2vec.data.extraction import extract_keywords
from keygen2vec.data.selection import hold_out, usable_for_training


def documents(texts, keywords="a"):
    return Corpus.of(pd.DataFrame({"text": texts, "keywords": keywords}))


def test_unusable_rows_are_dropped_and_counted(caplog):
    usable = usable_for_training(documents(["a", " ", "c", "d", "e", "f", "g"], ["x", "x", "", "x", "x", "", "x"]))
    assert usable.ids == ["0", "3", "4", "6"]
    assert "Skipped 1 of 7 rows for training" in caplog.text


@pytest.mark.parametrize(
    ("texts", "keywords", "message"),
    [(list("abcd"), "", "found 0.*extract_keywords"), ([""] * 4, "x", "text="), (["a"], "x", "found 1")],
)
def test_too_little_to_train_on(texts, keywords, message):
    with pytest.raises(UserError, match=message):
        usable_for_training(documents(texts, keywords))


def test_hold_out_is_seeded_and_keeps_equal_texts_together():
    corpus = documents([f"{start} {number}" for number in range(100) for start in ("text", "Text ")])
    train, dev = hold_out(corpus, fraction=0.1)
    assert len(dev) == 20
    assert sorted(map(int, train.ids + dev.ids)) == list(range(200))
    assert not {text.split()[1] for text in train.texts} & {text.split()[1] for text in dev.texts}
    assert dev.ids == hold_out(corpus, fraction=0.1)[1].ids != hold_out(corpus, fraction=0.1, seed=1)[1].ids
    assert len(hold_out(corpus, fraction=0.5, limit=6)[1]) == 6
    assert len(hold_out(corpus, fraction=0)[1]) == 0


def test_a_much_repeated_text_never_takes_over_the_held_out_side():
    corpus = documents(["same"] * 98 + ["b", "c"])
    assert {len(hold_out(corpus, seed=seed)[1]) for seed in range(8)} == {2}
    with pytest.raises(UserError, match="same text"):
        hold_out(documents(["same"] * 9))


@pytest.mark.parametrize(
    ("pattern", "topics"),
    [
        ("Why doesn't the {} work with my {}? Thanks", ["espresso grinder beans roast", "c++ compiler linker header"]),
        ("Warum ist die {} nicht bei der {}?", ["mühle bohne röstung tasse", "straße bremse kette felge"]),
        ("Почему {} и {} не для нас?", ["кофе зерно чашка помол", "цепь колесо седло руль"]),
        ("क्या {} और {} है", ["किताब कहानी लेखक कविता", "पानी नदी बारिश समुद्र"]),
        ("{}と{}はどうですか", ["コーヒー 紅茶 砂糖 牛乳", "タイヤ 電車 道路 信号"]),
    ],
)
def test_extracted_keywords_are_the_topical_words(pattern, topics):
    pairs = [pair for topic in topics for pair in itertools.permutations(topic.split(), 2)]
    extracted = extract_keywords([pattern.format(*pair) for pair in pairs] + [""])
    assert [set(keywords) for keywords in extracted] == [*map(set, pairs), set()]


def test_extraction_prefers_words_that_go_with_others():
    texts = [
        f"{' '.join(words)} urgent{number % 5} unique{number}{words[0]}"
        for topic in ("espresso grinder beans roast", "python compiler linker header", "saddle chain brake wheel")
        for number, words in enumerate(itertools.permutations(topic.split(), 3))
    ]
    extracted = extract_keywords(texts, per_document=2)
    assert all(len(own) == 2 and set(own) < set(text.split()[:3]) for text, own in zip(texts, extracted, strict=True))
    with pytest.raises(UserError, match="No word is shared by 2 of the 2 texts"):
        extract_keywords(["espresso", "compiler"])


def tagged(cells):
    return Corpus.of({"text": [f"text {row}" for row in range(len(cells))], "keywords": cells})


def test_rows_that_all_have_the_same_tags_are_refused():
    with pytest.raises(UserError, match=r"Every row has the same tags \(a, b\)"):
        usable_for_training(tagged(["a, b", "B, a", ""] * 3))
    assert len(usable_for_training(tagged(["a, b"] * 5 + ["a"]))) == 6


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["billing invoice via_chat", "network wifi via_email"], " "),
        (["Bug UI", "Bug API", "Docs UI", "Docs API"], " "),
        (["bug / ui", "bug / api", "docs / ui", "docs / api"], "/"),
        (["Billing question", "Broken hardware"], None),
        (["machine learning, python", "unit testing"], None),
    ],
)
def test_training_warns_of_tags_that_were_not_split(caplog, cells, separator):
    usable_for_training(tagged(cells * 5))
    assert f"tag_separator={separator!r}" in caplog.text if separator else not caplog.text
