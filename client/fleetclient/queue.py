"""The rows that wait for the server, in SQLite. Its exclusive lock also keeps a second device out of the directory."""

import os
import secrets
import shutil
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic_core import from_json, to_json

from fleetclient.errors import DirectoryError, QueueFullError
from fleetclient.records import Record
from fleetmodel.spec.fleet import MAX_HISTORY

RESERVE = 2**20
"""Bytes that the queue leaves free on its disk, because deleting rows takes room too."""

SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA cache_size = -256;
PRAGMA secure_delete = OFF;
PRAGMA wal_autocheckpoint = 128;
PRAGMA journal_size_limit = 1048576;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS rows (number INTEGER PRIMARY KEY, stream TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS rejected (number INTEGER PRIMARY KEY, reason TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS progress AS SELECT 0 AS settled;
COMMIT;
"""
LAST = "SELECT coalesce(max(number), 0) FROM rows"
"""The latest settled rows stay as the past of the next, so SQLite never gives a number out twice."""


@dataclass(frozen=True)
class Run:
    """Consecutive `records` of one stream, numbered from `first`, and the settled ones just `before` them."""

    stream: str
    first: int
    records: list[Record]
    before: list[Record]


class Rejected(NamedTuple):
    reason: str
    record: Record


class DiskQueue:
    """Rows are numbered from 1 to `last`, and the server has answered for those up to `settled`.

    Each opening appends under a new random stream, so the rows of a wiped or cloned directory are never taken for
    rows that the server has seen.
    """

    def __init__(self, path: Path, bound: int) -> None:
        self._path, self._bound = path, bound
        self._stream = secrets.token_hex(12)
        self._reasons: dict[int, str] = {}
        self._lock, self._process = threading.Lock(), os.getpid()
        with self._translated():
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
            try:
                self._database.executescript(SCHEMA)
                self.last = self._number(LAST)
                self.settled = self._number("SELECT settled FROM progress")
            except sqlite3.Error:
                self._database.close()
                raise

    def __len__(self) -> int:
        return self.last - self.settled

    def append(self, records: Sequence[Record]) -> None:
        """All of `records` are on disk when this returns, or else none."""
        rows = [(self._stream, to_json(record).decode()) for record in records]
        with self._translated():
            if len(self) + len(records) > self._bound:
                raise QueueFullError(f"not recorded: {len(self)} rows wait already, and max_pending is {self._bound}")
            if shutil.disk_usage(self._path.parent).free < RESERVE and not self._number("PRAGMA freelist_count"):
                raise DirectoryError(f"not recorded: the disk of {self._path.parent} is full")
            with self._database:
                self._database.executemany("INSERT INTO rows VALUES (NULL, ?, ?)", rows)
            self.last = self._number(LAST)

    def oldest(self, count: int) -> Run:
        """At most `count` of the rows that have waited longest. There must be one."""
        with self._translated():
            first = self.settled + 1
            rows = self._database.execute(
                "SELECT number, stream, record FROM rows WHERE number >= :first - :tail AND number < :first + :count"
                " AND stream = (SELECT stream FROM rows WHERE number = :first) ORDER BY number",
                {"first": first, "tail": MAX_HISTORY, "count": count},
            ).fetchall()
        records, start = [Record(*from_json(text)) for _, _, text in rows], first - rows[0][0]
        return Run(rows[0][1], first, records[start:], records[:start])

    def settle(self, run: Run, reasons: Mapping[int, str]) -> None:
        """Forget a run that the server has answered for, but keep the rows that it rejected for these `reasons`."""
        with self._translated():
            self.settled = run.first + len(run.records) - 1
            self._reasons |= {run.first + row: reason for row, reason in reasons.items()}
            for most in (len(run.records) + 256, 16):  # deleting takes room too, so a cramped disk gets small steps
                with suppress(sqlite3.OperationalError):  # a full disk must not stop the upload
                    self._tidy(most)
                    break

    def rejected(self) -> list[Rejected]:
        with self._translated():
            rows = self._database.execute("SELECT reason, record FROM rejected ORDER BY number").fetchall()
        return [Rejected(reason, Record(*from_json(text))) for reason, text in rows]

    def close(self) -> None:
        with self._translated():
            self._database.close()

    def _tidy(self, most: int) -> None:
        """Save what is settled, and delete at `most` so many rows. Until then, a restart only sends them again."""
        with self._database:
            self._database.executemany(
                "INSERT OR REPLACE INTO rejected SELECT number, :reason, record FROM rows WHERE number = :number",
                [{"number": number, "reason": reason} for number, reason in self._reasons.items()],
            )
            self._database.execute(
                "DELETE FROM rows WHERE number <= min(?, (SELECT min(number) FROM rows) + ?)",
                [self.settled - MAX_HISTORY, most],
            )
            self._database.execute("UPDATE progress SET settled = ?", [self.settled])
        self._reasons.clear()

    def _number(self, query: str) -> int:
        return int(self._database.execute(query).fetchone()[0])

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """Take turns on the connection, and say what its errors mean here."""
        if os.getpid() != self._process:  # SQLite's locks do not pass to a child, and both would write to one log
            raise DirectoryError("this device was opened before a fork: open it in the process that uses it")
        try:
            with self._lock:
                yield
        except sqlite3.ProgrammingError:
            raise DirectoryError("the device is closed") from None
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise DirectoryError(f"{self._path.parent} is in use by another Device") from None
            hint = "is the disk full?" if isinstance(error, sqlite3.OperationalError) else "move it away to start anew"
            raise DirectoryError(f"cannot use {self._path}: {error}; {hint}") from None
