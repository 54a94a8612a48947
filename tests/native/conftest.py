import pytest

from harness import native
from harness.traces import buffer, perfetto_slices, scanning, source


@pytest.fixture(autouse=True)
def _every_file_is_large(monkeypatch):
    """The scanners read even the smallest file, and many items lie across the end of a block or batch."""
    native.require_library()
    monkeypatch.setattr(scanning, "_LARGE_BYTES", 0)
    monkeypatch.setattr(source, "_BLOCK_BYTES", 3001)
    monkeypatch.setattr(buffer, "_BLOCK_BYTES", 3001)
    monkeypatch.setattr(perfetto_slices, "_EVENTS_IN_A_BATCH", 17)
    monkeypatch.setattr(perfetto_slices, "_EVENTS_IN_A_PIECE", 5)
    monkeypatch.setattr(perfetto_slices, "_PIECES_IN_A_RUN", 13)
