"""What both models share: a tokenizer that travels with the weights, a format version, and batching."""

import hashlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy, deepcopy
from functools import wraps
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import numpy as np
import torch
from torch import nn
from transformers import AutoConfig, AutoModel, PreTrainedModel, PreTrainedTokenizerFast
from transformers.dynamic_module_utils import get_relative_import_files
from transformers.utils import ModelOutput

from .text_reader import TextReader, Tokens, WordSpans

try:
    from transformers import PreTrainedConfig
except ImportError as error:
    raise ImportError('This model needs transformers 5. Run: pip install --upgrade "transformers>=5"') from error

T = TypeVar("T")
VectorTask = Literal["topic", "search"]

FORMAT_VERSION = 3
HUB_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "token", "revision", "subfolder")
UPLOAD_ARGUMENTS = ("repo_id", "private", "token", "commit_message", "create_pr")
SIBLINGS_NOTE = "All the files that this one needs, for transformers to find:"
TOKENS_PER_BATCH, BATCHES_PER_WINDOW = 8192, 64
SMALL_BATCH_TOKENS = 512  # under this, one more batch costs more than the padding that it saves
ALIKE_LENGTH = 0.9
BULK_TEXTS, BULK_WIDTH = 256, 128  # less work than this is quick enough in float32
# A tokenizer's file changes with the library's version, so it is known by its vocabulary and how it cuts these.
TOKENIZER_PROBES = ["Don't RE-cut  it", "a_b.c(0x1F),\n3.14!", "École Straße ﬁ", "Привет 中文", "かな ไทย 한국어 🙂"]

# Without these, sentence-transformers silently adds a pooling of its own.
SENTENCE_TRANSFORMERS_FILES = {
    "modules.json": [{"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"}],
    "sentence_bert_config.json": {
        "transformer_task": "feature-extraction",
        "modality_config": {"text": {"method": "get_text_features", "method_output_name": "pooler_output"}},
        "module_output_name": "sentence_embedding",
    },
}


def as_texts(texts: str | Iterable[Any]) -> list[str]:
    """A list of strings from one string or any sequence, such as a pandas Series. Missing values become ""."""
    refuse_table(texts)
    values = [texts] if isinstance(texts, str) else texts
    return [text if type(text) is str and text.isascii() else _as_text(text) for text in values]


def refuse_table(texts: object) -> None:
    """Iterating over a table gives its headers or its rows. It may be of any library, so its attributes tell."""
    is_table = isinstance(texts, Mapping) or hasattr(texts, "columns") or hasattr(texts, "column_names")
    if is_table or getattr(texts, "ndim", 1) > 1:
        raise ValueError('Expected one column of texts, not a table. Pass something like table["text"].')


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # half an emoji stops tokenizers
    return "" if value is None or str(value) in ("nan", "<NA>", "NaT") else str(value)


