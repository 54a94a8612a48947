"""The keys that Vortex adds to a case, and their defaults."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

from msgspec.structs import replace

from harness.core.errors import HarnessError, NotApplicable
from harness.core.spec import CaseSpec, Layer, Recording, Requires
from harness.vortex import validation
from harness.vortex.keys import COMPILER_VARIABLES, Generation, VortexSpec
from harness.vortex.patterns import FAIL_REGEX, PASS_REGEX
from harness.vortex.tree import find_tree


class VortexRequires(Requires, frozen=True):
    vortex: tuple[Generation, ...] = ()
    vortex_compiler: bool = False
    pocl: bool = False
    xlen: Literal[32, 64] | tuple[Literal[32, 64], ...] = ()

    @property
    def xlens(self) -> tuple[int, ...]:
        return self.xlen if isinstance(self.xlen, tuple) else (self.xlen,)


class VortexCaseSpec(CaseSpec, frozen=True):
    """A case of the tool `vortex`, or one that names any of Vortex's keys."""

    requires: VortexRequires = VortexRequires()
    vortex: VortexSpec = VortexSpec()
    replay: Recording | tuple[Recording, ...] = ()

    @property
    def recordings(self) -> tuple[Recording, ...]:
        """`replay` as a list. A single recording with `{driver}` in its name stands for one for each driver."""
        if not isinstance(self.replay, Recording):
            return self.replay
        log = self.replay.log
        if "{driver}" not in log:
            return (self.replay,)
        return tuple(replace(self.replay, log=log.replace("{driver}", driver)) for driver in self.vortex.drivers)

    @classmethod
    def is_needed_for(cls, table: Layer) -> bool:
        keys = {*table, *table.get("requires", ())}
        return table.get("tool") == "vortex" or bool(keys & {"vortex", "replay", "vortex_compiler", "pocl", "xlen"})

    @classmethod
    def with_defaults(cls, table: Layer, axes: Mapping[str, str]) -> Layer:
        if table.get("tool") != "vortex":
            return table
        own = table.get("vortex", {})
        own = own | _keys_from_axes(own, axes)
        is_assembly = "random" in own or "assembly" in own
        if is_assembly:  # it checks nothing itself
            table = {"check": [{"kind": "lockstep"}]} | table
        vortex = _defaults_for_checks(table) | own
        if _needs_late_paths(vortex, table.get("env", {})):
            vortex["in_place"] = True
        prints_no_pass_line = is_assembly or "target" in vortex or "run" in table
        return table | {
            "vortex": vortex,
            "pass_regex": table.get("pass_regex", [] if prints_no_pass_line else [PASS_REGEX]),
            "fail_regex": [*table.get("fail_regex", ()), *FAIL_REGEX],
        }

    def own_placeholders(self) -> dict[str, str]:
        if self.tool != "vortex":
            return {}
        tree = find_tree()
        xlen = tree.xlen if tree else 32
        return {
            "driver": "{driver}",  # it stays as it is, until each step fills in its own driver
            "xlen": str(xlen),
            "xsize": str(xlen // 8),
            "vortex_build": tree.folder if tree else "",
        }

    def shard_group(self) -> str:
        if self.tool != "vortex" or self.run:
            return ""
        return self.vortex.configuration

    def validate(self) -> None:
        if self.tool == "vortex":
            validation.validate(self, self.vortex, self.recordings)
        elif self.replay or self.vortex != VortexSpec():
            key = "replay" if self.replay else "vortex"
            raise HarnessError(f'`{key}` has no effect without tool = "vortex"; set it')
        else:
            super().validate()

    def check_own_requirements(self) -> None:
        requires = self.requires
        if not (requires.vortex or requires.vortex_compiler or requires.pocl or requires.xlens):
            return
        tree = find_tree()
        if not tree:
            return
        if requires.vortex and tree.generation not in requires.vortex:
            raise NotApplicable(f"is for Vortex {' or '.join(requires.vortex)}; found {tree.generation}")
        if requires.vortex_compiler and not tree.compiler.exists():
            raise NotApplicable(f"is for trees that have Vortex's kernel compiler; there is no {tree.compiler}")
        if requires.pocl and not tree.pocl.exists():
            raise NotApplicable(f"is for trees that have PoCL; there is no {tree.pocl}")
        if requires.xlens and tree.xlen not in requires.xlens:
            raise NotApplicable(f"is for RV{requires.xlens[0]} trees; found RV{tree.xlen}")

    def with_absolute_paths(self, suite: Path) -> Self:
        vortex = self.vortex
        if vortex.app.startswith("."):
            vortex = replace(vortex, app=os.path.normpath(suite / vortex.app))
        if vortex.assembly:
            vortex = replace(vortex, assembly=os.path.normpath(suite / vortex.assembly))
        recordings = tuple(replace(recording, log=str(suite / recording.log)) for recording in self.recordings)
        return replace(super().with_absolute_paths(suite), vortex=vortex, replay=recordings)


def as_vortex_case(spec: CaseSpec) -> VortexCaseSpec:
    """The spec of a case whose tool is `vortex`, with its full type."""
    assert isinstance(spec, VortexCaseSpec)
    return spec


def _defaults_for_checks(table: Layer) -> Layer:
    """The drivers and the debug level that the case's checks need."""
    kinds = {check["kind"] for check in table.get("check", ())}
    has_two_recordings = isinstance(table.get("replay"), list) and len(table["replay"]) == 2
    defaults: Layer = {"driver": "simx", "debug": 0}
    if "lockstep" in kinds or "parity" in kinds or has_two_recordings:
        defaults["driver"] = ["simx", "rtlsim"]
    if "lockstep" in kinds or "instructions" in kinds:
        defaults["debug"] = 3
    return defaults


def _needs_late_paths(vortex: Layer, env: Mapping[str, str]) -> bool:
    """Whether the simulator's build depends on `{work}` or `{build.NAME}`, which are not known when builds start."""
    settings = [vortex.get(key) for key in ("app", "dir", "configs", "extra_configs")]
    settings += [env.get(name) for name in COMPILER_VARIABLES]
    return "{work}" in str(settings) or "{build." in str(settings)


def _keys_from_axes(own: Layer, axes: Mapping[str, str]) -> Layer:
    """The keys of `vortex` that matrix axes of the same name set. A key that uses `{AXIS}` itself is left alone."""
    keys: Layer = {}
    for axis, value in axes.items():
        uses_the_axis = "{" + axis + "}" in str(own.get(axis))
        if axis not in VortexSpec.__struct_fields__ or uses_the_axis:
            continue
        if axis in ("args", "configs", "extra_configs"):
            keys[axis] = value.split()
        else:
            keys[axis] = value
    return keys
