"""A trained model with some of its tags renamed, merged or dropped, to go on from."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy

import torch
from torch.nn import functional as F

from ..data.fields import in_families, is_family
from ..data.tag_changes import TagChanges
from ..errors import UserError, option
from ..models.field_router import FieldModel
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_heads import TagSoftmax
from ..models.tag_suggester import Evidence, TagSuggester
from ..models.tag_terms import TitledWordModel
from .ridge import with_titled_labels
from .word_model import with_labels

Sources = dict[str, list[int]]  # for each name, the old ones' numbers, the most used first


@torch.no_grad()
def with_changed_tags(model: KeyGen2VecModel, changes: TagChanges, fields: Sequence[str]) -> KeyGen2VecModel:
    """`changes` are `read_tag_changes`'. Tags that have become values of `fields` are dropped too."""
    config = model.config
    config.added_tags = {name: about for name, about in config.added_tags.items() if name.casefold() not in changes}
    if model.router:
        changed = {name: _changed_field(own, changes) if is_family(name) else own for name, own in model.router.items()}
        model.set_fields(changed, model.router.sketch)
    uses = model.suggester.usage.uses[0] if isinstance(model.suggester, TagSuggester) else torch.ones(len(config.tags))
    sources = {tag: own for tag, own in _sources(config.tags, changes, uses).items() if not in_families(tag, fields)}
    if list(sources) == config.tags:
        return model
    if not sources:
        raise UserError(f"None of the earlier model's tags would be left. Train without {option('start_from')}.")

    copy = KeyGen2VecModel(config.from_dict(config.to_dict() | {"tags": list(sources), "suggester": None}))
    copy.set_tokenizer(model.tokenizer)
    weights = {name: tensor for name, tensor in model.state_dict().items() if not name.startswith("suggester.")}
    copy.load_state_dict(weights | _changed_head(model, copy, sources, uses.cpu()))
    if isinstance(model.suggester, TagSuggester):
        copy.set_suggester(_changed_suggester(deepcopy(model.suggester).cpu(), sources))
    copy.name_or_path = model.name_or_path
    return copy.to(model.device).eval()


def _sources(names: list[str], changes: TagChanges, uses: torch.Tensor) -> Sources:
    sources, spellings = defaultdict(list), dict[str, str]()
    for number, name in enumerate(names):
        if new := changes.get(name.casefold(), name):
            sources[spellings.setdefault(new.casefold(), new)].append(number)
    return {name: sorted(own, key=lambda number: -float(uses[number])) for name, own in sources.items()}


def _summed(counts: torch.Tensor, sources: Sources) -> torch.Tensor:
    """Along the last axis."""
    return torch.stack([counts[..., own].sum(-1) for own in sources.values()], -1).to(counts.dtype)


def _changed_head(
    model: KeyGen2VecModel, copy: KeyGen2VecModel, sources: Sources, uses: torch.Tensor
) -> dict[str, torch.Tensor]:
    old = {name: tensor.cpu() for name, tensor in model.head.named_parameters("head")}
    weight, bias = "head.output.linear.weight", "head.output.linear.bias"
    if isinstance(model.head, TagSoftmax):
        rows = [F.normalize(uses[own] + 0.1, p=1, dim=0) @ old[weight][own] for own in sources.values()]
        return {weight: torch.stack(rows), bias: torch.stack([old[bias][own].logsumexp(0) for own in sources.values()])}
    # A decoder's new word takes the weights of the word in whose place it stands.
    known, stands_for = {word: number for number, word in enumerate(model.head.output_names)}, dict[int, int]()
    for spelling, own in zip(copy.head.outputs_of_tags, sources.values(), strict=True):
        before = model.head.outputs_of_tags[own[0]]
        stands_for |= {word: before[min(place, len(before) - 2)] for place, word in enumerate(spelling)}
    words = [known.get(word, stands_for.get(number)) for number, word in enumerate(copy.head.output_names)]
    return {name: old[name][torch.tensor(words)] for name in (weight, bias, "head.embeddings.weight")}


def _changed_suggester(suggester: TagSuggester, sources: Sources) -> TagSuggester:
    """A merged tag has the record, and the partners, of the most used of its sources."""
    main, usage, evidence = [own[0] for own in sources.values()], suggester.usage, suggester.evidence
    numbers = torch.full((len(suggester.tags),), -1, dtype=torch.int32)
    numbers[main] = torch.arange(len(main), dtype=torch.int32)
    suggester.tags, suggester.doubts = list(sources), suggester.doubts[main]
    if isinstance(suggester.words, TitledWordModel):
        suggester.words = with_titled_labels(suggester.words, list(sources.values()))
    else:
        suggester.words = with_labels(suggester.words, list(sources.values()))
    usage.uses, usage.companions = _summed(usage.uses, sources), _summed(usage.companions, sources)
    usage.quiet = torch.stack([usage.quiet[own].min() for own in sources.values()])
    partners, usage.named = numbers[usage.partners[main]], usage.named[:, main]
    usage.partners, usage.together = partners.clamp(min=0), usage.together[main] * (partners >= 0)
    evidence.tags, evidence.support = numbers[evidence.tags], evidence.support[main]
    kept = evidence.tags >= 0
    for name in Evidence.SUGGESTIONS:
        setattr(evidence, name, getattr(evidence, name)[kept])
    return suggester


def _changed_field(field: FieldModel, changes: TagChanges) -> FieldModel:
    sources, field = _sources(field.values, changes, field.uses[0]), field.cpu()
    if not sources:
        raise UserError(f"None of a field's values would be left. Train without {option('start_from')}.")
    field.values, field.words = list(sources), with_titled_labels(field.words, list(sources.values()))
    field.uses, field.filed = _summed(field.uses, sources), _summed(field.filed, sources)
    field.meaning = _summed(field.meaning, sources)
    field.quiet = torch.stack([field.quiet[own].min() for own in sources.values()])
    return field
