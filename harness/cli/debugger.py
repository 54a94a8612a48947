"""Hands the terminal to a debugger."""

import signal
import subprocess

from harness.cli.signals import Interruptions
from harness.commands.debug import debugger_for
from harness.core.errors import HarnessError
from harness.core.keys import Words
from harness.core.text import for_console
from harness.execution.repro import Invocation
from harness.runner.events import Listener
from harness.runner.options import Options


class _Notes(Listener):
    def noted(self, text: str) -> None:
        print(for_console(text), flush=True)

    def build_finished(self, name: str) -> None:
        self.noted(f"BUILT {name}")


def debug(options: Options, gdb_args: Words) -> int:
    """Returns the debugger's exit code."""
    with Interruptions() as interruptions:
        try:
            with debugger_for(options, gdb_args, _Notes(), interruptions.stop) as debugger:
                return _wait_for(debugger)
        except HarnessError:
            if interruptions.first:
                return 128 + interruptions.first
            raise


def _wait_for(debugger: Invocation) -> int:
    with subprocess.Popen(debugger.command, env=debugger.env, cwd=debugger.cwd) as process:
        # Ctrl-C is the debugger's, which gets it from the terminal. `Interruptions` puts the old handlers back.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        code = process.wait()
    return code if code >= 0 else 128 - code
