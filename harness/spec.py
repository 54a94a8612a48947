"""The language of `suite.toml`, as types. docs/suites.md says what each key means."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

Seconds = Annotated[float, Meta(gt=0, le=1e7)]
Count = Annotated[int, Meta(ge=0)]
Words = tuple[str, ...]
Command = Annotated[Words, Meta(min_length=1)]
Scalar = str | int | float | bool
Mode = Literal["events", "count", "order", "exact"]
FailureKind = Literal["abort", "signal", "timeout", "exit", "output", "trace", "golden", "lockstep", "perf"]
Fraction = Annotated[float, Meta(ge=0, lt=1)]
Generation = Literal["2.2", "2.x", "3.0"]
Driver = Literal["simx", "rtlsim", "opae", "xrt", "gpu"]

SHAPE_KEYS = ("clusters", "cores", "warps", "threads")


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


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


class VortexSpec(Table, frozen=True):
    """Numbers and switches may be text, since placeholders are."""

    app: str = ""
    args: Words = ()
    target: str = ""
    dir: str = ""
    driver: str | Words = "simx"
    clusters: int | str = ""
    cores: int | str = ""
    warps: int | str = ""
    threads: int | str = ""
    l2cache: bool | str = False
    l3cache: bool | str = False
    debug: int | str = 0
    perf: int | str = ""
    configs: Words = ()
    build_timeout: Seconds = 3600

    @property
    def drivers(self) -> Words:
        return (self.driver,) if isinstance(self.driver, str) else self.driver

    @property
    def shape(self) -> dict[str, int]:
        return {key: int(getattr(self, key)) for key in SHAPE_KEYS if getattr(self, key) != ""}

    @property
    def caches(self) -> Words:
        return tuple(key for key in ("l2cache", "l3cache") if str(getattr(self, key)).lower() == "true")


class Recording(Table, frozen=True):
    log: str
    exit_code: Annotated[int, Meta(ge=-64, le=255)] = 0
    timed_out: bool = False


class ExpectFailure(Table, frozen=True):
    kind: FailureKind
    regex: str = ""


class GoldenCheck(Table, frozen=True, tag_field="kind", tag="golden"):
    mode: Mode = "order"
    only: Words = ()
    ignore: Words = ()
    any_count: Words = ()
    file: str = ""
    golden: str = ""
    per: tuple[Literal["arch", "rocm"], ...] = ()


class LockstepCheck(Table, frozen=True, tag_field="kind", tag="lockstep"):
    pass


class InstructionsCheck(Table, frozen=True, tag_field="kind", tag="instructions"):
    golden: str = ""


class PerfCheck(Table, frozen=True, tag_field="kind", tag="perf"):
    metrics: Annotated[Words, Meta(min_length=1)] = ("instrs", "cycles")
    tolerance: Fraction = 0.02
    baseline: str = ""


class ParityCheck(Table, frozen=True, tag_field="kind", tag="parity"):
    tolerance: Fraction = 0.05


Check = GoldenCheck | LockstepCheck | InstructionsCheck | PerfCheck | ParityCheck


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
