"""The service's log: one JSON object a line on standard error. No token, header or body is ever passed to it."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

logger = logging.getLogger("fleetserver")


def log(message: str, level: int = logging.INFO, error: BaseException | None = None, **fields: Any) -> None:
    logger.log(level, message, exc_info=error, extra={"fields": fields})


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logger.setLevel(level.upper())


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)
