"""The tables of `suite.toml`, as types. docs/suites.md says what each key means."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import Meta
from msgspec.structs import replace

from harness.core.errors import HarnessError
from harness.core.keys import Command, Count, Domain, Globs, Scalar, Seconds, Table, Words

Layer = dict[str, Any]  # the keys of a case as one table of the file gives them, before any are merged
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
    kernels: bool = False
    hsa: bool = False
    arch: Globs = ""
    rocm: str = ""
    programs: Words = ()


class ExpectFailure(Table, frozen=True):
    kind: str
    regex: str = ""


class OnArch(Table, frozen=True):
    """An `xfail` or a `skip` that holds only on some GPU models."""

    reason: Annotated[str, Meta(min_length=1)]
    arch: Annotated[str, Meta(min_length=1)] | Command


class Recording(Table, frozen=True):
    """A log that is replayed in place of a real step, and how that step ended when it was recorded."""

    log: str
    exit_code: Annotated[int, Meta(ge=-64, le=255)] = 0
    timed_out: bool = False


class CheckSpec(Table, frozen=True, tag_field="kind"):
    """The keys of one check. Each kind of check has a subclass, whose tag is the value of `kind`."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def repetitions(self) -> tuple[int, int]:
        """How many warm-ups and how many samples of the case the check needs."""
        return 0, 1

    def own_placeholders(self, work: Path) -> dict[str, str]:
        """The placeholders that only this check's keys may use, given the case's `{work}`."""
        return {}

    def with_absolute_paths(self, case: "CaseSpec", suite: Path) -> Self:
        """A copy in which the paths that are relative to the suite's folder are absolute."""
        return self


class Supervision(Table, frozen=True, forbid_unknown_fields=False):
    """The keys of a case that say how a command is watched, and how it must end."""

    timeout: Seconds = 300
    idle_timeout: Seconds | None = None
    grace: Annotated[float, Meta(ge=0, le=1e7)] = 5
    output_limit: Annotated[int, Meta(ge=1024)] = 32 << 20
    watch: Words = ()
    merge_stderr: bool = False

    exit_code: Annotated[int, Meta(ge=0, le=255)] = 0
    skip_exit_code: Annotated[int, Meta(ge=0, le=255)] | None = None
    pass_regex: Words = ()
    fail_regex: Words = ()
    skip_regex: Words = ()
    ignore_regex: Words = ()
    abort_patterns: bool = True


class CaseSpec(Supervision, frozen=True, forbid_unknown_fields=True):
    """The keys of a case. A plugin that has keys of its own registers a subclass, and overrides the methods."""

    name: str = ""
    extends: str = ""
    matrix: dict[str, Annotated[tuple[Scalar | dict[str, Any], ...], Meta(min_length=1)]] = {}
    vars: dict[str, Scalar] = {}
    tags: Words = ()
    touches: Words = ()
    requires: Requires = Requires()
    skip: str | OnArch = ""
    needs: Words = ()
    after: Words = ()
    cleanup: Words = ()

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
    env: dict[str, str] = {}
    pass_env: Words = ()
    unset_env: Words = ()
    gpus: Count = 0
    exclusive: bool = False
    locks: Words = ()
    slots: Annotated[int, Meta(ge=1)] = 1
    memory_check: bool = True

    check: tuple[CheckSpec, ...] = ()
    retries: Count = 0
    xfail: str | OnArch = ""  # planning replaces a table by its reason, or by nothing
    xfail_strict: bool = True
    expect_failure: ExpectFailure | None = None

    @property
    def is_meant_to_fail(self) -> bool:
        """Whether it must fail wherever it runs."""
        return bool(self.expect_failure or (isinstance(self.xfail, str) and self.xfail))

    @classmethod
    def is_needed_for(cls, table: Layer) -> bool:
        """Whether a case with these keys must be read as this class."""
        return True

    @classmethod
    def with_defaults(cls, table: Layer, axes: Mapping[str, str]) -> Layer:
        """The table with the defaults that depend on its other keys. `axes` has the values of its plain matrix axes."""
        return table

    def own_placeholders(self) -> dict[str, str]:
        """The placeholders that only this kind of case has."""
        return {}

    def shard_group(self) -> str:
        """A key of the slow build that the case shares with others, or nothing. It is the same on every machine."""
        return ""

    def validate(self) -> None:
        """Raises HarnessError if the keys, with their placeholders filled in, do not say what to run."""
        if not self.run:
            raise HarnessError('it needs a command, such as run = ["./app", "--flag"]')

    def check_own_requirements(self) -> None:
        """Raises Unavailable if the machine lacks what a plugin's own keys in `requires` ask for."""

    def with_absolute_paths(self, suite: Path) -> Self:
        """A copy in which the paths that are relative to the suite's folder are absolute."""
        return replace(
            self,
            cwd=str(suite / self.cwd) if self.cwd else self.cwd,
            run=self.with_absolute_program(self.run, suite),
            launcher=self.with_absolute_program(self.launcher, suite),
            before=tuple(self.with_absolute_program(command, suite) for command in self.before),
            check=tuple(check.with_absolute_paths(self, suite) for check in self.check),
        )

    def with_absolute_program(self, command: Words, suite: Path) -> Words:
        """The command, with a program such as `./app` made absolute if the suite's folder has it.

        Otherwise it stays relative to the working folder, where a `before` command may make it.
        """
        if command and not self.cwd and "/" in command[0] and (suite / command[0]).is_file():
            return (str(suite / command[0]), *command[1:])
        return command


class DiscoverSpec(Table, frozen=True):
    """The keys that a `[[discover]]` table has besides those of a case."""

    ctest: str = ""
    gtest: str = ""
    args: Words = ()
    filter: str = ""
    batch: Count = 0
    override: dict[str, dict[str, Any]] = {}


class SuiteSpec(Table, frozen=True):
    """The top level of the file. Cases stay plain tables here, because layers merge before defaults apply."""

    description: str = ""
    golden_dir: str = ""
    include: Words = ()
    vars: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    template: dict[str, dict[str, Any]] = {}
    build: dict[str, dict[str, Any]] = {}
    case: tuple[dict[str, Any], ...] = ()
    discover: tuple[dict[str, Any], ...] = ()
