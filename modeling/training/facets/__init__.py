"""What the multi-facet model adds to the training loop."""

from .trainer import train_facets

__all__ = ["train_facets"]
