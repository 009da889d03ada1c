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
