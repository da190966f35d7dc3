"""Where the server's log goes: faults as text, or events and faults as JSON lines."""

import json
import logging
import threading
from datetime import UTC, datetime

from assistant.masking import Masker
from core.monitoring.logs import discreet_traceback, log


class TextLines(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        self._mask = Masker()

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(self._texts(record).values())

    def _texts(self, record: logging.LogRecord) -> dict[str, str]:
        texts = {"message": record.getMessage().strip()}
        if record.exc_info and (error := record.exc_info[1]):
            texts["traceback"] = discreet_traceback(error)
        return {name: self._mask(text) for name, text in texts.items()}


class JsonLines(TextLines):
    def format(self, record: logging.LogRecord) -> str:
        unnamed = "fault" if record.levelno >= logging.ERROR else "warning"
        fields = {
            name: self._mask(value) if isinstance(value, str) else value
            for name, value in getattr(record, "fields", {}).items()
            if value is not None
        }
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": getattr(record, "event", unnamed),
            "logger": record.name,
        }
        return json.dumps(line | self._texts(record) | fields)


def start_logging(*, as_json: bool) -> None:
    """To standard error, for the libraries too."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if as_json else TextLines())
    handler.setLevel(logging.INFO if as_json else logging.WARNING)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    log.setLevel(handler.level)
    logging.getLogger("LiteLLM").disabled = True  # it has its own handler, and may quote a prompt
    # It calls the end of the time for stopping an error. We log each request that was cut off.
    logging.getLogger("uvicorn.error").addFilter(lambda each: "graceful" not in str(each.msg))
    threading.excepthook = lambda raised: log.error(
        "A thread hit a fault", exc_info=raised.exc_value
    )
