"""A file processor's definition."""

from pathlib import Path

from pydantic import Field

from core.datasets.loading.options import LoadOptions, Mode
from core.errors import InvalidArguments
from core.names import Name
from core.resources.documents import Document
from core.resources.formats import Format, Uses


class NewProcessor(LoadOptions, frozen=True):
    name: Name
    folder: str = Field(
        max_length=4000, pattern=r"^[^\x00]+$", description="An absolute path on the server."
    )
    pattern: str = Field(
        "*", max_length=255, pattern=r"^[^/\x00]+$", description="Such as `orders_*.csv`."
    )
    dataset: Name
    mode: Mode = Mode.APPEND
    settle_seconds: float = Field(
        10, ge=0.1, le=3600, description="How long a file must stay unchanged before it is loaded."
    )


def check_on_its_own(wanted: NewProcessor) -> None:
    if wanted.mode == Mode.CREATE:
        raise InvalidArguments(
            "The mode `create` would load only one file.",
            hint="The other modes also create a dataset that is missing.",
        )
    if not Path(wanted.folder).is_absolute():
        raise InvalidArguments("folder: give an absolute path.")


class ProcessorFormat(Format[NewProcessor]):
    model = NewProcessor
    rank = 40

    def check(self, wanted: NewProcessor, document: Document) -> None:
        with document.checking():
            check_on_its_own(wanted)

    def uses(self, definition: NewProcessor) -> Uses:
        return Uses(loads=[definition.dataset])


FORMAT = ProcessorFormat()
