"""Makes a filled case's relative paths absolute, since it runs in a folder of its own."""

import os
from pathlib import Path

from msgspec.structs import replace

from harness.core.check_keys import CommandCheck
from harness.core.keys import Words
from harness.core.spec import CaseSpec


def anchored(spec: CaseSpec, suite: Path) -> CaseSpec:
    """`./app` is beside the suite if there is one, and otherwise in the working folder, where `before` may make it."""

    def found(command: Words) -> Words:
        is_beside = command and not spec.cwd and "/" in command[0] and (suite / command[0]).is_file()
        return (str(suite / command[0]), *command[1:]) if is_beside else command

    app = spec.vortex.app
    return replace(
        spec,
        run=found(spec.run),
        launcher=found(spec.launcher),
        before=tuple(map(found, spec.before)),
        check=tuple(replace(one, run=found(one.run)) if isinstance(one, CommandCheck) else one for one in spec.check),
        vortex=replace(spec.vortex, app=os.path.normpath(suite / app)) if app.startswith(".") else spec.vortex,
        replay=tuple(replace(recording, log=str(suite / recording.log)) for recording in spec.recordings),
    )
