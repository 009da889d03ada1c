"""A small page of texts with their words shaded by importance, and their facets."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ..errors import UserError
from ..models.modeling_multifacet import MultiFacetModel
from ..models.text_model import as_texts
from ..utils.outputs import claim_output, staged_file
from ..utils.pages import render


def save_facet_page(
    model: MultiFacetModel, texts: str | Sequence[str], path: str | Path, *, aligned: bool = False, top_k: int = 3
) -> None:
    """Write a page that shows how a multi-facet model reads some texts.

    Args:
        model: a multi-facet model.
        texts: one or more.
        path: an .html file.
        aligned: set each facet of the first of two texts beside the closest of the second.
        top_k: the words to show for each facet.
    """
    path, texts = Path(path), as_texts(texts)
    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The page is HTML, so its name must end in .html, and {path.name} does not.")
    if aligned and len(texts) != 2:
        raise UserError(f"Facets are aligned between two texts, not {len(texts)}.")
    with claim_output(path, "facet page"), staged_file(path) as staged:
        readings = [{"pieces": list(_shaded(model, text)), "facets": _facets(model, text, top_k)} for text in texts]
        pair = {"matches": model.match_facets(*texts), **model.compare(*texts)} if aligned else None
        staged.write_text(render("facets/page.html", readings=readings, pair=pair), encoding="utf-8")


def _shaded(model: MultiFacetModel, text: str) -> Iterator[tuple[str, float | None]]:
    """All that is read of the text, in pieces: each word with its importance, and what lies between them."""
    rest = normalize("NFC", model.visible(text))
    for word, importance in model.word_importance(text):
        before, _, rest = rest.partition(word)
        yield from ((before, None), (word, importance))
    yield rest, None


def _facets(model: MultiFacetModel, text: str, top_k: int) -> list[dict[str, Any]]:
    found = zip(model.facet_weights(text)[0].tolist(), model.nearest_words(text, top_k), strict=True)
    return [{"weight": weight, "words": [word for word, _ in near]} for weight, near in sorted(found, reverse=True)]
