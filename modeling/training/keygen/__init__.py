"""What KeyGen2Vec adds to the training loop."""

from .trainer import train

__all__ = ["train"]
