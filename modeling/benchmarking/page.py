"""The results page, in Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, stdev
from typing import Any
from urllib.parse import quote

from ..hub.card import plain
from .claims import Verdict, claims
from .corpora import FEW_SHOT, FEW_SHOT_EXAMPLES, FEW_SHOT_TAGS, LDA_STEPS, NOISE_LEVELS, SAMPLE_TEST, SAMPLE_TRAIN
from .retrieval import DUPLICATES, RETRIEVERS
from .scores import Result, Scores
from .trials import ALL_ROWS

METHOD = f"""Each method learns from a corpus's training texts and tags, with the same settings on every corpus. Only
`fc-mult-cls` reads the training topics. Clustering follows the paper: k-means with as many clusters as there are topics
(10 random starts, 50 iterations), averaged over ten runs. **Test** scores the test split, and **All** a sample of up to
{ALL_ROWS:,} documents of both splits. ± is the standard deviation over training seeds, which count from 0. An empty
cell was not run or does not apply. `results.json` holds every figure."""
SAMPLE = f"Test NMI on a sample of up to {SAMPLE_TRAIN:,} training and {SAMPLE_TEST:,} test documents."
DETAILS = {
    **{
        f"{part.title()} {label}": (f"{part}.{name}", 3)
        for part in ("all", "test")
        for name, label in {"purity": "purity", "nmi": "NMI", "pair_f1": "F1"}.items()
    },
    "P@1": ("tags.precision_at_1", 3),
    "R@5": ("tags.recall_at_5", 3),
    "Fit, s": ("fit.wall_seconds", 0),
    "Fit, CPU s": ("fit.cpu_seconds", 0),
    "Encode, CPU s": ("encode.cpu_seconds", 1),
    "Peak GB": ("peak_gb", 1),
}


def render_page(results: list[Result], inputs: dict[str, Any], plots: Sequence[str]) -> str:
    scores = Scores(results)
    sections = {
        "Topics: test NMI": _overview(scores, "test.nmi"),
        "Tags: precision of the first suggestion": _overview(scores, "tags.precision_at_1"),
        "Tags from a few examples": _few_shot(scores),
        "Duplicates: finding the original": _duplicates(scores),
        "The paper's claims": _claims(scores),
        "Tags that cut across topics": _cross_cutting(scores),
        "Noise": _noise(scores),
        "LDA": _lda(scores),
        **{plain(corpus): _details(scores, corpus, inputs["corpus"][corpus]) for corpus in scores.corpora},
        "Pictures": "\n\n".join(f"![{plain(name.removesuffix('.png'))}](plots/{quote(name)})" for name in plots),
        "Failed": "\n".join(_failure(result) for result in results if "error" in result),
        "Methods and versions": _about(scores, inputs),
    }
    return "\n\n".join([f"# Benchmark\n\n{METHOD}", *(f"## {k}\n\n{v}" for k, v in sections.items() if v)]) + "\n"


def _overview(scores: Scores, figure: str) -> str:
    def cells(corpus: str) -> Iterator[str]:
        means = {method: scores.mean(corpus, method, figure) for method in scores.methods()}
        top = max((mean for method, mean in means.items() if mean and method != "fc-mult-cls"), default=-1)
        for method, mean in means.items():
            cell = _spread(scores.each_seed(corpus, method, figure))
            yield f"**{cell}**" if mean == top else cell

    rows = zip(scores.methods(), *map(cells, scores.corpora), strict=True)
    return _table(["Method", *map(plain, scores.corpora)], rows)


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
            *(_spread(scores.each_seed(corpus, method, f, DUPLICATES)) for f in figures.values()),
        ]
        for corpus in scores.corpora
        for method in RETRIEVERS
    )
    note = (
        "Each recorded duplicate of either split searches the older documents, or with no dates all the others. A hit "
        "is any member of its group. No method sees a link, and only the index's ranking reads dates."
    )
    return _table(["", *figures], rows, note)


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
    return _table(["", "Own tags", "With three more", "Change"], rows, note)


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


def _details(scores: Scores, corpus: str, sizes: dict[str, Any]) -> str:
    def cell(method: str, figure: str, digits: int) -> str:
        mean = scores.mean(corpus, method, figure)
        return "" if mean is None else f"{mean:.{digits}f}"

    rows = (
        [name, *(cell(name, *column) for column in DETAILS.values()), str(len(scores.each_seed(corpus, name, "seed")))]
        for name in scores.methods(corpus)
    )
    return _table(
        ["Method", *DETAILS, "Seeds"], rows, f"{sizes['train']:,} training and {sizes['test']:,} test documents."
    )


def _failure(result: Result) -> str:
    return f"- {result['method']} on {plain(result['corpus'])} ({result['variant']}): {plain(result['error'])}"


def _about(scores: Scores, inputs: dict[str, Any]) -> str:
    about = {result["method"]: result["about"] for result in scores.results}
    versions = sorted(
        {f"{name} {version}" for result in scores.results for name, version in result["versions"].items()}
    )
    facts = [
        f"Backbone: {plain(inputs['backbone']['name'])}",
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
    """Without its empty rows and columns, and nothing at all if no row is left."""
    filled = [row for row in rows if any(row[1:])]
    if not filled:
        return ""
    columns = [column for column in zip(header, *filled, strict=True) if any(column[1:])]
    head, *body = (f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
    return "\n".join([note, "", head, "|---" * len(columns) + "|", *body]).lstrip()
