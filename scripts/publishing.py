"""What both training commands do around the training itself."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager

from .terminal import printable


@contextmanager
def published(args: argparse.Namespace) -> Iterator[None]:
    """Check --push-to-hub before the block trains; after it, name the folder and push, from one process only."""
    from ..hub.upload import check_can_push, push_model

    if args.push_to_hub:
        check_can_push(args.push_to_hub)
    yield
    if os.environ.get("RANK", "0") == "0":
        print(f"Saved the model to {printable(str(args.out))}")
        if args.push_to_hub:
            print(f"Pushed it to {push_model(args.out, args.push_to_hub, private=args.private)}")
