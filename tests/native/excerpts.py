"""Small pieces of real files, with records that are alike, and a made-up log."""

import json
import re

from harness.traces.source import read_whole
from tests.support import DATA

LOGS = ["v2.2/diverge", "v2.x-2025-10/2core-simd2", "v3.0/twice"]
_SIGNS = (b"DEBUG", b"commit", b"decode", b"ibuffer", b"rs1_data", b"CONFIGS", b"[sim]", b"START", b"PERF")


def some_lines(data, chance):
    lines = data.splitlines(keepends=True)
    chosen = chance.sample(lines[1:], min(5, len(lines) - 1))
    return lines[0] + b"".join(chosen) * 4


def some_events(data, chance):
    """A file with little but events, so that the damage falls on them."""
    process = json.loads(data)["rocprofiler-sdk-tool"][0]
    events = [event for events in process["buffer_records"].values() for event in events]
    events = chance.sample(events, 3)
    events[0]["args"] = [{"name": "ptr", "value": "0x7f00"}, {"name": "text", "value": 'a "b" {'}]
    used = {event["kind"] for event in events}
    domains = process["strings"]["buffer_records"][: max(used) + 1]
    for kind, domain in enumerate(domains):
        domain["operations"] = [str(number) for number in range(len(domain["operations"]) if kind in used else 0)]
    strings = {"buffer_records": domains, "marker_api": process["strings"]["marker_api"]}
    small = {"metadata": {"pid": 7}, "strings": strings, "kernel_symbols": [], "buffer_records": {"all": events * 6}}
    return json.dumps({"rocprofiler-sdk-tool": [small]}, separators=chance.choice([(",", ":"), None])).encode()


def first_packets(data, chance):
    at = 0
    for _ in range(120):
        size = re.match(rb"\n([\x80-\xff]*.)", data[at : at + 9], re.S)
        at += size.end() + sum((byte & 0x7F) << 7 * index for index, byte in enumerate(size[1]))
    return data[:at]


def start_of_log(name, driver, count):
    """The first of those lines of a Vortex log that are about instructions and launches."""
    lines = read_whole(DATA / f"vortex/{name}.{driver}.log.xz").splitlines(keepends=True)
    return b"".join([line for line in lines if any(sign in line for sign in _SIGNS)][:count])


def random_program(chance, count):
    """A log in the form of simx 3.0, whose instructions pass masked values through few registers and addresses."""
    opcodes = ["CSRRS", "SPLIT", "PACKLB", "VOTE.ALL", "SHFL.UP", "ADD", "LUI", "SW", "SB", "FSD", "LW", "LHU", "FLD"]
    immediates = ["0xb00", "0xb9f", "0xb20", "0x0", "0x2", "0xffc", "-0x4", "0xfffffffffffffffe", "x5"]
    lines = []
    for uuid in range(1, count):
        if chance.random() < 0.03:
            lines.append("[VXDRV] START")
        mask, opcode = chance.choice(["11", "11", "10", "01"]), chance.choice(opcodes)
        lines.append(f"DEBUG Fetch: cid=0, wid={chance.randrange(2)}, tmask={mask}, PC=0x80 (#{uuid})")
        lines.append(f"DEBUG Instr: {opcode} x5, {chance.choice(immediates)} (#{uuid})")
        for role in chance.choice([["Dest"], ["Src0", "Dest"], ["Src0", "Src1"], ["Src0", "Src1", "Dest"]]):
            lanes = ", ".join(hex(chance.randrange(8, 20)) if bit == "1" else "-" for bit in mask)
            lines.append(f"DEBUG {role} Reg: {chance.choice(['x0', 'x5', 'x6', 'x7', 'f1'])}={{{lanes}}} (#{uuid})")
    return "\n".join([*lines, ""])
