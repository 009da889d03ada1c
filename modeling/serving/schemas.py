"""The bodies of requests and responses."""

from itertools import zip_longest
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..data.cells import clean_text
from ..data.document import Document
from ..search.hits import Hit
from ..topics.records import ClusterAssignment
from ..triage.actions import Action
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
    model: Annotated[Text, Field(description='"topic" gives the topic vector, and any other the search vector.')] = ""
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Annotated[int | None, Field(description="If given, the model's own width.")] = None


class TextsRequest(Body):
    texts: Texts


class FiledTexts(TextsRequest):
    authors: Annotated[list[Text | None] | None, Field(description="Who filed each text.")] = None

    @model_validator(mode="after")
    def _has_an_author_for_each(self) -> Self:
        if self.authors is not None and len(self.authors) != len(self.texts):
            raise ValueError(f"there are {len(self.texts)} texts and {len(self.authors)} authors")
        return self

    def documents(self) -> list[Document]:
        return [Document("", text, author=author) for text, author in zip_longest(self.texts, self.authors or ())]


class TicketsRequest(FiledTexts):
    top_k: TopK = 5
    threshold: Annotated[Probability, Field(description="The lowest probability to keep.")] = 0.0
    precision: Annotated[Probability | None, Field(description="Keep only what is right this often.")] = None
    explain: Annotated[bool, Field(description="Add the words that speak for each tag and field.")] = False


class Filters(Body):
    tags: Texts = []
    since: Date | None = None
    until: Date | None = None
    columns: dict[Text, Text | Texts] = {}
    without: dict[Text, Text | Texts] = {}


class MatchRequest(FiledTexts, Filters):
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


class LinkRequest(Body):
    a: Text
    b: Text
    duplicate: Annotated[bool, Field(description="With false, the pair is never raised again.")] = True


class DecisionRequest(Body):
    id: Text
    fields: dict[Text, Text] = {}
    tags: Annotated[Texts | None, Field(description="All of the ticket's tags. null leaves them as they are.")] = None
    duplicate_of: Text | None = None
    not_duplicates: Texts = []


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


class Suggestion(BaseModel):
    probability: float
    safe: Annotated[bool | None, Field(description="Whether the model's record proves it. From /triage.")] = None
    words: Annotated[list[dict[str, Any]] | None, Field(description="With `explain`.")] = None
    similar: Annotated[list[dict[str, Any]] | None, Field(description="From /triage, with `explain`.")] = None


class Tag(Suggestion):
    tag: str
    score: float


class FieldValue(Suggestion):
    value: Annotated[str | None, Field(description="null where `precision` or `threshold` rules it out.")]


class Triage(BaseModel):
    """An answer is null if the server lacks the model, index or topics for it."""

    fields: dict[str, FieldValue]
    tags: list[Tag] | None
    shortlist: list[Hit] | None
    duplicates: Annotated[list[Hit] | None, Field(description="The one of the shortlist that is `likely`, or none.")]
    topic: ClusterAssignment | None
    actions: list[Action]


class Results(BaseModel, Generic[T]):
    results: list[T]


class Queue(Results[Document]):
    waiting: int


class Health(BaseModel):
    status: Literal["ok"]
    answers: list[str]


class Failure(BaseModel):
    """As in OpenAI's API: `error.message` names the cause."""

    error: dict[str, Any]
