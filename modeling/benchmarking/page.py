"""The results page, in Markdown."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, stdev
from typing import Any
from urllib.parse import quote

from ..hub.card import plain
from .corpora import FEW_SHOT, FEW_SHOT_EXAMPLES, FEW_SHOT_TAGS, LDA_STEPS, NOISE_LEVELS, SAMPLE_TEST, SAMPLE_TRAIN
from .plots import TRADE_OFF
from .retrieval import DUPLICATES, RETRIEVERS
from .routing import FIELDS, JUDGED, LEARNT
from .scores import Result, Scores, Verdict, claims
from .trials import ALL_ROWS

METHOD = f"""Each method learns from a corpus's training texts and tags, with the same settings on every corpus. `best`
and `fast` also read its untagged texts, and only `fc-mult-cls` reads its topics. Clustering follows the paper: k-means
with as many clusters as there are topics (10 random starts, 50 iterations), averaged over ten runs. Scores are on the
test split. A column's best is in bold. ± is the standard deviation over training seeds, where there are several. Where
methods ran on different corpora, a table is split. `results.json` also holds purity, pair F1, the tags' recall, and the
scores on up to {ALL_ROWS:,} documents of both splits."""
SAMPLE = f"Test NMI on a sample of up to {SAMPLE_TRAIN:,} training and {SAMPLE_TEST:,} test documents."
UPPER_BOUND = "fc-mult-cls"


def render_page(results: list[Result], inputs: dict[str, Any], plots: Sequence[str]) -> str:
    scores = Scores(results)
    pictures = {name: f"![{plain(name.removesuffix('.png'))}](plots/{quote(name)})" for name in plots}
    sections = {
        "Quality against speed": pictures.pop(TRADE_OFF, ""),
        "Topics: test NMI": _overview(scores, "test.nmi"),
        "Tags: precision of the first suggestion": _overview(scores, "tags.precision_at_1"),
        "Duplicates: finding the original": _duplicates(scores),
        "Fields: the next tickets": _fields(scores),
        "Time to train": _times(scores, "fit"),
        "Time to encode": _times(scores, "encode"),
        "Peak memory, GB": _by_corpus(scores, lambda corpus, method: _digits(scores.mean(corpus, method, "peak_gb"))),
        "Tags from a few examples": _few_shot(scores),
        "The paper's claims": _claims(scores),
        "Tags that cut across topics": _cross_cutting(scores),
        "Noise": _noise(scores),
        "LDA": _lda(scores),
        "Pictures": "\n\n".join(pictures.values()),
        "Failed": "\n".join(_failure(result) for result in results if "error" in result),
        "Corpora": _corpora(scores, inputs),
        "Methods and versions": _about(scores, inputs),
    }
    return "\n\n".join([f"# Benchmark\n\n{METHOD}", *(f"## {k}\n\n{v}" for k, v in sections.items() if v)]) + "\n"


def _by_corpus(scores: Scores, cell: Callable[[str, str], str], note: str = "") -> str:
    rows = ([method, *(cell(corpus, method) for corpus in scores.corpora)] for method in scores.methods())
    return _table(["Method", *map(plain, scores.corpora)], rows, note)


def _overview(scores: Scores, figure: str) -> str:
    def cell(corpus: str, method: str) -> str:
        means = {name: scores.mean(corpus, name, figure) for name in scores.methods() if name != UPPER_BOUND}
        text = _spread(scores.each_seed(corpus, method, figure))
        return f"**{text}**" if means.get(method) == max(filter(None, means.values()), default=-1) else text

    return _by_corpus(scores, cell)


def _times(scores: Scores, work: str) -> str:
    if not scores.methods():
        return ""
    note = f"CPU time, as a multiple of `{scores.pacesetter}`'s on the same corpus, processor and threads."
    return _by_corpus(scores, lambda corpus, method: _digits(scores.time_ratio(corpus, method, work)), note)


def _digits(value: float | None) -> str:
    return "" if value is None else f"{value:,.{0 if value >= 10 else 1 if value >= 0.1 else 2}f}"


def _few_shot(scores: Scores) -> str:
    rows = (
        [method, *(_spread(scores.each_seed(c, method, "tags.precision_at_1", FEW_SHOT)) for c in scores.corpora)]
        for method in scores.methods(variant=FEW_SHOT)
    )
    note = f"Precision of the first suggestion among the {FEW_SHOT_TAGS} commonest tags, "
    return _table(["Method", *map(plain, scores.corpora)], rows, f"{note}with {FEW_SHOT_EXAMPLES} documents for each.")


def _duplicates(scores: Scores) -> str:
    figures = {"First": "dated.recall_at_1", "In the top 10": "dated.recall_at_10", "MRR": "dated.mrr"}
    figures |= {"No dates: first": "undated.recall_at_1", "No dates: in the top 10": "undated.recall_at_10"}
    rows = (
        [
            f"{plain(corpus)}, {method}",
            "".join(map("{:,}".format, scores.each_seed(corpus, method, "undated.duplicates", DUPLICATES))),
            *(_spread(scores.each_seed(corpus, method, f, DUPLICATES)) for f in figures.values()),
        ]
        for corpus in scores.corpora
        for method in RETRIEVERS
    )
    note = (
        "Each recorded duplicate (of the test split, if there is one) searches the older documents, or with no dates "
        "all the others. A hit is any member of its group. No method sees a link, and only the index's ranking reads "
        "dates and authors. `fast` and `best` stand for their search vectors alone."
    )
    return _table(["Corpus and method", "Duplicates", *figures], rows, note)


def _fields(scores: Scores) -> str:
    found = {(r["corpus"], r["method"]): r[FIELDS] for r in scores.results if r["variant"] == FIELDS}
    methods = scores.methods(variant=FIELDS)
    rows = []
    for corpus, name in dict.fromkeys((corpus, name) for (corpus, _), own in found.items() for name in own):
        shares = (found.get((corpus, method), {}).get(name) for method in methods)
        rows.append([f"{plain(corpus)}, {plain(name)}", *("" if own is None else f"{own:.3f}" for own in shares)])
    note = (
        f"The share of the test split's first {JUDGED:,} tickets that get their value, after learning from the last "
        f"{LEARNT:,} tagged ones of the train split. Only `fast` reads dates and authors."
    )
    return _table(["Corpus and field", *methods], rows, note)


def _claims(scores: Scores) -> str:
    def cell(verdict: Verdict | None) -> str:
        return f"{'held' if verdict.held else '**no**'}: {verdict.ours:.3f}, {verdict.theirs:.3f}" if verdict else ""

    rows = ([f"{claim} (`{name}`)", *(cell(test(scores, c)) for c in scores.corpora)] for claim, name, test in claims())
    note = "Each cell gives the method's test NMI, then the one that it is held against. The paper's model is `paper`."
    return _table(["Claim", *map(plain, scores.corpora)], rows, note)


def _cross_cutting(scores: Scores) -> str:
    rows = []
    for corpus in scores.corpora:
        for method in scores.methods(corpus, "cross-cutting"):
            before, after = (scores.each_seed(corpus, method, variant=v)[:1] for v in ("plain", "cross-cutting"))
            if before and after:
                rows.append(
                    [f"{plain(corpus)}, {method}", _spread(before), _spread(after), f"{after[0] - before[0]:+.3f}"]
                )
    note = (
        "Test NMI at seed 0 after each training document gets three more tags: one of `beginner`, `advanced` and "
        "`urgent` at random, one for its first word, and one for its length."
    )
    return _table(["Corpus and method", "Own tags", "With three more", "Change"], rows, note)


def _noise(scores: Scores) -> str:
    rows = (
        [
            f"{plain(corpus)}, {method}",
            *(_spread(scores.each_seed(corpus, method, variant=f"chi2-{n}")) for n in NOISE_LEVELS),
        ]
        for corpus in scores.corpora
        for method in scores.methods(corpus)
    )
    note = f"{SAMPLE} Texts keep only each topic's most telling words by χ², **which reads the training topics**."
    return _table(["Words for each topic", *map(str, NOISE_LEVELS)], rows, f"{note} More words are more noise.")


def _lda(scores: Scores) -> str:
    rows = (
        [label, *(_spread(scores.each_seed(corpus, method, variant=variant)) for corpus in scores.corpora)]
        for label, (method, variant) in LDA_STEPS.items()
    )
    return _table(["LDA", *map(plain, scores.corpora)], rows, f"{SAMPLE} Balancing **reads the training topics**.")


def _corpora(scores: Scores, inputs: dict[str, Any]) -> str:
    backbones = {result["corpus"]: result.get("backbone", inputs["backbone"]["name"]) for result in scores.results}
    rows = (
        [plain(corpus), *(f"{inputs['corpus'][corpus][split]:,}" for split in ("train", "test")), plain(backbone)]
        for corpus, backbone in backbones.items()
        if inputs["corpus"][corpus]["train"]
    )
    return _table(["Corpus", "Tagged training documents", "Test documents", "Backbone"], rows)


def _failure(result: Result) -> str:
    return f"- {result['method']} on {plain(result['corpus'])} ({result['variant']}): {plain(result['error'])}"


def _about(scores: Scores, inputs: dict[str, Any]) -> str:
    about = {result["method"]: result["about"] for result in scores.results}
    versions = sorted(
        {
            f"{name} {version.partition('+')[0]}"
            for result in scores.results
            for name, version in result["versions"].items()
        }
    )
    facts = [
        *sorted({f"Processor: {plain(result['processor'])}" for result in scores.results if "processor" in result}),
        *(f"Word vectors `{name}`: {plain(table['file'])}" for name, table in inputs["word vectors"].items()),
        f"Threads: {', '.join(sorted({str(result['threads']) for result in scores.results}))}",
        f"Versions: {', '.join(versions)}",
    ]
    table = _table(
        ["Method", "Is"],
        ([method, about[method]] for method in dict.fromkeys([*scores.methods(), *scores.methods(variant=DUPLICATES)])),
    )
    return table and f"{table}\n\n" + "\n".join(f"- {fact}" for fact in facts)


def _spread(values: list[float]) -> str:
    return f"{fmean(values):.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "") if values else ""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], note: str = "") -> str:
    """No cell is empty: the first row's columns make a table of the rows that fill them, and so on with the rest."""
    left = [(name, {column: cell for column, cell in enumerate(cells, 1) if cell}) for name, *cells in rows]
    tables = []
    while columns := next((list(cells) for _, cells in left if cells), None):
        whole = [[name, *map(cells.pop, columns)] for name, cells in left if cells.keys() >= set(columns)]
        head, *body = (f"| {' | '.join(row)} |" for row in ([header[column] for column in (0, *columns)], *whole))
        tables.append("\n".join([head, "|---" * (len(columns) + 1) + "|", *body]))
    return "\n\n".join([note, *tables]).lstrip() if tables else ""
