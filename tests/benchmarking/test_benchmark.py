"""The benchmark: every method runs, results are kept, and only the named studies see the topics."""

import json
from dataclasses import replace

import numpy as np
import pytest
from facet_support import glove_file
from support import make_documents, write_jsonl

from keygen2vec import Columns, Corpus, UserError, benchmark
from keygen2vec.benchmarking import corpora, trials
from keygen2vec.benchmarking.baselines import networks, registry, sentence_encoders, taggers
from keygen2vec.benchmarking.baselines.method import Method, Setup
from keygen2vec.benchmarking.page import render_page
from keygen2vec.benchmarking.plots import draw_trade_off, matched_clusters
from keygen2vec.benchmarking.scores import Scores
from keygen2vec.data.corpus import DataSource
from keygen2vec.evaluation.clustering import score_clustering
from keygen2vec.scripts.cli import main

TRAIN, TEST = (DataSource(rows, topic="required").load() for rows in (make_documents(), make_documents(60, seed=1)))
CORPUS = corpora.Splits("tiny", TRAIN, TEST)
# The least NMI on three topics that share no telling word. The backbone is untrained, so it knows only shared words.
WEAK_NMI = 0.3
LEAST_NMI = {
    **dict.fromkeys(["fc-mult-cls", "softm-mult-lbl", "sigm-mult-lbl", "tfidf"], 0.9),
    **dict.fromkeys(["avg-glove", "avg-w2v50", "avg-pmi50"], 0.9),
    **dict.fromkeys(["d2v-dbow", "d2v-pvdm", "dc-glove"], 0.5),
    **dict.fromkeys(["fasttext", "lda", "s2s-ae", "minilm", "st-finetuned", "model2vec", "bertopic"], WEAK_NMI),
}


