"""Runs the command that lists the tests of a `[[discover]]` table, as it would run a case."""

import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness.core.errors import HarnessError, Unavailable
from harness.core.model import Case, Finding, Verdict
from harness.core.text import shorten
from harness.execution.pool import Pool
from harness.execution.secrets import secrets_in, without_secrets
from harness.report.words import cause
from harness.runner.alone import run_alone
from harness.runner.building import Builds
from harness.runner.events import Listener
from harness.runner.options import Target
from harness.runner.plan import make_plans


@dataclass(frozen=True)
class Lister:
    """Builds and runs listing commands in the pool, on the device that `target` chooses."""

    target: Target
    pool: Pool
    listener: Listener

    def run(self, case: Case, file: str) -> str:
        """Returns the text of a file that the case leaves in its folder. Raises Unavailable or HarnessError."""
        (plan,) = make_plans([case], Target(device=self.target.device))
        if plan.obstacle:
            raise Unavailable(f"cannot list its tests: {plan.obstacle.message}")
        with (
            tempfile.TemporaryDirectory(prefix="gpu-harness-") as temporary,
            Builds(self.pool, self.listener, time.time()) as builds,
        ):
            folder = Path(temporary, "listing")
            result = run_alone(plan, folder, Path(temporary, "gpu-lost.txt"), self.pool, builds)
            if isinstance(result, Finding):
                raise HarnessError(f"cannot list its tests: {result.message}")
            if result.verdict is not Verdict.PASSED:
                result = without_secrets(result, secrets_in(os.environ))
                message = f"cannot list its tests: {cause(result)}"
                if output := " ".join(result.last_output.split()):
                    message += f"; it printed: {shorten(output, 400)}"
                raise HarnessError(message)
            if not (folder / file).is_file():
                raise HarnessError("cannot list its tests: the program wrote no list, so it is not of that framework")
            return (folder / file).read_text("utf-8", "replace")
