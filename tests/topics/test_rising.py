import json

import numpy as np
import pytest
from vector_support import THEMES, WordModel

from keygen2vec import UserError, cluster_documents
from keygen2vec.topics import describing
from keygen2vec.topics.periods import find_periods, usable_days

START = np.datetime64("2024-01-01")


def steady(count=900, seed=0):
    """A year of five themes, in which nothing changes."""
    rng = np.random.default_rng(seed)
    texts = [
        f"{THEMES[row % 5]} {THEMES[row % 5]} word{rng.integers(80)} word{rng.integers(80)}" for row in range(count)
    ]
    return texts, list(rng.integers(0, 366, count))


def clustered(texts, days, authors=None, **options):
    dates = [None if day is None else str(START + day) for day in days]
    return cluster_documents(
        WordModel(), {"text": texts, "date": dates} | ({"author": authors} if authors else {}), clusters=5, **options
    )


def test_a_pocket_that_is_scattered_over_all_groups_rises_first(tmp_path):
    texts, days = steady()
    texts += [f"{THEMES[row % 5]} {THEMES[row % 5]} passkey word{row}" for row in range(20)]
    clustering = clustered(texts, [*days, 100, *range(347, 366)])
    assert len(set(clustering.labels[900:])) == 5
    clustering.save(tmp_path, draw_map=False)
    (first,) = json.loads((tmp_path / "clusters.json").read_bytes())["rising"]
    assert first["name"].split(", ")[0] == "passkey"
    assert first["ids"] == [str(row) for row in range(919, 900, -1)]
    assert (first["recent"], first["earlier"], first["since"]) == (19, 1, "2024-12-13")


def test_a_foreign_topic_whose_documents_share_no_word_rises():
    texts, days = steady()
    texts += [f"odd{row} strange{row} rare{row}" for row in range(25)]
    first = clustered(texts, [*days, *range(341, 366)]).rising[0]
    assert len({str(row) for row in range(900, 925)} & set(first.ids)) >= 22 and len(first.ids) <= 30


def test_a_growing_group_rises_and_its_shares_show_it():
    texts, days = steady()
    extra = [text for text in steady(400, seed=1)[0] if text.startswith("tulip")]
    clustering = clustered(texts + extra, days + [340 + row % 26 for row in range(80)])
    tulips = clustering.clusters[0]
    assert [(topic.kind, topic.cluster, topic.name) for topic in clustering.rising] == [("group", 0, tulips.name)]
    assert (clustering.periods.unit, len(tulips.shares)) == ("month", 12)
    assert tulips.shares[-1] > 0.5 > 0.35 > max(tulips.shares[:-1])
    np.testing.assert_allclose(np.sum([group.shares for group in clustering.clusters], axis=0), 1, atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_chance_raises_no_alarm_even_when_all_themes_surge_together(seed):
    texts, days = steady(seed=seed)
    assert clustered(texts, [340 + day % 26 if row < 150 else day for row, day in enumerate(days)]).rising == []


def test_stray_and_missing_dates_do_not_hide_what_rises():
    texts, days = steady()
    days[:3] = [30_000, -19_723, None]
    clustering = clustered(texts + ["tulip passkey"] * 15, [*days, *range(351, 366)])
    assert (clustering.periods.starts[0], clustering.periods.end) == ("2024-01-01", "2025-01-01")
    assert clustering.rising[0].recent == 15


def test_in_a_large_corpus_the_latest_documents_are_scanned_and_every_group_is_named(monkeypatch):
    monkeypatch.setattr(describing, "ROWS_TO_NAME_FROM", 20)
    monkeypatch.setattr(describing, "ROWS_OF_EACH_SUBGROUP", 3)
    monkeypatch.setattr(describing, "ROWS_TO_SCAN", 600)
    texts, days = steady()
    clustering = clustered(texts + ["tulip passkey"] * 20, [*days, *range(346, 366)])
    assert clustering.rising[0].ids == [str(row) for row in range(919, 899, -1)]
    assert {group.name.split(", ")[0] for group in clustering.clusters} == set(THEMES[:5])


@pytest.mark.parametrize(("first", "is_news"), [(290, False), (340, False), (359, True)])
def test_a_burst_that_has_ended_is_no_news(first, is_news):
    texts, days = steady()
    rising = clustered(texts + ["tulip passkey"] * 30, [*days, *[first, first + 1, first + 2] * 10]).rising
    assert [(topic.since, topic.recent) for topic in rising] == [(str(START + first), 30)] * is_news


def test_a_subject_that_rises_again_is_dated_from_its_second_rise():
    texts, days = steady()
    (topic,) = clustered(texts + ["tulip passkey"] * 75, [*days, *[280] * 50, *[361, 362, 363, 364, 365] * 5]).rising
    assert (topic.since, topic.recent, topic.earlier) == (str(START + 361), 25, 50)


def test_a_subject_that_rises_in_two_places_is_listed_once(monkeypatch):
    monkeypatch.setattr("keygen2vec.topics.rising.TRIED_IN_EACH_KIND", 0)  # so that no word gathers both
    texts, days = steady()
    texts += [f"ListView {theme} {theme} {theme} case{row}" for theme in ("tulip", "violin") for row in range(20)]
    texts += [f"passkey other{row}" for row in range(20)]
    names = [topic.name for topic in clustered(texts, [*days, *list(range(346, 366)) * 3]).rising]
    assert len(names) == 2 and sum("listview" in name for name in names) == 1


def test_one_authors_batch_is_marked_and_comes_last():
    texts, days = steady()
    texts, days = texts + ["violin migration"] * 30 + ["tulip passkey"] * 24, [*days, *[364] * 30, *range(342, 366)]
    authors = [f"user{row % 50}" for row in range(902)] + ["planner"] * 28 + ["keen"] * 14 + list("abcdefghij")
    rising = clustered(texts, days, authors).rising
    assert [(topic.recent, topic.one_author) for topic in rising] == [(24, 0), (30, 28)]
    assert [topic.one_author for topic in clustered(texts, days, ["gateway"] * len(texts)).rising] == [0, 0]


def test_the_user_can_say_what_is_recent():
    texts, days = steady()
    texts, days = texts + ["tulip passkey"] * 20, [*days, *range(240, 260)]
    assert clustered(texts, days).rising == []
    assert "passkey" in clustered(texts, days, recent_days=130).rising[0].name
    with pytest.raises(UserError, match="span 366 days"):
        clustered(texts, days, recent_days=400)
    with pytest.raises(UserError, match="needs dates"):
        cluster_documents(WordModel(), texts, recent_days=7)


@pytest.mark.parametrize("days", [[5] * 40, [None] * 39 + [3], [0] * 39 + [1], [0] + [1] * 39])
def test_dates_with_no_history_give_nothing_rising(days):
    assert clustered(steady(40)[0], days).rising == []


@pytest.mark.parametrize(
    ("span", "unit", "first"), [(20, "day", "2024-01-03"), (200, "week", "2024-01-01"), (3000, "quarter", "2024-01-01")]
)
def test_the_period_suits_the_span(span, unit, first):
    periods = find_periods(usable_days(START + 2 + np.arange(span)))
    assert (periods.unit, periods.starts[0], sum(periods.totals)) == (unit, first, span)
