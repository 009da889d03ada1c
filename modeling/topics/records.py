"""What a clustering says about its groups, as Python sees it and as clusters.json stores it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class _Group:
    id: int
    name: str
    size: int
    tags: list[str]
    words: list[str]
    examples: list[dict[str, str]]
    centre: list[float] = field(repr=False)
    coverage: float | None = None
    shares: list[float] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class Subcluster(_Group):
    """A part of a group.

    Args:
        id: Its number, which no other sub-group of the clustering has.
        name, size, tags, words, examples, centre, coverage, shares: As for a `Cluster`.
    """


@dataclass(frozen=True)
class Cluster(_Group):
    """A group. One that was merged or has gone keeps its number, with a size of 0.

    Args:
        id: Its number, which is also its place in the list of groups.
        name: Up to four tags or phrases, or what the user called it.
        size: How many documents it has.
        tags: The tags that set it apart, best first.
        words: The words and phrases that set it apart, best first.
        examples: The `id` and `text` of its most typical documents.
        centre: The unit mean of its vectors.
        subclusters: Its sub-groups.
        coverage: The share of its documents that have a term of the name. None for a name in the user's own words.
        shares: Its share of the documents of each of the clustering's `periods`.
        merged_into: The group that took it in, if one did.
        seed: The name and the words that the user seeded it with, as edits.yaml gives them.
        summary: The few sentences that cover it best, each with its document's `id` and its `text`. It needs `facets`.
    """

    subclusters: list[Subcluster] = field(default_factory=list, repr=False)
    merged_into: int | None = None
    seed: dict[str, list[str]] = field(default_factory=dict)
    summary: list[dict[str, str]] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class RisingTopic:
    """Documents on one subject, of which more are recent than chance explains.

    Args:
        name: The group's name, or the tags and phrases that its recent documents share.
        ids: Its recent documents, the newest first.
        kind: `group`, `subgroup`, or `pocket` for documents that are alike or share a word, whatever their groups.
        cluster: The group that holds the most of its recent documents.
        since: The day on which its rise began, as an ISO date. With `recent_days`, the first of those days.
        recent: How many of its documents are from that day on.
        earlier: How many are older.
        expected: How many would be recent at its earlier share of the corpus.
        evidence: The log-likelihood ratio against a steady share.
        one_author: How many of the recent ones a single author filed, if the rest show no rise. Otherwise 0.
        rows: The input rows of all its documents, recent or not.
    """

    name: str
    ids: list[str] = field(repr=False)
    kind: str
    cluster: int
    since: str
    recent: int
    earlier: int
    expected: float
    evidence: float
    one_author: int
    rows: list[int] = field(repr=False)


@dataclass(frozen=True)
class ClusterChange:
    """A difference from the clustering that was followed.

    Args:
        kind: `new`, `gone`, `split` or `merged`.
        cluster: The group that is new or gone, that was split off, or that was merged away.
        other: The group that it was split from, or merged into.
        subcluster: The new sub-group, where the group itself is not new.
        text: The same as a sentence.
    """

    kind: str
    cluster: int
    other: int | None
    subcluster: int | None
    text: str


@dataclass(frozen=True)
class ClusterAssignment:
    """Where one text belongs.

    Args:
        cluster, name: Its group. -1 and "" for a text that is empty, or that the model cannot read.
        similarity: Its cosine to the group's centre.
        subcluster, subname: Its sub-group.
        second_cluster, second_name: The next best group. -1 and "" if there is none.
        outlier: Whether it fits no group well.
    """

    cluster: int = -1
    name: str = ""
    similarity: float = 0.0
    subcluster: int = -1
    subname: str = ""
    second_cluster: int = -1
    second_name: str = ""
    outlier: bool = True
