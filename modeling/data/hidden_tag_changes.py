"""How a model remembers its tag changes without showing the old names, which may be what the user wanted gone.

The names are hashed with a salt, and lie in a file of the model's folder that is never pushed or exported. So a copy of
the folder shows no name, and a pushed or exported model cannot even confirm a guessed one.
"""

import json
import logging
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError
from .tag_changes import TagChanges, change_tags

if TYPE_CHECKING:
    from ..models.modeling_keygen2vec import KeyGen2VecModel

logger = logging.getLogger(__name__)

PRIVATE_FILE = "private-tag-changes.json"


@dataclass(frozen=True)
class HiddenTagChanges:
    """`targets` has each changed tag's new name, or None to drop it, by the hash of its old name."""

    targets: dict[str, str | None] = field(default_factory=dict)
    salt: str = field(default_factory=lambda: secrets.token_hex(16))

    @classmethod
    def of(cls, model: "KeyGen2VecModel") -> "HiddenTagChanges | None":
        """What `model` was trained with. None if it had changes, and came without their file."""
        if not model.config.changed_tags:
            return cls().followed_by(model.config.tag_changes)
        if not model.name_or_path or not (path := Path(model.name_or_path, PRIVATE_FILE)).is_file():
            return None
        try:
            return cls(**json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise UserError(f"{path} is damaged. Copy it again.") from error

    def followed_by(self, changes: TagChanges) -> "HiddenTagChanges":
        """These and the result of `read_tag_changes` together. Where both change a tag, that counts."""
        earlier = {key: name and changes.get(name.casefold(), name) for key, name in self.targets.items()}
        later = {
            self._key(tag): self.targets.get(self._key(name), name) if name and name.casefold() not in changes else name
            for tag, name in changes.items()
        }
        return HiddenTagChanges(earlier | later, self.salt)

    def apply(self, keywords: Sequence[list[str]]) -> list[list[str]]:
        """Each document's tags after the changes."""
        if not self.targets:
            return list(keywords)
        keys = {tag.casefold(): self._key(tag) for tag in set().union(*keywords)}
        return change_tags(keywords, {tag: self.targets[key] for tag, key in keys.items() if key in self.targets})

    def files(self) -> dict[str, str]:
        """The text of each file for the model's folder."""
        return {PRIVATE_FILE: json.dumps(asdict(self), indent=2)} if self.targets else {}

    def _key(self, tag: str) -> str:
        return blake2b(f"{self.salt} {tag.casefold()}".encode(errors="replace"), digest_size=16).hexdigest()


def apply_tag_changes(model: "KeyGen2VecModel", keywords: Sequence[list[str]]) -> list[list[str]]:
    """Each document's tags, renamed and dropped as they were when `model` was trained."""
    if (changes := HiddenTagChanges.of(model)) is None:
        logger.warning(
            f"The model was trained with renamed or dropped tags, and came without its {PRIVATE_FILE}. "
            "So the documents' old tags count as unknown ones. Use the folder that `train` wrote."
        )
    return changes.apply(keywords) if changes else list(keywords)
