"""Finding file processors by name."""

from sqlmodel import select

from core.catalog.by_name import ByName
from core.errors import Refusal
from core.sources.folders.tables import FileProcessor


class FileProcessorNotFound(Refusal):
    """No file processor has that name."""

    status = 404


_BY_NAME = ByName("file processor", select(FileProcessor), FileProcessorNotFound)
find_processor, require_processor = _BY_NAME.find, _BY_NAME.require