def pad(sequences: Sequence[Sequence[int]], value: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Right-padded ids and their mask, both (sequences, longest)."""
    lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
    mask = np.arange(lengths.max(initial=1)) < lengths[:, None]
    ids = np.full(mask.shape, value, np.int64)
    ids[mask] = np.fromiter(chain.from_iterable(sequences), np.int64)
    return torch.from_numpy(ids), torch.from_numpy(mask).long()


def batches_by_length(lengths: Sequence[int] | np.ndarray, batch_size: int) -> Iterator[list[int]]:
    """Row numbers, longest first so that little is padded, in batches that also fit a budget of tokens."""
    order = np.argsort(lengths, kind="stable")[::-1]
    descending, start = np.asarray(lengths)[order], 0
    while start < len(order):
        longest = max(1, int(descending[start]))
        size = max(1, min(batch_size, TOKENS_PER_BATCH // longest))
        # The longest texts differ widely, so a full batch of them would be mostly padding.
        alike = int((descending[start : start + size] >= ALIKE_LENGTH * longest).sum())
        size = min(size, max(alike, SMALL_BATCH_TOKENS // longest))
        yield order[start : start + size].tolist()
        start += size


def build_backbone(backbone: dict[str, Any]) -> PreTrainedModel:
    """An untrained Hub encoder from its settings. Its weights are part of ours, so nothing is downloaded."""
    # `from_pretrained(dtype=...)` sets the default type, and the backbone's saved one would overrule it.
    return AutoModel.from_config(AutoConfig.for_model(**backbone), dtype=torch.get_default_dtype())


def hash_weights(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for _, tensor in sorted(model.state_dict().items()):
        digest.update(tensor.detach().float().cpu().contiguous().numpy().data)
    return digest.hexdigest()[:32]


def inference(method: Callable[..., T]) -> Callable[..., T]:
    """Run a model's method without dropout or gradients, whichever mode the model is in."""

    @wraps(method)
    def wrapped(model: torch.nn.Module, *args: Any, **kwargs: Any) -> T:
        was_training = model.training
        try:
            with torch.no_grad():
                return method(model.eval() if was_training else model, *args, **kwargs)
        finally:
            if was_training:
                model.train()

    return wrapped


def is_quick_in_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.version.hip) or torch.cuda.get_device_capability(device) >= (8, 0)
    capabilities = getattr(torch.cpu, "get_capabilities", dict[str, bool])  # older releases of torch lack it
    return device.type == "cpu" and bool(capabilities().get("avx512_bf16"))


def bulk_precision(backbone: PreTrainedModel, texts: int) -> AbstractContextManager:
    """bfloat16, where it pays. It is three to five times as quick, and moves a vector a little."""
    pays = texts >= BULK_TEXTS and backbone.config.hidden_size >= BULK_WIDTH and backbone.dtype == torch.float32
    if pays and is_quick_in_bfloat16(backbone.device):
        return torch.autocast(backbone.device.type, torch.bfloat16)
    return nullcontext()


def _bind_to_package(module: str) -> None:
    """transformers leaves this out for remote code, and then `Dataset.map` cannot send a model to its processes."""
    package, _, name = module.rpartition(".")
    if package in sys.modules:
        setattr(sys.modules[package], name, sys.modules[module])


def _name_all_siblings(folder: Path, entries: Iterable[str]) -> None:
    """From a folder, early releases of transformers 5 fetch only the files that an entry file names itself."""
    for entry in (folder / f"{name}.py" for name in entries):
        if entry.is_file() and SIBLINGS_NOTE not in (code := entry.read_text(encoding="utf-8")):
            siblings = sorted({Path(file).stem for file in get_relative_import_files(entry)})
            imports = "".join(f"from .{sibling} import *\n" for sibling in siblings)
            entry.write_text(f'{code}\n\n"""{SIBLINGS_NOTE}\n{imports}"""\n', encoding="utf-8")


def _warn_of_cut(limit: int, longest: int) -> None:
    if longest >= limit:
        warnings.warn(f"Some texts are long: only their first {limit} tokens are read.", stacklevel=1)


class TextModelConfig(PreTrainedConfig):
    """
    Args:
        format_version: the layout of the saved files.
        max_tokens: longer texts are cut to this many tokens, special ones included.
        backbone: the settings of the Hub encoder that reads the tokens, if there is one.
        boilerplate: hashes of the lines that are dropped from a text before it is read. None keeps all.
    """

    _auto_class = "AutoConfig"

    format_version: int = FORMAT_VERSION
    vocab_size: int = 2
    pad_token_id: int = 0
    max_tokens: int = 256
    backbone: dict[str, Any] | None = None
    boilerplate: dict[str, Any] | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This model has format {self.format_version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade keygen2vec."
            )
        super().__post_init__(**kwargs)

    def for_sharing(self) -> Any:
        """A copy without what must stay on its owner's machine."""
        return deepcopy(self)


