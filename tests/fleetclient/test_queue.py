import resource
import shutil
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetclient.errors import DirectoryError, QueueFullError
from fleetclient.queue import DiskQueue
from fleetclient.records import Record


def rows(start, stop):
    return [Record([x], [], [], [x + 1]) for x in range(start, stop)]


@contextmanager
def files_cannot_grow(beyond=0):
    """The operating system refuses every write, as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (beyond, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def queue(tmp_path):
    with closing(DiskQueue(tmp_path / "queue.db", bound=100)) as queue:
        yield queue


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["append", "settle", "lose the reply", "reopen"]), st.integers(1, 30))))
def test_every_row_comes_out_in_order_and_always_under_the_same_key(script):
    server, recorded = {}, 0

    def send(count):
        run = queue.oldest(count)
        for number, record in enumerate(run.records, run.first):
            assert server.setdefault((run.stream, number), record) == record
        assert run.before == [server[run.stream, number] for number in range(run.first - len(run.before), run.first)]
        return run

    with tempfile.TemporaryDirectory() as directory:
        queue = DiskQueue(Path(directory, "queue.db"), bound=10**6)
        for move, count in script:
            if move == "append":
                queue.append(rows(recorded, recorded := recorded + count))
            elif move == "reopen":
                queue.close()
                queue = DiskQueue(Path(directory, "queue.db"), bound=10**6)
            elif queue and move == "settle":
                queue.settle(send(count), {})
            elif queue:
                send(count)
        while queue:
            queue.settle(send(1000), {})
        queue.close()
    assert list(server.values()) == rows(0, recorded)


def test_at_its_bound_the_queue_refuses_new_rows_and_keeps_the_old(queue):
    queue.append(rows(0, 100))
    with pytest.raises(QueueFullError, match="max_pending is 100"):
        queue.append(rows(100, 101))
    assert queue.oldest(1000).records == rows(0, 100)
    queue.settle(queue.oldest(1), {})
    queue.append(rows(100, 101))
    assert len(queue) == 100


def test_rejected_rows_are_kept_with_their_reasons(queue):
    queue.append(rows(0, 50))
    queue.settle(queue.oldest(50), {3: "too short"})
    assert (len(queue), queue.rejected()) == (0, [("too short", *rows(3, 4))])


def test_a_failed_write_is_an_error_that_stops_neither_the_upload_nor_later_rows(queue):
    queue.append(rows(0, 2))
    with files_cannot_grow():
        with pytest.raises(DirectoryError, match="is the disk full"):
            queue.append(rows(2, 3))
        queue.settle(queue.oldest(1), {0: "too short"})
    queue.append(rows(3, 4))
    assert queue.oldest(10).records == rows(1, 2) + rows(3, 4)
    queue.settle(queue.oldest(10), {})
    assert queue.rejected() == [("too short", *rows(0, 1))]


def test_a_backlog_that_was_sent_from_a_full_disk_is_tidied_in_little_room(tmp_path):
    with closing(DiskQueue(tmp_path / "queue.db", bound=10**6)) as queue:
        queue.append(rows(0, 20_000))
    with closing(DiskQueue(tmp_path / "queue.db", bound=10**6)) as queue:
        with files_cannot_grow():
            queue.settle(queue.oldest(19_000), {})
        with files_cannot_grow(beyond=50_000):
            queue.settle(queue.oldest(1000), {})
    with closing(DiskQueue(tmp_path / "queue.db", bound=10**6)) as queue:
        assert len(queue) == 0


def test_the_queue_stops_short_of_filling_the_disk_and_reuses_its_own_room(tmp_path, monkeypatch):
    with closing(DiskQueue(tmp_path / "queue.db", bound=10**6)) as queue:
        queue.append(rows(0, 500))
        cramped = shutil.disk_usage(tmp_path)._replace(free=1000)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: cramped)
        with pytest.raises(DirectoryError, match="is full"):
            queue.append(rows(500, 501))
        queue.settle(queue.oldest(500), {})
        queue.append(rows(500, 501))
        assert len(queue) == 1


def test_a_damaged_queue_is_named_and_left_alone(tmp_path):
    (tmp_path / "queue.db").write_bytes(b"not a database" * 100)
    with pytest.raises(DirectoryError, match=r"queue\.db.*move it away"):
        DiskQueue(tmp_path / "queue.db", bound=1)
    assert (tmp_path / "queue.db").read_bytes() == b"not a database" * 100


def test_a_forked_child_cannot_write_to_its_parents_queue(queue, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(DirectoryError, match="before a fork"):
        patch.setattr("os.getpid", lambda: 0)
        queue.append(rows(0, 1))
    assert len(queue) == 0
