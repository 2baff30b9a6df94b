"""The interfaces of a turn type and of the prompts that it answers."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from PIL import Image
from rest_framework.fields import ListField

from shopsearch.core.index.filtering import Filter
from shopsearch.core.ranking.likelihoods import Evidence
from shopsearch.core.text.parser import ParsedQuery
from shopsearch.models import Turn
from shopsearch.serving.query_encoding.operations import Arrays
from shopsearch.sessions.context import SearchContext
from shopsearch.sessions.serializers import RequestSerializer, ResponseSerializer
from shopsearch.sessions.types import Json, TurnData, UrlBuilder

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

# Returns the IDs of the products that relative feedback, such as "cheaper", refers to.
type ReferenceGetter = Callable[[], list[str]]


class Chip(NamedTuple):
    label: str
    image_path: str | None = None


class PromptPresenter:
    """Presents the core's `PromptType` of this `name`, with shopsearch/prompts/<name>.html."""

    name: str
    schema_position = 100  # Sort key in the OpenAPI schema.
    text: StrOrPromise
    tab_label: StrOrPromise
    admin_label: StrOrPromise
    icon_path: str  # SVG path data on a 24x24 grid.
    dialog_id = ""  # If set, the prompt's tab opens this dialog instead of requesting the prompt.
    response_serializer: type[ResponseSerializer] = ResponseSerializer

    def is_available(self, context: SearchContext) -> bool:
        return True

    def serialize(self, prompt: Json, context: SearchContext, build_url: UrlBuilder) -> Json:
        products = [context.products.serialize_product(id, build_url) for id in prompt["products"]]
        return {"text": str(self.text), **({"products": products} if products else {})}


class TurnType:
    """The default methods describe a turn that stores its input and does not affect the ranking."""

    name: str  # Stored in `Turn.kind`, and the API's `kind`.
    schema_position = 100  # Sort key in the OpenAPI schema.
    label: StrOrPromise
    admin_label: StrOrPromise
    explanations: ClassVar[Mapping[str, StrOrPromise]] = {}  # By `Evidence.name`.
    prompts: Sequence[PromptPresenter] = ()
    # A serializer's docstring is published as its description in the OpenAPI schema.
    request_serializer: type[RequestSerializer] = RequestSerializer
    response_serializer: type[ResponseSerializer] = ResponseSerializer
    uses_encoder = False  # Whether the "encoder" rate limit applies.
    replaces_previous = False  # Whether only the last turn of this type is active.
    is_shareable = True  # Whether share links and their copies include the turn.
    shows_interest = False  # Whether `input["product"]` is exempt from the `seen` penalty.
    has_image = False
    shares_image = False  # Whether share links expose the image.

    def read_form(self, form: QueryDict, files: MultiValueDict[str, Any]) -> Json:
        """Convert a storefront `form` to input for `request_serializer`."""
        return {
            name: form.getlist(name) if isinstance(field, ListField) else form[name] or None
            for name, field in self.request_serializer().fields.items()
            if name in form
        }

    def validate(
        self, turn: Turn, data: TurnData, context: SearchContext, get_reference_ids: ReferenceGetter
    ) -> None:
        """Set `turn.input` from `data`, or raise `InvalidRequestError`."""
        turn.input = dict(data)

    def encode_upload(
        self, turn: Turn, data: TurnData, context: SearchContext
    ) -> Image.Image | None:
        """Decode and encode the image in `data`, if any, and return it for storage."""
        return None

    def encode(self, turn: Turn, context: SearchContext) -> Arrays:
        """Return the encoder output for `turn`, computing and caching it if necessary."""
        return {}

    def build_evidence(
        self, turn: Turn, context: SearchContext, encoding: Arrays
    ) -> Sequence[Evidence]:
        return []

    def update_filter(self, turn: Turn, filter: Filter) -> Filter:
        return filter

    def get_query(self, turn: Turn) -> ParsedQuery | None:
        """Return the turn's query as it was parsed. `SearchContext.queries` has its active part."""
        return None

    def is_replaced_by(self, turn: Turn, query: ParsedQuery) -> bool:
        """Return whether the later `query` deactivates `turn`."""
        return False

    def get_displayed_ids(self, turn: Turn) -> list[str]:
        """Return the IDs of the products in the label and chip, which are loaded in one query."""
        return []

    def get_listed_ids(self, turn: Turn) -> list[str]:
        """Return the other product IDs in the response, which need only an availability check."""
        return []

    def get_label(self, turn: Turn, context: SearchContext) -> str:
        return str(self.label)

    def serialize(self, turn: Turn, context: SearchContext, build_url: UrlBuilder) -> Json:
        """Return the fields of `response_serializer`."""
        return dict(turn.input)

    def get_chip(self, turn: Turn, context: SearchContext) -> Chip | None:
        return None

    def get_input_without_chip(self, turn: Turn) -> Json | None:
        """Return the input that remains after the chip is removed, or None to delete the turn."""
        return None


registered_types: list[TurnType] = []


def register[T: TurnType](cls: type[T]) -> type[T]:
    registered_types.append(cls())
    return cls
