"""Keywords for a corpus that has no tags."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from datasets import Dataset


def extract_keywords(documents: "Dataset", *, per_document: int = 3) -> "Dataset":
    """Fill `keywords` with each text's most distinctive shared words."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(stop_words="english", min_df=3)
    scores = vectorizer.fit_transform(documents["text"][:])
    words = vectorizer.get_feature_names_out()
    keywords = [words[row.indices[(-row.data).argsort()[:per_document]]].tolist() for row in scores]
    return documents.remove_columns("keywords").add_column("keywords", keywords)
