"""`keygen2vec benchmark`: every method on every corpus, the paper's side studies, and the results page."""
