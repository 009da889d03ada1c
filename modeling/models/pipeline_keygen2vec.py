"""The pipelines "keyword-generation" and "text-classification"."""

from collections.abc import Iterator, Mapping
from typing import Any

import transformers
from torch.utils.data import Dataset
from transformers import AutoModel, Pipeline
from transformers.pipelines import PIPELINE_REGISTRY

from .text_model import as_texts, refuse_table

LIST_BATCH_SIZE = 256
TOKENIZER_ARGUMENTS = (
    "truncation",
    "padding",
    "max_length",
)  # callers pass them by habit; the model cuts its own texts


class KeywordPipeline(Pipeline):
    """Gives each text's tags as [{"tag", "score"}, ...], best first, as `generate_keywords` does.

    A string, or a dict with "text" and perhaps "text_pair", gives one result. A generator or a `KeyDataset` gives an
    iterator of results, and any other collection a list. `top_k=None` asks for all tags.
    """

    model: Any  # a KeyGen2VecModel, whose file imports this one
    _load_tokenizer: Any = False

    def __init__(self, model: Any, **settings: Any) -> None:
        super().__init__(model, **settings | {"tokenizer": model.tokenizer})

    def __call__(self, inputs: Any, *args: Any, **parameters: Any) -> Any:
        if isinstance(inputs, str | Mapping):
            return super().__call__(_text_of(inputs), *args, **parameters)
        if isinstance(inputs, Iterator):
            return super().__call__((_text_of(item) for item in inputs), *args, **parameters)
        if isinstance(inputs, Dataset):
            return super().__call__(inputs, *args, **parameters)
        refuse_table(inputs)
        texts = list(map(_text_of, inputs))
        parameters["batch_size"] = parameters.get("batch_size") or self._batch_size or LIST_BATCH_SIZE
        return super().__call__(texts, *args, **parameters) if texts else []

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict, dict, dict]:
        used = {name: value for name, value in parameters.items() if name not in TOKENIZER_ARGUMENTS}
        if "top_k" in used and used["top_k"] is None:
            used["top_k"] = len(self.model.all_tags)
        return {}, used, {}

    def preprocess(self, input_: Any, **_: Any) -> dict[str, Any]:
        return {"text": _text_of(input_)}

    def _forward(self, input_tensors: dict[str, Any], **parameters: Any) -> Any:
        return {"tags": [dict(tags) for tags in self.model.generate_keywords(input_tensors["text"], **parameters)]}

    def postprocess(self, model_outputs: Any, **_: Any) -> list[dict[str, Any]]:
        tags = model_outputs["tags"]
        scores = tags[0] if isinstance(tags, list) else tags  # a batch arrives already taken apart
        return [{"tag": tag, "score": score} for tag, score in scores.items()]


class TagPipeline(KeywordPipeline):
    """Gives the probabilities of `suggest_tags`, in the shapes of the stock text-classification pipeline.

    With `top_k`, a text gives [{"label", "score"}, ...]. Without it, the best one alone, whose label is None for an
    empty or unreadable text.
    """

    def __call__(self, inputs: Any, *args: Any, **parameters: Any) -> Any:
        found = super().__call__(inputs, *args, **parameters)
        return [found] if isinstance(inputs, str) and "top_k" not in parameters else found

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict, dict, dict]:
        if parameters.pop("function_to_apply", None) not in (None, "sigmoid"):
            raise ValueError(
                "This pipeline gives each tag's own probability. For logits, call AutoModelForSequenceClassification."
            )
        _, used, _ = super()._sanitize_parameters(**parameters)
        return {}, used, {"as_list": True} if "top_k" in used else {}

    def _forward(self, input_tensors: dict[str, Any], **parameters: Any) -> Any:
        found = self.model.suggest_tags(input_tensors["text"], **{"top_k": 1} | parameters)
        return {"tags": [dict(tags) for tags in found]}

    def postprocess(self, model_outputs: Any, **parameters: Any) -> Any:
        found = [{"label": entry["tag"], "score": entry["score"]} for entry in super().postprocess(model_outputs)]
        return found if parameters.get("as_list") else next(iter(found), {"label": None, "score": 0.0})


def register_pipelines() -> None:
    """Let `pipeline(task, model=a_loaded_model)` find ours: it reads `custom_pipelines` only when given a path.

    The stock classifier would hand the model tokens alone, and the calibration reads the text's words. Every other
    model still gets the stock class.
    """
    if "keyword-generation" in PIPELINE_REGISTRY.get_supported_tasks():
        return
    PIPELINE_REGISTRY.register_pipeline("keyword-generation", KeywordPipeline, pt_model=AutoModel, type="text")

    class TextClassificationPipeline(transformers.TextClassificationPipeline):
        def __new__(cls, model: Any, **settings: Any) -> Any:
            is_ours = model.config.model_type == "keygen2vec"
            return (TagPipeline if is_ours else transformers.TextClassificationPipeline)(model=model, **settings)

    PIPELINE_REGISTRY.supported_tasks["text-classification"]["impl"] = TextClassificationPipeline


def _text_of(item: Any) -> str:
    if isinstance(item, Mapping):
        if "text" not in item:
            raise ValueError(f'A dict needs the key "text", and this one has {list(item)}.')
        return "\n".join(_text_of(item[key]) for key in ("text", "text_pair") if item.get(key) is not None)
    if isinstance(item, list | tuple):
        raise ValueError('Expected one text, not a list. Give a title and a body as {"text": ..., "text_pair": ...}.')
    return as_texts([item])[0]
