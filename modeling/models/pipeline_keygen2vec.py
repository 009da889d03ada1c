"""`transformers.pipeline("keyword-generation", model=..., trust_remote_code=True)`."""

from typing import Any

from transformers import Pipeline


class KeywordPipeline(Pipeline):
    """Gives each text's tags as [{"tag", "score"}, ...], best first."""

    model: Any
    _load_tokenizer: Any = True

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict, dict, dict]:
        return {}, parameters, {}

    def preprocess(self, input_: str, **_: Any) -> dict[str, Any]:
        return {"text": input_}

    def _forward(self, input_tensors: dict[str, Any], **parameters: Any) -> Any:
        return {"tags": [dict(tags) for tags in self.model.generate_keywords(input_tensors["text"], **parameters)]}

    def postprocess(self, model_outputs: Any, **_: Any) -> list[dict[str, Any]]:
        tags = model_outputs["tags"]
        scores = tags[0] if isinstance(tags, list) else tags  # a batch arrives already taken apart
        return [{"tag": tag, "score": score} for tag, score in scores.items()]


class TagPipeline(KeywordPipeline):
    """Gives probabilities in the shapes of the stock text-classification pipeline.

    With `top_k` (None for all tags), a text gives [{"label", "score"}, ...]. Without it, the best one alone, whose
    label is None for an empty or unreadable text.
    """

    def __call__(self, inputs: Any, *args: Any, **parameters: Any) -> Any:
        found = super().__call__(inputs, *args, **parameters)
        return [found] if isinstance(found, dict) else found

    def _sanitize_parameters(self, **parameters: Any) -> tuple[dict, dict, dict]:
        used = {name: parameters[name] for name in ("top_k", "threshold") if name in parameters}
        return {}, used, {"as_list": True} if "top_k" in used else {}

    def _forward(self, input_tensors: dict[str, Any], **parameters: Any) -> Any:
        top_k = parameters.pop("top_k", 1)
        top_k = len(self.model.all_tags) if top_k is None else top_k
        return {"tags": [dict(tags) for tags in self.model.suggest_tags(input_tensors["text"], top_k, **parameters)]}

    def postprocess(self, model_outputs: Any, **parameters: Any) -> Any:
        found = [{"label": entry["tag"], "score": entry["score"]} for entry in super().postprocess(model_outputs)]
        return found if parameters.get("as_list") else next(iter(found), {"label": None, "score": 0.0})
