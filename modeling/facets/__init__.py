"""The multi-facet model: its data, training, evaluation and page."""
