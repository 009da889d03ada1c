"""The bodies of requests and responses."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ..data.cells import clean_text
from ..search.hits import Hit
from ..topics.records import ClusterAssignment
from . import guard

T = TypeVar("T")

# Cleaned as a file's cells are, so that the server and the commands agree.
Text = Annotated[str, BeforeValidator(lambda value: clean_text(value) if isinstance(value, str) else value)]
Texts = Annotated[list[Text], Field(max_length=guard.TEXTS)]
ManyTexts = Annotated[list[Text], Field(max_length=guard.EMBEDDED_TEXTS)]
Date = Annotated[Text | int | float, Field(description="Any spelling that a file may have.")]
TopK = Annotated[int, Field(ge=1, le=guard.TOP_K)]
Probability = Annotated[float, Field(ge=0, le=1)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt filter must not pass for none


class EmbeddingsRequest(BaseModel):
    input: Annotated[Text | ManyTexts, Field(description="A text or a list of texts. Token numbers are not taken.")]
    model: Text = ""
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Annotated[int | None, Field(description="If given, the model's own width.")] = None


class TextsRequest(Body):
    texts: Texts


class TagsRequest(TextsRequest):
    top_k: TopK = 5
    threshold: Annotated[Probability, Field(description="The lowest probability to keep.")] = 0.0
    precision: Annotated[Probability | None, Field(description="Keep only what is right this often.")] = None


class Filters(Body):
    tags: Texts = []
    since: Date | None = None
    until: Date | None = None
    columns: dict[Text, Text | Texts] = {}
    without: dict[Text, Text | Texts] = {}


class MatchRequest(TextsRequest, Filters):
    top_k: TopK = 10


class SearchRequest(Filters):
    query: Text
    top_k: TopK = 10


class DocumentRequest(Body):
    """What is left out stays as it is stored. A new document needs its text, and is dated now unless it has a date."""

    text: Text = ""
    keywords: Texts | None = None
    date: Date | None = None
    author: Text | None = None
    closed: Annotated[Date | None, Field(description="When it was closed. null reopens it.")] = None
    columns: dict[Text, Text | bool | int | Annotated[float, Field(allow_inf_nan=False)] | Texts | None] = {}


class Embedding(BaseModel):
    object: Literal["embedding"]
    index: int
    embedding: list[float] | str


class Embeddings(BaseModel):
    object: Literal["list"]
    data: list[Embedding]
    model: str
    usage: dict[str, int]


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "keygen2vec"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


class Tag(BaseModel):
    tag: str
    score: float
    probability: float


class Triage(BaseModel):
    """An answer is null if the server lacks the model, index or topics for it."""

    tags: list[Tag] | None
    duplicates: list[Hit] | None
    topic: ClusterAssignment | None


class Results(BaseModel, Generic[T]):
    results: list[T]


class Health(BaseModel):
    status: Literal["ok"]
    answers: list[str]


class Failure(BaseModel):
    """As in OpenAI's API: `error.message` names the cause."""

    error: dict[str, Any]