@pytest.fixture
def fitted(tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.setitem(networks.AUTOENCODER_TRAINING, "min_steps", 4)
    monkeypatch.setitem(networks.CLASSIFIER_TRAINING, "min_steps", 60)
    monkeypatch.setattr(sentence_encoders, "passes", lambda *_, **__: 1)

    monkeypatch.setattr(taggers, "SETFIT_ITERATIONS", 1)

    def fit(name):
        method = registry.methods(["glove"])[name].make(Setup(tmp_path, 0, tiny_backbone, {"glove": glove_file()}))
        method.fit(TRAIN)
        return method

    return fit


@pytest.mark.slow
@pytest.mark.parametrize("name", LEAST_NMI)
def test_each_embedder_gives_a_vector_for_each_text(name, fitted):
    vectors = fitted(name).encode(TEST.texts + ["zzz"])
    assert vectors.shape[0] == len(TEST) + 1 and np.isfinite(vectors.sum())
    assert score_clustering(vectors[:-1], TEST.topics, runs=1)["nmi"] > LEAST_NMI[name]


def test_vectors_of_other_texts_fall_far_under_every_floor(fitted):
    vectors, topics = fitted("avg-glove").encode(TEST.texts), TEST.topics
    assert score_clustering(np.random.default_rng(0).permutation(vectors), topics, runs=1)["nmi"] < WEAK_NMI / 2


def test_fine_tuning_moves_documents_toward_their_tags(fitted):
    def margin(method):
        cosines = method.encode(TEST.texts) @ method.encode([tags[0] for tags in TEST.tags]).T
        return cosines.diagonal().mean() - cosines.mean()

    assert margin(fitted("st-finetuned")) > margin(fitted("minilm"))


@pytest.mark.parametrize("name", ["fasttext", "tfidf-ovr", "napkinxc", "setfit", "softm-mult-lbl", "sigm-mult-lbl"])
def test_each_tagger_suggests_tags_as_they_are_spelt(name, fitted):
    found = fitted(name).generate_keywords(["stew simmer broth", "template pointer"])
    assert [tags[0][0] for tags in found] == ["slow cooker", "C++"]


def test_the_few_shot_slice_keeps_a_few_documents_for_the_commonest_tags(monkeypatch):
    monkeypatch.setattr(corpora, "FEW_SHOT_TAGS", 3)
    sliced = corpora.few_shot(CORPUS)
    tags = [tag for own in sliced.train.tags for tag in own]
    assert len(sliced.train) <= 24 and len(set(tags)) == 3 and min(map(tags.count, tags)) >= 8
    assert {tag for own in sliced.test.tags for tag in own} == set(tags)


def test_only_the_upper_bound_is_given_the_topics(tmp_path, monkeypatch):
    seen = {}

    class Spy(Method):
        def fit(self, documents):
            seen[self.setup.folder.name] = documents.topics or documents.other.column_names

    spies = {name: entry._replace(make=Spy) for name, entry in registry.methods().items()}
    monkeypatch.setattr(trials, "methods", lambda _: spies)
    monkeypatch.setattr(trials, "distributions", list)
    for name in spies:
        trials.measure(trials.Trial("tiny", name), CORPUS, Setup(tmp_path / name))
    assert [name for name, more in seen.items() if more] == ["fc-mult-cls"] and len(seen) > 20


@pytest.mark.slow
def test_a_run_resumes_outlives_a_failure_and_draws(corpus, tmp_path, capsys):
    command = ["benchmark", str(corpus), "--out", str(tmp_path), "--backbone", str(tmp_path / "absent")]
    assert main([*command, "--methods", "minilm,tfidf", "--seeds", "2"]) == 0
    page = capsys.readouterr().out
    assert "- minilm on corpus" in page and "| tfidf | **" in page and "±" in page.split("## Topics")[1]
    assert (
        str(tmp_path) not in page + (tmp_path / "results.json").read_text() and "absent" in page.split("## Failed")[1]
    )
    assert {path.name for path in tmp_path.glob("trials/*/*/*")} == {"result.json"}
    first = [row for row in json.loads((tmp_path / "results.json").read_bytes()) if row["method"] == "tfidf"]
    assert [row["seed"] for row in first] == [0, 1] and first[0]["peak_gb"] > 0 and "torch" in first[0]["versions"]

    options = {"methods": ["tfidf", "d2v-dbow"], "backbone": str(tmp_path / "absent")}
    again = benchmark([corpus], tmp_path, studies=["pictures"], **options)
    assert [row for row in again if row["method"] == "tfidf"] == first
    assert {path.stem.split("-")[-1] for path in tmp_path.glob("plots/*.png")} == {"clusters", "graph", "speed"}
    with pytest.raises(UserError, match="holds results for another corpus"):
        benchmark([corpus], tmp_path, columns=Columns(text=("id",)), **options)
    benchmark([corpus], tmp_path, **options)
    assert "plots/corpus" in (tmp_path / "results.md").read_text()
    (tmp_path / "results.md").write_text("My notes")
    with pytest.raises(UserError, match="was edited"):
        benchmark([corpus], tmp_path, **options)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--methods nothing", "Unknown method"), ("--studies x", "Unknown study"), ("--word-vectors a=b", "not a file")],
)
def test_a_mistake_is_refused_before_any_work(flags, cause, corpus, tmp_path, capsys):
    assert main(["benchmark", str(corpus), "--out", str(tmp_path / "out"), *flags.split()]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_one_file_without_topics_is_split_and_scored_by_tags(tmp_path):
    path = write_jsonl(tmp_path / "rows.jsonl", [{"text": row.text, "keywords": row.keywords} for row in TRAIN])
    corpus = corpora.load_splits(path, Columns())
    result = trials.measure(trials.Trial("rows", "tfidf-ovr"), corpus, Setup(tmp_path))
    assert (len(corpus.train), len(corpus.test)) == (192, 48)
    assert result["tags"]["precision_at_1"] > 0.9 and "test" not in result


def test_the_noise_study_keeps_the_telling_words_and_never_reads_test_topics():
    cleaned = corpora.influential_words(CORPUS, 9)
    assert not {word for text in cleaned.test.texts for word in text.split()} & {"how", "the", "my", "why"}
    blind = corpora.influential_words(replace(CORPUS, test=replace(TEST, topics=None)), 9)
    assert blind.test.texts == cleaned.test.texts


def test_cross_cutting_tags_are_added_to_the_training_rows_alone():
    changed = corpora.with_cross_cutting_tags(CORPUS)
    assert changed.test == TEST and [tags[:-3] for tags in changed.train.tags] == TRAIN.tags
    assert len({topic for topic, tags in zip(TRAIN.topics, changed.train.tags, strict=True) if "urgent" in tags}) == 3


def test_balancing_keeps_as_many_of_each_topic_as_the_smallest_has():
    uneven = TRAIN.select(row for row, topic in enumerate(TRAIN.topics) if topic != "code" or row < 30)
    topics = corpora.balanced(replace(CORPUS, train=uneven)).train.topics
    assert list(map(topics.count, ["code", "cooking", "garden"])) == [10, 10, 10]


def test_clusters_take_the_numbers_of_their_topics():
    topics = np.repeat([2, 0, 1], 5)
    assert list(matched_clusters(np.eye(3)[topics], topics)) == list(topics)


def test_the_page_says_which_claims_held_and_keeps_names_as_text():
    scores = {"paper": 0.5, "fast": 0.7, "softm-mult-lbl": 0.6, "sigm-mult-lbl": 0.4}
    trial = {"corpus": "a|<b>", "seed": 0, "variant": "plain", "about": "", "versions": {}, "threads": 1}
    results = [trial | {"method": name, "test": {"nmi": nmi}} for name, nmi in scores.items()]
    inputs = {"corpus": {"a|<b>": {"train": 4, "test": 1}}, "backbone": {"name": "x"}, "word vectors": {}}
    page = render_page(results, inputs, [])
    assert "(`paper`) | **no**: 0.500, 0.600 |" in page and "(`fast`) | held: 0.700, 0.600 |" in page
    assert "a|<b>" not in page


def test_no_cell_is_empty_and_times_compare_only_on_one_processor():
    def trial(corpus, method, seconds, processor="one"):
        known = {"seed": 0, "variant": "plain", "about": "", "versions": {}, "threads": 1, "test": {"nmi": 0.5}}
        return known | {"corpus": corpus, "method": method, "processor": processor, "fit": {"cpu_seconds": seconds}}

    results = [trial(c, m, s) for c in "ab" for m, s in (("fast", 14), ("fasttext", 2))]
    results += [trial("a", "lda", 1), trial("a", "paper", 50, "another")]
    sizes = dict.fromkeys("ab", {"train": 4, "test": 1})
    inputs = {"corpus": sizes, "backbone": {"name": "x"}, "word vectors": {}}
    page = render_page(results, inputs, [])
    times = page.partition("## Time to train")[2].partition("##")[0]
    assert "| fast | 7.0 | 7.0 |" in times and "| Method | a |\n|---|---|\n| lda | 0.5 |" in times
    assert "paper" not in times and "| paper | **0.500** |" in page and "|  |" not in page

    page = render_page([trial("a", "best", 90), *results[:4]], inputs, [])
    assert "| best | 45 |\n| fast | 7.0 |\n| fasttext | 1.0 |\n\n| Method | b |\n|---|---|\n| fast | 7.0 |" in page


def test_the_time_axis_has_plain_numbers(tmp_path, monkeypatch):
    labels, known = set(), {"corpus": "a", "variant": "plain", "threads": 1, "test": {"nmi": 0.5}}
    results = [known | {"method": name, "fit": {"cpu_seconds": s}} for name, s in (("fasttext", 1), ("best", 200))]

    def read_labels(figure, path, **_):
        labels.update(label.get_text() for label in figure.axes[0].get_xticklabels(which="both"))
        path.touch()

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", read_labels)
    draw_trade_off(Scores(results), tmp_path)
    assert {"1", "10", "100"} <= labels and not any("$" in label for label in labels)


def test_each_corpus_gets_a_backbone_that_reads_it():
    german = Corpus.of(["Die Anmeldung schlägt seit dem letzten Update bei allen Mitarbeitern fehl."] * 5)
    assert "multilingual" in corpora.Splits("de", german, german).backbone()
    english = Corpus.of(["Signing in has failed for all of our staff since the last update."] * 5)
    assert "multilingual" not in corpora.Splits("en", english, english).backbone()
