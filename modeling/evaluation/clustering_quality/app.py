"""The Space's page. `evaluate`'s own widget needs Gradio 3, so this one is built directly."""

from pathlib import Path

import evaluate
import gradio

metric = evaluate.load(str(Path(__file__).resolve().with_name("clustering_quality.py")))


def score(clusters: str, classes: str) -> dict[str, float]:
    try:
        return metric.compute(predictions=clusters.split(), references=classes.split())
    except ValueError as error:
        raise gradio.Error("Give one cluster and one class for every item, separated by spaces.") from error


page = gradio.Interface(
    score,
    inputs=[
        gradio.Textbox("1 1 1 1 1 1 2 2 2 2 2 2 3 3 3 3 3", label="Each item's cluster"),
        gradio.Textbox("x x x x x o x o o o o d x x d d d", label="Each item's true class"),
    ],
    outputs=gradio.JSON(label="Scores"),
    title="Clustering quality",
    description=metric.description,
    flagging_mode="never",
)

if __name__ == "__main__":
    page.launch()
