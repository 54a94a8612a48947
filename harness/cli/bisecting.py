"""Runs `bisect` with a console and signal handling, and prints its answer."""

from msgspec.structs import replace

from harness.cli.console import Console
from harness.cli.declaration import Values
from harness.cli.options import target_from
from harness.cli.signals import Interruptions
from harness.commands.bisect.search import Range, bisect
from harness.commands.bisect.trials import Interrupted, Untestable
from harness.core.errors import HarnessError
from harness.core.model import ExitCode
from harness.runner.options import Options, Selection


def run_bisect(values: Values) -> int:
    if not values.good:
        raise HarnessError("--good is required; name a commit at which the case passes")
    options = Options(Selection(values.suite, values.match, variables=dict(values.var)), target_from(values))
    revisions = Range(values.good, values.bad)
    with Interruptions() as interruptions, Console(interruptions.stop) as console:
        try:
            culprit = bisect(options, revisions, values.build or "", values.out, console.say, interruptions.stop)
        except Interrupted as reason:
            console.say(f"No commit was found: {reason}.")
            return interruptions.exit_code(ExitCode.FAILED)
        except Untestable as why:
            raise HarnessError(f"a commit that could be tried before no longer can: {why}") from why
        console.failure(replace(culprit.result, rerun="", bless=""))  # those commands name the worktree, which is gone
        if culprit.untested:
            console.say(f"\nThe earliest commit known to be red is {culprit.description}")
            console.say("\n  ".join(["One before it may be to blame, which could not be tested:", *culprit.untested]))
            return ExitCode.FAILED
        console.say(f"\nThe first red commit is {culprit.description}")
        return ExitCode.PASSED
