from collections import Counter

import pytest

from keygen2vec.text.words import find_stop_words, space_words, split_words, word_spans


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't mix C++ and c# (see https://example.org/a)", ["mix", "c++", "and", "c#", "see"]),
        ("Größe ändern", ["größe", "ändern"]),
        ("กระดาษมีปัญหา", ["กระดาษ", "มี", "ปัญหา"]),
        ("手机网络出现问题", ["手机", "网络", "出现", "问题"]),
        ("华为与特朗普", ["华为", "与", "特朗普"]),
        ("印表機無法連線", ["印表機", "無法", "連線"]),
        ("iPhoneのバッテリーが切れる", ["iphone", "バッテリー", "切れる"]),
        ("प्रिंटर काम नहीं", ["प्रिंटर", "काम", "नहीं"]),
        ("프린터 오류", ["프린터", "오류"]),
    ],
)
def test_every_script_gives_real_words(text, words):
    assert split_words(text) == words


def test_only_the_opening_is_read_unless_asked():
    text = "filler " * 400 + "ending"
    assert "ending" not in split_words(text)
    assert split_words(text, limit=None)[-1] == "ending"


def test_spaces_are_added_only_where_a_script_has_none():
    assert space_words("v2.1 手机网络, größer").split() == ["v2.1", "手机", "网络", ",", "größer"]


def test_spans_count_characters_past_emoji_whole_or_broken():
    text = "😀 手机网络 \ud83d wifi 5"
    assert [text[start:end] for start, end in word_spans(text)] == ["手机", "网络", "wifi", "5"]


def test_one_frequent_name_is_not_taken_for_a_language():
    assert not find_stop_words(Counter({"ti": 30, "crash": 70}))
    assert {"the", "with"} <= find_stop_words(Counter({"the": 20, "of": 10, "crash": 70}))
