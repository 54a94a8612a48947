"""The program of one job slot. It forks into a worker, which does the tasks, and its parent, the keeper.

The keeper waits until the worker dies or the coordinator closes the socket, and then kills all its descendants.
"""

import contextlib
import os
import select
import signal
import subprocess
import sys
import traceback
from multiprocessing.connection import Connection

from harness.core.errors import EXPLAINED, explain
from harness.execution.link import Cancelled, CleanupCommand, Link, NoResult, SharedDeadline
from harness.execution.processes import KILL_SECONDS, Reaper, adopt_orphans, set_mark


def main(descriptor: str, deadline_descriptor: str, mark: str) -> None:
    set_mark(int(mark))
    connection = Connection(int(descriptor))
    os.set_inheritable(connection.fileno(), False)
    deadline = SharedDeadline(int(deadline_descriptor))
    os.close(int(deadline_descriptor))
    # A CI service may signal every process of a job, but only the coordinator must act on that.
    # An empty handler is used because a case would inherit SIG_IGN.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    adopt_orphans()
    worker_ended, held_by_worker = os.pipe()
    cleanup_command = CleanupCommand()
    if os.fork() == 0:
        try:
            _serve(connection, Link(connection, deadline, cleanup_command))
        except Exception:
            sys.excepthook(*sys.exc_info())
    else:
        os.close(held_by_worker)
        watch = select.poll()
        watch.register(connection, select.POLLHUP)
        watch.register(worker_ended, select.POLLHUP)
        watch.poll()
    Reaper().kill_all()
    if command := cleanup_command.read():
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(command, capture_output=True, timeout=KILL_SECONDS)
    os._exit(0)


def _serve(connection: Connection, link: Link) -> None:
    """Does the tasks that arrive, and sends back each answer, until the coordinator says to stop."""
    adopt_orphans()
    with contextlib.suppress(EOFError, ConnectionError):
        while function := connection.recv():
            link.until_next_task.close()
            try:
                answer = function(link)
            except Cancelled:
                answer = NoResult("stopped while it waited for its turn")
            except EXPLAINED as error:
                answer = NoResult(explain(error))
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                answer = NoResult(f"a bug in gpu-harness, at {place.filename}:{place.lineno}: {error!r}")
            # A worker with a process that survived SIGKILL is not used again, or the next case would be blamed for it.
            has_survivors = Reaper().any_left()
            connection.send((answer, has_survivors))
