"""The tasks, for `invoke` and `gpu-harness` alike. Each translates its arguments and calls one workflow."""

from harness.cli.program import main, parse_strictly, run_task
from harness.cli.tasks import namespace

__all__ = ["main", "namespace", "parse_strictly", "run_task"]
