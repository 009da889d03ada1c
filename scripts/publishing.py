"""What both training commands do around the training itself."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from .terminal import printable


@contextmanager
def published(args: argparse.Namespace) -> Iterator[None]:
    """Check --push-to-hub and claim --out while the block trains. Then one process names the folder and pushes."""
    from ..hub.upload import check_can_push, push_model
    from ..training.run import claim_run
    from ..utils.processes import is_main

    if args.push_to_hub:
        check_can_push(args.push_to_hub)
    with claim_run(args.out, args.resume):
        yield
    if is_main():
        print(f"Saved the model to {printable(str(args.out))}")
        if args.push_to_hub:
            print(f"Pushed it to {push_model(args.out, args.push_to_hub, private=not args.public)}")
