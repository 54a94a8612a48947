"""A job slot. It is two processes: one does the tasks, and its keeper cleans up, however stuck the first one is."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import traceback
from multiprocessing.connection import Connection

from harness.core.errors import HarnessError, explain
from harness.execution.link import Cancelled, CleanupCommand, Link, NoResult
from harness.execution.processes import KILL_SECONDS, Reaper, adopt_orphans


def main(descriptor: str) -> None:
    connection = Connection(int(descriptor))
    os.set_inheritable(connection.fileno(), False)
    # A signal to every process of a CI job is the coordinator's to act on. Handlers, unlike SIG_IGN, end at exec.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    adopt_orphans()
    while_alive, held_by_child = os.pipe()
    cleanup_command = CleanupCommand()
    if os.fork() == 0:
        try:
            _serve(connection, cleanup_command)
        except Exception:
            sys.excepthook(*sys.exc_info())
    else:
        os.close(held_by_child)
        watch = select.poll()
        watch.register(connection, select.POLLHUP)
        watch.register(while_alive, select.POLLHUP)
        watch.poll()
    Reaper().kill_all()
    if command := cleanup_command.read():
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(command, capture_output=True, timeout=KILL_SECONDS)
    os._exit(0)


def _serve(connection: Connection, cleanup_command: CleanupCommand) -> None:
    adopt_orphans()
    link = Link(connection, cleanup_command)
    with contextlib.suppress(EOFError, ConnectionError):
        while function := connection.recv():
            try:
                answer = function(link)
            except Cancelled:
                answer = NoResult("stopped while it waited for its turn")
            except (HarnessError, OSError) as error:
                answer = NoResult(explain(error))
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                answer = NoResult(f"a bug in gpu-harness, at {place.filename}:{place.lineno}: {error!r}")
            # A process that would not die must not be counted as the next case's.
            is_spent = Reaper().any_left()
            connection.send((answer, is_spent))
