"""Reading a step's terminal."""

import errno
import os

from harness.execution.output import CappedLog, Console


def test_bytes_that_arrive_after_a_terminals_reported_end_are_read(tmp_path, monkeypatch):
    """Linux does this about once in 10,000 short programs on a busy machine, so the early end here is synthetic."""
    ours, theirs = os.openpty()
    os.write(theirs, b"the last words")
    os.close(theirs)
    real_read = os.read

    def report_the_end_once(*_):
        monkeypatch.setattr(os, "read", real_read)
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    log = CappedLog(tmp_path / "stdout.log", 1000)
    console = Console("stdout.log", ours, log)
    monkeypatch.setattr(os, "read", report_the_end_once)
    assert console.read() == b"the last words"
    assert not console.is_open
    log.close()
    os.close(ours)
    assert log.path.read_bytes() == b"the last words"
