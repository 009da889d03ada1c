"""GitHub and Gitea, behind one `Tracker`."""

from ...errors import UserError
from .gitea import Gitea
from .github import GitHub
from .tracker import Tracker

TRACKERS: dict[str, type[GitHub | Gitea]] = {"github": GitHub, "gitea": Gitea}


def is_tracker(source: str) -> bool:
    return source.startswith(tuple(f"{kind}:" for kind in TRACKERS))


def open_tracker(source: str) -> Tracker:
    """For "github:OWNER/REPO" or "gitea:URL/OWNER/REPO". The token comes from GITHUB_TOKEN or GITEA_TOKEN."""
    if not is_tracker(source):
        raise UserError("This needs a folder that was made from github:OWNER/REPO or gitea:URL/OWNER/REPO.")
    kind, _, address = source.partition(":")
    return TRACKERS[kind](address.strip().rstrip("/").removesuffix(".git"))
