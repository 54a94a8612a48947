"""A kernel's grid and workgroup, for the formats that copy them from the arguments of its launch."""

from collections.abc import Sequence

LAUNCHES_IN_WORK_ITEMS = ("hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel")


def launch_sizes(call: str, grid: Sequence[int], workgroup: Sequence[int]) -> dict[str, int]:
    """The fields `grid_x` to `workgroup_z` in work-items, as the other formats have them. Most calls count blocks."""
    sizes = {}
    for axis, extent, per_block in zip("xyz", map(int, grid), map(int, workgroup), strict=True):
        sizes[f"grid_{axis}"] = extent if call in LAUNCHES_IN_WORK_ITEMS else extent * per_block
        sizes[f"workgroup_{axis}"] = per_block
    return sizes
