"""The tool `hsa-trace`: roctracer where it is installed, and otherwise the built-in tracer."""

from harness.core.errors import Unavailable
from harness.machine import Machine
from harness.tools.builtin import BuiltinTracer
from harness.tools.roctracer import Roctracer
from harness.tools.tool import Tool


class HsaTrace(Tool):
    name = "hsa-trace"
    is_tracer = True

    @classmethod
    def find(cls, machine: Machine) -> Tool:
        try:
            return Roctracer(machine)
        except Unavailable:
            return BuiltinTracer(machine)
