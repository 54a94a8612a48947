"""Chooses the device that a case runs on, and says what the case needs in order to run there."""

from dataclasses import dataclass, field
from pathlib import Path

from harness.core.model import Build
from harness.core.spec import CaseSpec
from harness.device.driver import DRIVER_ENV, driver_build
from harness.execution.environment import layered
from harness.machine import Machine
from harness.machine.gpus import Gpu
from harness.suite.requirements import needs_gpu, suitable_gpus
from harness.tools.tool import Tool


@dataclass(frozen=True)
class Device:
    name: str
    runtime: str = ""
    rocm: str = ""
    arch: str = ""
    env: dict[str, str] = field(default_factory=dict)
    builds: tuple[Build, ...] = ()
    gpus: tuple[Gpu, ...] = ()  # the real ones that the case may use


def choose_device(spec: CaseSpec, tool: Tool, uses_hsa: bool, machine: Machine) -> Device:
    """The tool's own device if it has one, else a GPU if the case can use one, else the driver stand-in or the host."""
    gpus = tuple(suitable_gpus(spec, machine))
    arch = "+".join(sorted({gpu.arch for gpu in gpus}))
    runtime = str(machine.runtime) if uses_hsa else ""
    env = {"LD_LIBRARY_PATH": machine.runtime.lib} if uses_hsa and machine.runtime.library_path else {}

    if name := tool.device_for(spec):
        return Device(name, runtime, arch=arch if name == "gpu" else "", env=env, gpus=gpus)
    if gpus and (uses_hsa or needs_gpu(spec)):
        return Device("gpu", runtime, machine.rocm, arch, env, gpus=gpus)
    if uses_hsa:
        driver = driver_build()
        preload = {"LD_PRELOAD": Path(driver.output).name, "LD_LIBRARY_PATH": driver.folder}
        return Device("cpu-agent", runtime, machine.rocm, env=layered(env, preload, DRIVER_ENV), builds=(driver,))
    return Device("host", gpus=gpus)
