"""Finding documents: search, and duplicates."""
