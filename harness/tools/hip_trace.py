"""The tool `hip-trace`: as `hsa-trace`, but for HIP calls, kernels, copies and markers."""

from harness.device.tracer import require_hip_headers
from harness.machine import Machine
from harness.tools.hsa_trace import HsaTrace
from harness.tools.tool import HIP_TRACE


class HipTrace(HsaTrace):
    """Each tracer sees from the case's `tool` that HIP is meant, so the same holds under --tool."""

    name = HIP_TRACE

    @classmethod
    def describe(cls, machine: Machine) -> str:
        require_hip_headers(machine.runtime)
        return super().describe(machine)
