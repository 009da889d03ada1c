"""Annif, the National Library of Finland's subject indexer. Its pins clash with ours, so its command is run."""

import shutil
import subprocess
from pathlib import Path

from ...data.corpus import Corpus
from ...data.pairs import count_tags
from ...errors import UserError
from ...text.languages import ENGLISH_BACKBONE
from .method import SUGGESTIONS, Method, Suggestions, threads

# Omikuji's Bonsai trees on words and pairs of words.
PROJECT = """[tags]
language=en
backend=omikuji
analyzer={analyzer}
vocab=tags
cluster_balanced=False
cluster_k=100
max_depth=3
ngram=2
min_df=2
"""
URI = "<urn:tag:{}>"


class Annif(Method):
    def fit(self, documents: Corpus) -> None:
        self.tags, folder = list(count_tags(documents.tags)), self.setup.folder
        uris = {tag.casefold(): URI.format(number) for number, tag in enumerate(self.tags)}
        analyzer = "snowball(english)" if self.setup.backbone == ENGLISH_BACKBONE else "simple"
        _write(folder / "projects.cfg", [PROJECT.format(analyzer=analyzer)])
        _write(folder / "tags.tsv", [f"{uri}\t{number}" for number, uri in enumerate(uris.values())])
        rows = zip(documents.texts, documents.tags, strict=True)
        lines = [f"{' '.join(text.split())}\t{' '.join(uris[tag.casefold()] for tag in tags)}" for text, tags in rows]
        _write(folder / "train.tsv", lines)
        self._run("load-vocab", "tags", "tags.tsv", "--language", "en")
        self._run("train", "tags", "train.tsv", "--jobs", str(threads()))

    def generate_keywords(self, texts: list[str]) -> Suggestions:
        (folder := self.setup.folder / "texts").mkdir(exist_ok=True)
        for row, text in enumerate(texts):
            _write(folder / f"{row}.txt", [text])
        self._run("index", "tags", folder.name, "--limit", str(SUGGESTIONS), "--force")
        answers = ((folder / f"{row}.annif").read_text(encoding="utf-8").splitlines() for row in range(len(texts)))
        cells = ([line.split("\t") for line in lines] for lines in answers)
        return [[(self.tags[int(own[1])], float(own[-1])) for own in found] for found in cells]

    def _run(self, *arguments: str) -> None:
        if not (program := shutil.which("annif")):
            raise UserError('There is no `annif` command. Install it apart, as with: pipx install "annif[omikuji]"')
        done = subprocess.run([program, *arguments], cwd=self.setup.folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"annif {arguments[0]} failed: {done.stderr.strip().rpartition(chr(10))[2]}")


def _write(path: Path, lines: list[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
