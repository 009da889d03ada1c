"""Named groups of documents, and the page that shows them."""
