"""Finds the AMD GPUs that this process may use, from the kernel driver's topology tree."""

import os
from pathlib import Path

from harness.core.model import Data

VISIBILITY_VARIABLES = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")


class Gpu(Data, frozen=True):
    index: int  # as ROCR_VISIBLE_DEVICES counts
    uuid: str
    arch: str
    render_node: str


def system_root() -> Path:
    """Where /sys and /dev are. Tests point it at a tree of their own."""
    return Path(os.environ.get("GPU_HARNESS_SYSROOT") or "/")


def usable_gpus() -> list[Gpu]:
    """The GPUs that this process can open. A container lists others too, which the runtime does not count."""
    root = system_root()
    if not _opens(root / "dev/kfd"):
        return []
    gpus: list[Gpu] = []
    for node in sorted(root.glob("sys/class/kfd/kfd/topology/nodes/[0-9]*"), key=lambda node: int(node.name)):
        try:
            gpu_id = int((node / "gpu_id").read_text())
            properties = _read_properties(node / "properties")
        except (OSError, ValueError):
            continue  # a cgroup hides it, or it is being removed
        render_node = root / f"dev/dri/renderD{properties.get('drm_render_minor')}"
        if gpu_id and properties.get("simd_count") and _opens(render_node):
            uuid = f"GPU-{properties.get('unique_id', 0):016x}"
            arch = _arch_of(properties.get("gfx_target_version", 0))
            gpus.append(Gpu(len(gpus), uuid, arch, str(render_node)))
    return gpus


def _read_properties(file: Path) -> dict[str, int]:
    """Reads lines of `NAME NUMBER`."""
    return {name: int(number) for name, number in map(str.split, file.read_text().splitlines())}


def _arch_of(target_version: int) -> str:
    """The model's name, such as gfx90a for 90010."""
    major, rest = divmod(target_version, 10000)
    minor, stepping = divmod(rest, 100)
    return f"gfx{major}{minor:x}{stepping:x}"


def visible_gpus() -> list[Gpu]:
    """The usable GPUs that the visibility variables select. HIP's indexes count among those that ROCr's selects."""
    rocr, hip, cuda = map(os.environ.get, VISIBILITY_VARIABLES)
    return _pick(_pick(usable_gpus(), rocr), hip or cuda or None)


def _pick(gpus: list[Gpu], selection: str | None) -> list[Gpu]:
    """The GPUs in a list of indexes and UUIDs. Like the runtime, it stops at the first entry that names no device."""
    if selection is None:
        return gpus
    picked: list[Gpu] = []
    for entry in selection.lower().replace(" ", "").split(","):
        if entry.isdecimal():
            named = gpus[int(entry) : int(entry) + 1]
        else:
            named = [gpu for gpu in gpus if entry.startswith("gpu-") and gpu.uuid.lower().startswith(entry)]
        if len(named) != 1:
            break
        if named[0] not in picked:
            picked += named
    return picked


def _opens(device: Path) -> bool:
    try:
        os.close(os.open(device, os.O_RDWR))
    except OSError:
        return False
    return True


def main() -> None:
    """Prints the GPUs that still open after a fault. It runs as a process, because opening a hung device can block."""
    for gpu in usable_gpus():
        print(gpu.render_node)
