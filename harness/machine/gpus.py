"""Finds the AMD GPUs that this process may use, from the kernel driver's topology tree."""

import os
import re
import time
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from harness.core.model import Data

VISIBILITY_VARIABLES = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
RESET_SECONDS = 30  # how long a GPU may refuse to open while the driver resets it


class Gpu(Data, frozen=True):
    index: int  # as ROCR_VISIBLE_DEVICES counts
    uuid: str
    arch: str
    render_node: str
    node: int = 0  # as the runtime counts CPUs and GPUs together

    def as_seen_with(self, env: Mapping[str, str]) -> "Gpu":
        """This GPU with the model that the runtime reports, which HSA_OVERRIDE_GFX_VERSION may change."""
        override = env.get(f"HSA_OVERRIDE_GFX_VERSION_{self.node}", env.get("HSA_OVERRIDE_GFX_VERSION", ""))
        if version := re.fullmatch(r"(\d{1,3})\.(\d{1,3})\.(\d{1,3})", override.strip()):
            return replace(self, arch=_arch_name(*map(int, version.groups())))
        return self


def system_root() -> Path:
    """Where /sys and /dev are. Tests point it at a tree of their own."""
    return Path(os.environ.get("GPU_HARNESS_SYSROOT") or "/")


def usable_gpus() -> list[Gpu]:
    """The GPUs that this process can open. A container lists others too, which the runtime does not count."""
    root = system_root()
    if not _opens(root / "dev/kfd"):
        return []
    gpus: list[Gpu] = []
    cpu_count = 0
    for node in sorted(root.glob("sys/class/kfd/kfd/topology/nodes/[0-9]*"), key=lambda node: int(node.name)):
        try:
            gpu_id = int((node / "gpu_id").read_text())
            properties = _read_properties(node / "properties")
        except (OSError, ValueError):
            continue  # a cgroup hides it, or it is being removed
        render_node = root / f"dev/dri/renderD{properties.get('drm_render_minor')}"
        if not gpu_id:
            cpu_count += 1
        elif properties.get("simd_count") and _opens(render_node):
            uuid = f"GPU-{properties.get('unique_id', 0):016x}"
            arch = _arch_of(properties.get("gfx_target_version", 0))
            gpus.append(Gpu(len(gpus), uuid, arch, str(render_node), cpu_count + len(gpus)))
    return gpus


def _read_properties(file: Path) -> dict[str, int]:
    """Reads lines of `NAME NUMBER`."""
    return {name: int(number) for name, number in map(str.split, file.read_text().splitlines())}


def _arch_of(target_version: int) -> str:
    """The model's name, such as gfx90a for 90010."""
    major, rest = divmod(target_version, 10000)
    return _arch_name(major, *divmod(rest, 100))


def _arch_name(major: int, minor: int, stepping: int) -> str:
    return f"gfx{major}{minor:x}{stepping:x}"


def visible_gpus() -> list[Gpu]:
    """The usable GPUs that the visibility variables select. HIP's indexes count among those that ROCr's selects."""
    rocr, hip, cuda = map(os.environ.get, VISIBILITY_VARIABLES)
    gpus = usable_gpus()
    if rocr is not None:
        gpus = _pick(gpus, [entry.strip() for entry in rocr.split(",")], stops_at_repeat=True)
    of_hip = cuda if hip is None else hip
    if of_hip is not None:
        gpus = _pick(gpus, of_hip.split(","), stops_at_repeat=False)
    return gpus


def _pick(gpus: list[Gpu], entries: list[str], stops_at_repeat: bool) -> list[Gpu]:
    """The GPUs that indexes and UUIDs name. Like the runtimes, it stops at an entry that is empty or names none."""
    picked: list[Gpu] = []
    for entry in map(str.lower, entries):
        if entry.isdecimal():
            named = gpus[int(entry) : int(entry) + 1]
        else:
            named = [gpu for gpu in gpus if entry.startswith("gpu-") and gpu.uuid.lower().startswith(entry)]
        if len(named) != 1:
            break
        if named[0] not in picked:
            picked += named
        elif stops_at_repeat:
            break
    return picked


def _opens(device: Path) -> bool:
    try:
        os.close(os.open(device, os.O_RDWR))
    except OSError:
        return False
    return True


def main(*render_nodes: str) -> None:
    """Prints each of the render nodes as soon as it opens, which after a fault may take a reset.

    It runs as a process, because opening a hung device can block.
    """
    deadline = time.monotonic() + RESET_SECONDS
    awaited = set(render_nodes)
    while True:
        for render_node in awaited & {gpu.render_node for gpu in usable_gpus()}:
            print(render_node, flush=True)
            awaited.remove(render_node)
        # A reset leaves the device's file in place, so one without a file will not come back.
        if time.monotonic() > deadline or not any(Path(render_node).exists() for render_node in awaited):
            return
        time.sleep(0.2)
