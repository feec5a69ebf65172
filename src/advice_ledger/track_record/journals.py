"""Places to keep runs: in memory, or in a JSON Lines file."""

import copy
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

from advice_ledger.errors import InvalidTypeError
from advice_ledger.instants import format_instant
from advice_ledger.text import show
from advice_ledger.track_record.runs import Attempt, Run, check_tags, newest_first, read_id, read_run
from advice_ledger.values import check_integer, check_items, check_metadata


class Journal(Protocol):
    def append(self, run: Run) -> None:
        """Keep a run, even if its id has been seen before."""

    def load(self, tags: Iterable[str] | None = None, limit: int | None = None) -> list[Run]:
        """Return the newest `limit` runs that carry any of `tags`. No tags means every run."""


class InMemoryJournal:
    """A journal that holds private copies of its runs."""

    def __init__(self, seed: Iterable[Run] | None = None) -> None:
        self._attempts: list[Attempt] = []
        for run in () if seed is None else check_items(seed, "seed"):
            self.append(run)

    def append(self, run: Run) -> None:
        self._attempts.append(check_whole_run(run)._replace(run=copy.deepcopy(dict(run))))

    def load(self, tags: Iterable[str] | None = None, limit: int | None = None) -> list[Run]:
        return copy.deepcopy(select_runs(self._attempts, tags, limit))


class JsonlJournal:
    """A journal in a UTF-8 file, one run a line. Lines that are not runs are passed over."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)

    def append(self, run: Run) -> None:
        line = json.dumps(to_json_run(run), ensure_ascii=False).encode() + b"\n"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a+b") as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # a writer was cut off, and its remains must not spoil this run
                    line = b"\n" + line
            file.write(line)

    def load(self, tags: Iterable[str] | None = None, limit: int | None = None) -> list[Run]:
        return select_runs(self._read(), tags, limit)

    def _read(self) -> Iterator[Attempt]:
        try:
            file = self._path.open("rb")
        except FileNotFoundError:
            return
        with file:
            for line in file:
                try:
                    yield check_whole_run(json.loads(line.decode("utf-8-sig")))
                except (ValueError, RecursionError):
                    continue


def check_whole_run(run: Run) -> Attempt:
    """Check all that a journal relies on: the id and the tags, as well as the time and the outcome."""
    read_id(run, "run")
    tags = run.get("tags")
    if not isinstance(tags, (list, tuple, type(None))):
        raise InvalidTypeError(f"run.tags must be a list, not {show(tags)}", field="tags")
    check_tags(tags or (), "run.tags")
    return read_run(run, "run")


def to_json_run(run: Run) -> dict[str, Any]:
    """Return a checked copy of a run that JSON can hold."""
    at = check_whole_run(run).at
    timestamp = run["timestamp"] if isinstance(run["timestamp"], str) else format_instant(at)
    return check_metadata({**run, "timestamp": timestamp}, "run")


def check_query(tags: Iterable[str] | None, limit: int | None) -> tuple[frozenset[str], int | None]:
    wanted = frozenset(() if tags is None else check_tags(tags))
    return wanted, None if limit is None else check_integer(limit, "limit")


def select_runs(attempts: Iterable[Attempt], tags: Iterable[str] | None, limit: int | None) -> list[Run]:
    """Answer a journal's `load` from all that it holds."""
    wanted, limit = check_query(tags, limit)
    kept = (each for each in attempts if not wanted or not wanted.isdisjoint(each.run.get("tags") or ()))
    return [attempt.run for attempt in newest_first(kept)[:limit]]
