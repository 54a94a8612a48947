"""The value of the task `coverage`, which a plugin measures."""

from harness.core.keys import Words
from harness.core.model import Data


class Coverage(Data, frozen=True):
    """Which instructions some logs of a simulator show. `coverage --json` prints it as it is."""

    isa: str
    logs: int
    executed: dict[str, int]  # how often a warp ran each
    missing: Words
    executed_under_partial_mask: dict[str, int]
    missing_under_partial_mask: Words
