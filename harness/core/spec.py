"""The language of `suite.toml`, as types. docs/suites.md says what each key means."""

from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from harness.core.check_keys import Check
from harness.core.keys import Command, Count, Domain, Scalar, Seconds, Table, Words
from harness.vortex.keys import Generation, Recording, VortexSpec

FailureKind = Literal[
    "abort", "signal", "timeout", "exit", "output", "trace", "golden", "lockstep", "perf",
    "files", "expect", "sql", "timemory", "causal", "agree", "metric", "python", "command",
]  # fmt: skip
ToolMode = Literal["", "run", "sample", "rewrite", "instrument", "causal"]


class Variable(Table, frozen=True):
    env: str = ""
    default: Scalar | None = None


class BuildSpec(Table, frozen=True):
    sources: Words = ()
    flags: Words = ()
    compiler: str = ""
    hsa: bool | None = None
    command: tuple[str | Command, ...] = ()
    output: str = ""
    inputs: Words = ()
    env: dict[str, str] = {}
    timeout: Seconds = 1800


class Requires(Table, frozen=True):
    gpu: bool = False
    hsa: bool = False
    arch: str = ""
    rocm: str = ""
    programs: Words = ()
    vortex: tuple[Generation, ...] = ()
    vortex_compiler: bool = False


class ExpectFailure(Table, frozen=True):
    kind: FailureKind
    regex: str = ""


class CaseSpec(Table, frozen=True):
    name: str = ""
    extends: str = ""
    matrix: dict[str, Annotated[tuple[Scalar | dict[str, Any], ...], Meta(min_length=1)]] = {}
    vars: dict[str, Scalar] = {}
    tags: Words = ()
    requires: Requires = Requires()

    run: Words = ()
    before: tuple[Command, ...] = ()
    cwd: str = ""
    launcher: Words = ()
    tool: str = "none"
    tool_args: Words = ()
    tool_mode: ToolMode = ""
    ranks: Annotated[int, Meta(ge=1)] | None = None
    may_lack: tuple[Domain, ...] = ()
    strict: bool = False
    vortex: VortexSpec = VortexSpec()
    replay: Recording | tuple[Recording, ...] = ()
    env: dict[str, str] = {}
    pass_env: Words = ()
    gpus: Count = 0
    exclusive: bool = False

    timeout: Seconds = 300
    idle_timeout: Seconds | None = None
    grace: Annotated[float, Meta(ge=0, le=1e7)] = 5
    output_limit: Annotated[int, Meta(ge=1024)] = 32 << 20
    watch: Words = ()

    exit_code: Annotated[int, Meta(ge=0, le=255)] = 0
    pass_regex: Words = ()
    fail_regex: Words = ()
    skip_regex: Words = ()
    ignore_regex: Words = ()
    abort_patterns: bool = True
    check: tuple[Check, ...] = ()

    retries: Count = 0
    xfail: str = ""
    expect_failure: ExpectFailure | None = None

    @property
    def is_meant_to_fail(self) -> bool:
        return bool(self.xfail or self.expect_failure)

    @property
    def recordings(self) -> tuple[Recording, ...]:
        """One for each driver. A single one stands for all if its name holds `{driver}`."""
        if not isinstance(self.replay, Recording):
            return self.replay
        log = self.replay.log
        drivers = self.vortex.drivers if "{driver}" in log else [""]
        return tuple(replace(self.replay, log=log.replace("{driver}", driver)) for driver in drivers)


class SuiteSpec(Table, frozen=True):
    """Cases stay plain tables here, because layers merge before their defaults apply."""

    description: str = ""
    golden_dir: str = ""
    vars: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    template: dict[str, dict[str, Any]] = {}
    build: dict[str, dict[str, Any]] = {}
    case: tuple[dict[str, Any], ...] = ()
