"""Workers' deadlines."""

from operator import methodcaller

from harness.execution import pool
from harness.execution.link import NoResult
from harness.execution.stop import StopRequest


def test_each_deadline_of_a_worker_counts_from_when_it_is_seen():
    worker = pool._Worker()
    for now in (1000, 2000):
        worker.start(methodcaller("extend_deadline", 100, seconds_to_stop=7))
        worker.connection.recv()
        assert [worker.is_late(now + seconds) for seconds in (0, 159, 161)] == [False, False, True]
        assert worker.deadline.seconds_to_stop == 7
    worker.connection.close()
    assert worker.wait_for_keeper() == ()


def test_a_worker_that_misses_its_deadline_is_killed(monkeypatch):
    monkeypatch.setattr(pool, "_MARGIN_SECONDS", 0)
    with pool.Pool(1, StopRequest()) as workers:
        answer = workers.run_one(methodcaller("is_cancelled", wait=60))
    assert answer == NoResult("its worker stopped answering and was killed; a check may be too slow")
