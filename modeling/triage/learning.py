"""Training for a triage folder: its first model, and each later one that may take its place."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from shutil import rmtree
from typing import Any

from ..data.columns import Columns
from ..data.corpus import Corpus
from ..data.fields import field_names, propose_fields
from ..errors import option
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..search.building import build_index
from ..search.refitting import claim_index
from ..tagging.report import report_tags, save_tag_report, with_mistakes
from ..topics.pipeline import cluster_documents
from ..training.trainer import train
from .answer import is_open
from .folder import CANDIDATE, MODEL, TOPICS, TRUST_PAGE, Renewal, TriageFolder
from .lessons import is_labelled, lessons

logger = logging.getLogger(__name__)


def train_first(corpus: Corpus, out: Path, columns: Columns | None, training: Mapping[str, Any]) -> KeyGen2VecModel:
    """`train`, with the fields that the tickets seem to have unless `training` names some, or "" for none."""
    fields = training.get("fields")
    if fields is None and (fields := propose_fields(corpus)):
        logger.info(f"Taking the fields {', '.join(fields)}. To choose others, name them with {option('fields')}.")
    return train(corpus, out, **{**training, "fields": field_names(fields), "columns": columns})


def describe(model: KeyGen2VecModel, corpus: Corpus, out: Path, follow: Path | None = None) -> list[str]:
    """Write the model's topics, and the page of what it can be trusted with. Gives what is new among the topics."""
    clustering = cluster_documents(model, corpus, follow=follow)
    clustering.save(out / TOPICS, title=None)
    if model.config.tags or model.config.fields:
        save_tag_report(with_mistakes(report_tags(model), model, corpus), out / TRUST_PAGE)
    rising = [f"Rising: {each.name}, with {each.recent:,} tickets since {each.since}" for each in clustering.rising]
    return [*(change.text for change in clustering.changes), *rising]


def retrain(folder: TriageFolder) -> Renewal:
    """Train on all that people have labelled, and promote the result unless it is worse."""
    candidate = folder.path / CANDIDATE
    rmtree(candidate, ignore_errors=True)
    with claim_index(folder.index_path, []):  # from here on, what others write to the index outlives its rebuild
        tickets, has_zones = folder.index.documents(), folder.state.fact("has_zones")
        taught = lessons(folder, tickets)
        corpus = Corpus.from_documents(taught)
        model = train(corpus, candidate / MODEL, start_from=folder.model_path, **folder.state.fact("training"))
        # Training keeps the earlier tags or field where the new ones are worse, so any better part is a gain.
        parts, news = model.config.renewal, []
        if promoted := not parts or any(part["kept"] == "new" for part in parts):
            news = describe(model, corpus, candidate, follow=folder.topics_path)
            build_index(model, replace(Corpus.from_documents(tickets), has_zones=has_zones), folder.index_path).close()
    fields = list(model.config.fields)
    done = [ticket.id for ticket in taught if is_labelled(ticket, fields) or not is_open(ticket)]
    folder.end_training(done, promote=promoted)
    return Renewal(promoted, parts, news)
