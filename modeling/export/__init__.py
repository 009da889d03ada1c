"""A model and its vectors in the formats of other libraries."""