class TextModel(PreTrainedModel):
    """A model that takes strings: `from_pretrained` loads its tokenizer too, and `save_pretrained` saves it."""

    encoder: nn.Module
    main_input_name = "input_ids"
    supports_gradient_checkpointing = True  # transformers raises if there is no backbone to do it
    _supports_sdpa = _supports_flash_attn = _supports_flex_attn = True  # the backbone has the last word
    _auto_class: Any = "AutoModel"
    _reader: TextReader | None = None

    def post_init(self) -> None:
        self._no_split_modules = [type(self).__name__]  # the methods read weights across modules
        for entry in (type(self), type(self.config)):
            _bind_to_package(entry.__module__)
        super().post_init()
        # "sdpa" is also what transformers chooses by itself, and a backbone that lacks it has chosen for itself.
        if (backbone := self.backbone_model()) is not None and self.config._attn_implementation != "sdpa":
            backbone.set_attn_implementation(self.config._attn_implementation)

    def backbone_model(self) -> PreTrainedModel | None:
        """The Hub encoder that reads the tokens, if there is one."""
        return next((part for part in self.encoder.children() if isinstance(part, PreTrainedModel)), None)

    def precision_for(self, texts: int) -> AbstractContextManager:
        """In which to run the backbone on so many texts. A model of an earlier format gives what it gave."""
        backbone = self.backbone_model()
        return nullcontext() if backbone is None or self.config.format_version < 3 else bulk_precision(backbone, texts)

    @property
    def reader(self) -> TextReader:
        """Follows changes to `config.max_tokens` and `config.boilerplate`."""
        if (reader := self._reader) is None:
            raise ValueError("This model has no tokenizer. Load it with from_pretrained, or call set_tokenizer.")
        if reader.max_tokens != self.config.max_tokens or reader.saved_boilerplate != self.config.boilerplate:
            reader = self._reader = type(reader)(reader.backend, reader.special_tokens, self.config)
        return reader

    def set_tokenizer(self, tokenizer: PreTrainedTokenizerFast) -> None:
        """Keep a copy of `tokenizer` in a generic class, which loads without knowing where it came from."""
        self._reader = TextReader(deepcopy(tokenizer.backend_tokenizer), tokenizer.special_tokens_map, self.config)

    tokenizer: Any = property(lambda self: self._reader and self.reader.tokenizer, set_tokenizer)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        where = {name: kwargs[name] for name in HUB_ARGUMENTS if kwargs.get(name) is not None}
        loaded: Any = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model._reader = TextReader.load(pretrained_model_name_or_path, model.config, **where)
        return loaded

    def save_pretrained(
        self, save_directory: str | os.PathLike, is_main_process: bool = True, *args: Any, **kwargs: Any
    ) -> None:
        """Save the weights, the code and the tokenizer. `push_to_hub=True` uploads them all, as `push_to_hub` does."""
        folder, upload = Path(save_directory), None
        if kwargs.pop("push_to_hub", False):  # transformers' own upload would leave out the files that are written here
            upload = {name: kwargs.pop(name) for name in UPLOAD_ARGUMENTS if name in kwargs}
        if is_main_process:
            folder.mkdir(parents=True, exist_ok=True)
            self.tokenizer.save_pretrained(folder)
            for name, content in SENTENCE_TRANSFORMERS_FILES.items():
                (folder / name).write_text(json.dumps(content, indent=2), encoding="utf-8")
        super().save_pretrained(save_directory, is_main_process, *args, **kwargs)
        if is_main_process:
            _name_all_siblings(folder, (part.__module__.rpartition(".")[2] for part in (self, self.config)))
        if upload is not None and is_main_process:
            self.push_to_hub(upload.pop("repo_id", folder.resolve().name), **upload)

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **kwargs: Any) -> str:
        """As for any model, but a new repository is private unless `private=False`."""
        shared = copy(self)
        shared.config = self.config.for_sharing()
        return super(TextModel, shared).push_to_hub(repo_id, private=private is not False, **kwargs)

    def get_input_embeddings(self) -> nn.Embedding:
        if (backbone := self.backbone_model()) is not None:
            return cast(nn.Embedding, backbone.get_input_embeddings())
        if "embeddings" not in dict(self.encoder.named_children()):
            raise NotImplementedError("This model's encoder has no table of token vectors of its own.")
        return cast(nn.Embedding, self.encoder.get_submodule("embeddings"))

    def set_input_embeddings(self, value: nn.Module) -> None:
        if (backbone := self.backbone_model()) is not None:
            backbone.set_input_embeddings(value)
        else:
            self.get_input_embeddings()
            self.encoder.set_submodule("embeddings", value)

    @torch.no_grad()
    def resize_token_embeddings(
        self, new_num_tokens: int | None = None, pad_to_multiple_of: int | None = None, mean_resizing: bool = True
    ) -> Any:
        """Make room for the tokens that were added to `model.tokenizer`. Each starts as the mean of the others."""
        table = self.get_input_embeddings()
        size = new_num_tokens or self.config.vocab_size
        if size < self.config.vocab_size or size % (pad_to_multiple_of or 1):
            raise ValueError(
                f"The table has one row for each token, so it can only grow from {self.config.vocab_size}."
            )
        tokenizer = deepcopy(self.tokenizer)
        if missing := [f"[unused-{number}]" for number in range(len(tokenizer), size)]:
            warnings.warn(
                "The model's own tokenizer lacks the new tokens. Call set_tokenizer with yours.", stacklevel=2
            )
            tokenizer.add_tokens(missing)
        if len(tokenizer) != size:
            raise ValueError(f"The model's tokenizer has {len(tokenizer)} tokens, not {size}.")
        self._grow_vocabulary(size)
        self.set_tokenizer(tokenizer)
        return table

    def _grow_vocabulary(self, size: int) -> None:
        """An empty model of the new size shows which tensors have a row for each token."""
        self.config.vocab_size = size
        if self.config.backbone:
            self.config.backbone = self.config.backbone | {"vocab_size": max(size, self.config.backbone["vocab_size"])}
        with torch.device("meta"):
            grown = type(self)(deepcopy(self.config)).state_dict()
        for name, tensor in self.state_dict(keep_vars=True).items():
            if tensor.shape != grown[name].shape:
                row = tensor.mean(0) if tensor.is_floating_point() else torch.zeros_like(tensor[0])
                rows = torch.cat([tensor, row.expand(len(grown[name]) - len(tensor), *row.shape)])
                owner, _, attribute = name.rpartition(".")
                value = nn.Parameter(rows, tensor.requires_grad) if isinstance(tensor, nn.Parameter) else rows
                setattr(self.get_submodule(owner), attribute, value)
        for part in self.modules():
            if isinstance(part, nn.Embedding):
                part.num_embeddings = len(part.weight)
            elif isinstance(part, PreTrainedModel) and part is not self and self.config.backbone:
                part.config.vocab_size = self.config.backbone["vocab_size"]

    def checked_inputs(
        self,
        input_ids: torch.Tensor | None,
        attention_mask: torch.Tensor | None,
        token_type_ids: torch.Tensor | None = None,
        inputs_embeds: torch.Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
    ) -> tuple[torch.Tensor, torch.Tensor, dict[str, Any]]:
        """`forward`'s standard arguments as ids and a mask within the token limit, and further ones for a backbone."""
        if input_ids is None or inputs_embeds is not None:
            raise ValueError(
                "This model looks up more than a vector for each token. Give input_ids, not inputs_embeds."
            )
        mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        if (mask[:, 1:] > mask[:, :-1]).any():
            raise ValueError('This model reads tokens that are padded on the right. Use padding_side="right".')
        input_ids, mask = self.cut_to_limit(input_ids, mask)
        further: dict[str, Any] = {}
        if token_type_ids is not None and token_type_ids.any():
            further["token_type_ids"] = token_type_ids[:, : input_ids.shape[1]]
        if self.config.output_hidden_states if output_hidden_states is None else output_hidden_states:
            further["output_hidden_states"] = True
        if self.config.output_attentions if output_attentions is None else output_attentions:
            if (backbone := self.backbone_model()) is None or backbone.config._attn_implementation != "eager":
                raise ValueError('output_attentions needs a transformer backbone, and attn_implementation="eager".')
            further["output_attentions"] = True
        return input_ids, mask, further

    def get_text_features(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> ModelOutput:
        """What sentence-transformers calls, for the `pooler_output`."""
        return self(input_ids, attention_mask)

    def vector_weights(self) -> torch.nn.Module:
        """The part of the model that makes a text's vector."""
        return self

    def fingerprint(self) -> str:
        """A hash of all that makes the vectors: their weights, the tokenizer, its limit and the boilerplate."""
        vocabulary = sorted(self.reader.backend.get_vocab().items())
        probes = [self.reader.backend.encode(probe).ids for probe in TOKENIZER_PROBES]
        parts = [hash_weights(self.vector_weights()), vocabulary, probes, self.config.max_tokens]
        parts += [self.config.boilerplate] if self.config.boilerplate else []
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        """Each text's token ids, without its boilerplate: at least one, and at most `config.max_tokens`."""
        ids = self.reader.token_ids(self.normalized(texts))
        _warn_of_cut(self.config.max_tokens, max(map(len, ids), default=0))
        return ids

    def normalized(self, texts: list[str]) -> list[str]:
        return texts

    def token_windows(self, texts: list[str], batch_size: int) -> Iterator[tuple[int, Tokens]]:
        """The first row and the tokens of each run of texts. Runs bound the memory that tokens take."""
        if batch_size < 1:
            raise ValueError(f"batch_size must be 1 or more, not {batch_size}.")
        size = BATCHES_PER_WINDOW * batch_size
        for start in range(0, len(texts), size):
            tokens = self.reader.tokens(self.normalized(texts[start : start + size]))
            _warn_of_cut(self.config.max_tokens, tokens.lengths.max())
            yield start, tokens

    def unreadable(self, texts: str | Iterable[str], ids: list[list[int]] | None = None) -> np.ndarray:
        """True for each text that is empty, or mostly unknown to the tokenizer, so that its vector means nothing.

        Args:
            texts: one or many.
            ids: `tokenize(texts)`, if that is at hand.
        """
        texts = as_texts(texts)
        return self.reader.unreadable(texts, self.reader.token_ids(self.normalized(texts)) if ids is None else ids)

    def token_words(self, text: str, word_spans: WordSpans | None = None) -> list[tuple[str, list[int]]]:
        """The words that are read, as `text` spells them, each with the positions of its tokens.

        Args:
            text: one text.
            word_spans: finds where words start and end. Without it, each token of Chinese or Thai is a word.
        """
        return self.reader.token_words(text, word_spans)

    def token_batches(
        self, texts: list[str], batch_size: int
    ) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor]]:
        """Row numbers, `input_ids` and `attention_mask` for batches of texts of like length."""
        for start, (ids, lengths) in self.token_windows(texts, batch_size):
            firsts = lengths.cumsum() - lengths
            for rows in batches_by_length(lengths, batch_size):
                places = np.arange(lengths[rows[0]])
                mask = places < lengths[rows, None]
                padded = np.where(mask, ids.take(firsts[rows, None] + places, mode="clip"), self.config.pad_token_id)
                input_ids, real = (torch.from_numpy(array).to(self.device, torch.long) for array in (padded, mask))
                yield [start + row for row in rows], input_ids, real

    def cut_to_limit(self, input_ids: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Cut a batch that was tokenized without truncation as `tokenize` would have, keeping the closing token."""
        limit = self.config.max_tokens
        if input_ids.shape[1] <= limit:
            return input_ids, mask
        lengths = mask.sum(1, keepdim=True)
        last = (lengths if self.reader.backend.num_special_tokens_to_add(False) else lengths * 0).clamp(min=limit) - 1
        return torch.cat([input_ids[:, : limit - 1], input_ids.gather(1, last)], 1), mask[:, :limit]
