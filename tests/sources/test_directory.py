import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from pydantic import ValidationError

from adrwatch.config.sources import DirectorySettings, FileOptions
from adrwatch.core.crashes import CRASH_REASON
from adrwatch.sources import directory


class RecordingSink:
    def __init__(self):
        self.texts, self.unreadable, self.saved, self.is_accepting = [], [], {}, True
        self.call_count = 0

    async def sink(self, batch):
        self.call_count += 1
        await wait_until(lambda: self.is_accepting)
        self.texts += [post.text for post in batch.posts]
        self.unreadable += batch.unreadable

    def get_checkpoints(self):
        return [value for name, value in self.saved.items() if not name.endswith(":crashes")]

    async def load(self, name):
        return self.saved.get(name)

    async def save(self, name, value):
        self.saved[name] = json.loads(json.dumps(value))


async def wait_until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


@asynccontextmanager
async def watch_directory(path, recorder, **options):
    source = directory.DirectorySource(path, FileOptions(**options), 0.02, 100)
    task = asyncio.create_task(source.run(recorder.sink, recorder))
    yield
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def send_marker(path, recorder, name):
    """Files are read in name order, so all other files are processed before the marker."""
    before = recorder.get_checkpoints()
    (path / f"z{name}").write_text(name)
    await wait_until(lambda: name in recorder.texts and recorder.get_checkpoints() != before)
    recorder.texts.remove(name)
    (path / f"z{name}").unlink()


def test_each_file_is_read_once_across_restarts(tmp_path):
    async def run_scenario():
        recorder = RecordingSink()
        for name in ("a.txt", "b.txt.part", ".hidden", "~$lock.xlsx"):
            (tmp_path / name).write_text(name)
        for marker in ("first", "second"):
            async with watch_directory(tmp_path, recorder):
                await send_marker(tmp_path, recorder, marker)
        assert recorder.texts == ["a.txt"]

    asyncio.run(run_scenario())


def test_file_is_read_only_after_its_size_is_stable(tmp_path, monkeypatch):
    source = directory.DirectorySource(tmp_path, FileOptions(), 10, 100)

    def list_stable_files(seconds):
        monkeypatch.setattr(directory.time, "monotonic", lambda: seconds)
        return [path.name for _, path in source._select_stable_files(source._list_files())]

    (tmp_path / "a").write_text("half a po")
    assert list_stable_files(0) == list_stable_files(9) == []
    (tmp_path / "a").write_text("half a post no more")
    assert list_stable_files(11) == list_stable_files(20) == []
    assert list_stable_files(21) == ["a"]


def test_file_is_checkpointed_only_after_its_posts_are_durable(tmp_path):
    async def run_scenario():
        recorder = RecordingSink()
        recorder.is_accepting = False
        (tmp_path / "a.txt").write_text("kept")
        async with watch_directory(tmp_path, recorder):
            await wait_until(lambda: recorder.call_count)
        assert not recorder.get_checkpoints()
        recorder.is_accepting = True
        async with watch_directory(tmp_path, recorder):
            await wait_until(recorder.get_checkpoints)
        assert recorder.texts == ["kept"]

    asyncio.run(run_scenario())


def test_rejected_file_is_retried_only_when_the_options_change(tmp_path, caplog):
    async def run_scenario():
        recorder = RecordingSink()
        (tmp_path / "a.csv").write_text("text,date\nitchy,01/02/2024")
        for marker, order in (("first", None), ("second", None), ("third", "day-first")):
            async with watch_directory(tmp_path, recorder, date_order=order):
                await send_marker(tmp_path, recorder, marker)
        assert (recorder.texts, len(recorder.unreadable)) == (["itchy"], 1)

    asyncio.run(run_scenario())
    assert "a.csv:2: The date 01/02/2024 is ambiguous" in caplog.text


def test_keep_is_rejected_in_directory_settings():
    with pytest.raises(ValidationError, match="own source"):
        DirectorySettings(keep="findings")


def test_a_file_that_crashes_its_reader_is_skipped_until_it_changes(tmp_path, monkeypatch):
    read_files = directory.read_files

    def read_with_fault(paths, *arguments, **options):
        yield from read_files(paths, *arguments, **options)
        if paths[0].read_text() == "fatal":
            raise MemoryError

    async def run_scenario():
        recorder = RecordingSink()
        (tmp_path / "a").write_text("fatal")
        for _ in range(directory.MAX_CRASH_COUNT):
            source = directory.DirectorySource(tmp_path, FileOptions(), 0.02, 100)
            with pytest.raises(MemoryError):
                await asyncio.wait_for(source.run(recorder.sink, recorder), 30)
        async with watch_directory(tmp_path, recorder):
            await send_marker(tmp_path, recorder, "marker")
            (tmp_path / "a").write_text("corrected")
            await wait_until(lambda: "corrected" in recorder.texts)
        [letter] = recorder.unreadable
        assert (letter.origin, letter.reason) == (str(tmp_path / "a"), CRASH_REASON)

    monkeypatch.setattr(directory, "read_files", read_with_fault)
    asyncio.run(run_scenario())
