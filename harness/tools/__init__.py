"""One file for each tracer or profiler. A tool describes commands and what they must deliver, and runs nothing."""

from harness.core.errors import HarnessError
from harness.core.registry import Registry
from harness.core.text import suggest
from harness.tools.tool import Tool

TOOLS: Registry[type[Tool]] = Registry(
    "tools",
    {
        "none": "harness.tools.tool:NoTool",
        "builtin": "harness.tools.builtin:BuiltinTracer",
        "roctracer": "harness.tools.roctracer:Roctracer",
        "rocprof": "harness.tools.rocprof:Rocprof",
        "rocprofv3": "harness.tools.rocprofv3:Rocprofv3",
        "rocprof-sys": "harness.tools.rocprof_sys:RocprofSys",
        "hsa-trace": "harness.tools.hsa_trace:HsaTrace",
        "hip-trace": "harness.tools.hip_trace:HipTrace",
    },
)


def require_known(name: str) -> None:
    if name not in TOOLS:
        raise HarnessError(f"unknown tool '{name}'; {suggest(name, TOOLS)}")
