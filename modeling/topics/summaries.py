"""A few sentences that cover a group, chosen by a multi-facet model."""

from collections.abc import Iterable, Iterator
from itertools import islice

from ..models.modeling_multifacet import MultiFacetModel
from ..text.sentences import split_sentences

SENTENCES = 3
DOCUMENTS_READ = 300  # of one group
OPENING_CHARACTERS = 1000
FITTING_BYTES = range(20, 250)  # of a sentence that can stand alone in a list. Bytes put Chinese on a par with English


def summarize_group(facets: MultiFacetModel, documents: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    """The `id` and `text` of the chosen sentences. `documents` are ids and texts, in a random order."""
    owners = dict(_openings(islice(documents, DOCUMENTS_READ)))
    fitting = [text for text in owners if len(text.encode(errors="replace")) in FITTING_BYTES]
    chosen = facets.summarize(
        fitting if len(fitting) >= SENTENCES else owners, SENTENCES, use_position=False, varied=True
    )
    return [{"id": owners[text], "text": text} for text in chosen]


def _openings(documents: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """A document's first sentence says what it is about. Later ones are often steps, logs and code."""
    for name, text in documents:
        title = text.strip().partition("\n")[0][:OPENING_CHARACTERS]
        yield from ((sentence, name) for sentence in split_sentences(title)[:1])
