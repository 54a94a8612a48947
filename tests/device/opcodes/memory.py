"""Loads, stores and atomics. Each lane has 16 bytes of memory, which start as c and are read back into c."""

import math
import random
from typing import NamedTuple

from tests.device.opcodes.cases import FILLER, UNDER_EXEC, WAVE, Case, Lane, combinations, each_lane, with_some_disabled
from tests.device.opcodes.numbers import I32, I64, U32, U64, field, greatest, least, put, signed, type_in

_draw = random.Random(5).getrandbits
_VALUES = [0, (1 << 128) - 1, *(int(byte * 16, 16) for byte in ("7f", "80")), *(_draw(128) for _ in range(7))]
LANES = with_some_disabled([Lane(a=a, b=_draw(128), c=c) for a, c in combinations(_VALUES, _VALUES)])


class Form(NamedTuple):
    """One way to address the lane's memory."""

    prefix: str
    memory: str  # the registers with its flat address
    address: str
    rest: str = ""
    setup: str = ""

    def around(self):
        store, load = f"flat_store_dwordx4 {self.memory}, v[8:11]", f"flat_load_dwordx4 v[8:11], {self.memory}"
        return "\n".join([store, self.setup, UNDER_EXEC, load])

    def load(self, name, result):
        return f"{self.prefix}_{name} {result}, {self.address}{self.rest}"

    def store(self, name, data, suffix=""):
        first, second = (data, self.address) if self.prefix == "buffer" else (self.address, data)
        return f"{self.prefix}_{name} {first}, {second}{self.rest}{suffix}"


# s[44:45] is the address of the first lane's memory, and v26 the lane's distance from it.
_FROM_BASE = "v_readfirstlane_b32 s44, v20; v_readfirstlane_b32 s45, v21; v_subrev_u32 v26, s44, v20"
GLOBAL = Form("global", "v[20:21]", "v[20:21]", ", off")
FLAT_FORMS = [Form("flat", memory, memory) for memory in ("v[20:21]", "v[22:23]")]
BUFFER = Form("buffer", "v[20:21]", "v26", ", s[44:47], 0 offen", f"{_FROM_BASE}; s_mov_b64 s[46:47], 0x10000")
OTHER_FORMS = [
    Form("global", "v[20:21]", "v26", ", s[44:45] offset:-8", f"{_FROM_BASE}; v_add_u32 v26, 8, v26"),
    Form("flat", "v[24:25]", "v[24:25]"),
    Form("scratch", "v[24:25]", "v26", ", off offset:-8", "v_add_u32 v26, 8, v24"),
    BUFFER,
]
LDS = Form("ds", "v[22:23]", "v26", " offset:24", "v_subrev_u32 v26, 24, v22")

# The names in global memory and in LDS, the bits in memory, and whether their sign is extended.
LOADS = [
    ("load_ubyte", "read_u8", 8, False),
    ("load_sbyte", "read_i8", 8, True),
    ("load_ushort", "read_u16", 16, False),
    ("load_sshort", "read_i16", 16, True),
    ("load_dword", "read_b32", 32, False),
    ("load_dwordx2", "read_b64", 64, False),
    ("load_dwordx3", "read_b96", 96, False),
    ("load_dwordx4", "read_b128", 128, False),
]
HALF_LOADS = [
    ("load_ubyte_d16", "read_u8_d16", 8, False),
    ("load_sbyte_d16", "read_i8_d16", 8, True),
    ("load_short_d16", "read_u16_d16", 16, False),
]
# The names, the bits in memory, and the first bit of the register that is stored.
STORES = [
    ("store_byte", "write_b8", 8, 0),
    ("store_short", "write_b16", 16, 0),
    ("store_dword", "write_b32", 32, 0),
    ("store_dwordx2", "write_b64", 64, 0),
    ("store_dwordx3", "write_b96", 96, 0),
    ("store_dwordx4", "write_b128", 128, 0),
    ("store_byte_d16_hi", "write_b8_d16_hi", 8, 16),
    ("store_short_d16_hi", "write_b16_d16_hi", 16, 16),
]
UPDATES = {
    "add": lambda old, a, b: old + a,
    "sub": lambda old, a, b: old - a,
    "inc": lambda old, a, b: 0 if old >= a else old + 1,
    "dec": lambda old, a, b: a if old == 0 or old > a else old - 1,
    "and": lambda old, a, b: old & a,
    "or": lambda old, a, b: old | a,
    "xor": lambda old, a, b: old ^ a,
    "min": lambda old, a, b: least(old, a) if isinstance(old, float) else min(old, a),
    "max": lambda old, a, b: greatest(old, a) if isinstance(old, float) else max(old, a),
    "swap": lambda old, a, b: a,
    "wrxchg": lambda old, a, b: a,
    "rsub": lambda old, a, b: a - old,
    "mskor": lambda old, a, b: old & ~a | b,
    "cmpst": lambda old, a, b: b if old == a else old,
    "cmpswap": lambda old, a, b: a if old == b else old,
}


def registers(first, width):
    return f"v[{first}:{first + width // 32 - 1}]" if width > 32 else f"v{first}"


def access(form, instruction, model, lanes=LANES):
    return Case(instruction, lanes, each_lane(lambda lane: model(lane) if lane.enabled else lane), form.around())


def load(form, name, width, is_signed, low=0, written=32):
    def model(lane):
        value = signed(lane.c, width) if is_signed else field(lane.c, 0, width)
        return lane._replace(d=put(lane.d, value, low, max(width, written)))

    return access(form, form.load(name, registers(12, width)), model)


def store(form, name, width, low):
    def model(lane):
        return lane._replace(c=put(lane.c, lane.a >> low, 0, width))

    return access(form, form.store(name, registers(0, width)), model)


def transfers():
    for form in (GLOBAL, *FLAT_FORMS, *OTHER_FORMS, LDS):
        column = 1 if form is LDS else 0
        for *names, width, is_signed in LOADS:
            yield load(form, names[column], width, is_signed)
        for *names, width, is_signed in HALF_LOADS:
            yield load(form, names[column], width, is_signed, 0, 16)
            yield load(form, names[column] + "_hi", width, is_signed, 16, 16)
        for *names, width, low in STORES:
            yield store(form, names[column], width, low)


def atomic(form, instruction, update, type_, returns):
    """The second operand is both in b and next to the first, as LDS and global memory want it."""
    width = type_.width

    def updated(lane):
        return update(*map(type_.decode, (lane.c, lane.a, lane.b)))

    lanes = []
    for number, (old, a) in enumerate(combinations(type_.edges, type_.edges)):
        b = old if number % 3 == 1 else field(FILLER, 0, width)
        lane = Lane(a=a | b << width, b=b, c=put(FILLER, old, 0, width))
        if not math.isnan(updated(lane)):  # hosts differ in the NaNs that they make
            lanes.append(lane)

    def model(lane):
        new = type_.encode(updated(lane))
        return lane._replace(c=put(lane.c, new, 0, width), d=put(lane.d, lane.c, 0, width) if returns else lane.d)

    return access(form, instruction, model, with_some_disabled(lanes))


def global_atomics(suffix, plain, with_sign):
    names = {name: (name, plain) for name in ("swap", "cmpswap", "add", "sub", "and", "or", "xor", "inc", "dec")}
    names |= {"umin": ("min", plain), "umax": ("max", plain), "smin": ("min", with_sign), "smax": ("max", with_sign)}
    for name, (update, type_) in names.items():
        data = registers(0, type_.width * (2 if name == "cmpswap" else 1))
        full_name, result = f"atomic_{name}{suffix}", registers(12, type_.width)
        yield atomic(BUFFER, BUFFER.store(full_name, data), UPDATES[update], type_, returns=False)
        for form in (GLOBAL, *FLAT_FORMS):
            instruction = f"{form.prefix}_{full_name} {result}, {form.address}, {data}{form.rest} glc"
            yield atomic(form, instruction, UPDATES[update], type_, returns=True)


def lds_atomics(width):
    kinds = {"add": "uf" if width == 32 else "u", "sub": "u", "rsub": "u", "inc": "u", "dec": "u"}
    kinds |= {"min": "iuf", "max": "iuf"} | dict.fromkeys(("and", "or", "xor", "mskor", "cmpst", "wrxchg"), "b")
    for name, letters in kinds.items():
        data = registers(0, width) + (f", {registers(4, width)}" if name in ("mskor", "cmpst") else "")
        for letter in letters:
            type_ = type_in(f"{letter}{width}")
            instruction = f"ds_{name}_rtn_{letter}{width} {registers(12, width)}, v26, {data}{LDS.rest}"
            yield atomic(LDS, instruction, UPDATES[name], type_, returns=True)
            if name != "wrxchg":
                yield atomic(LDS, LDS.store(f"{name}_{letter}{width}", data), UPDATES[name], type_, returns=False)


def two_places(width, stride):
    """The second place is the start of c. The first is the middle of c, or for a long stride b, 2,048 bytes on."""
    name = f"2{'st64' if stride == 64 else ''}_b{width}"
    unit = width // 8 * stride
    is_far = stride == 64
    distance = 2048 if is_far else 8
    offsets = f"offset0:{3 + distance // unit} offset1:3"
    form = LDS._replace(setup=f"v_subrev_u32 v26, {3 * unit}, v22")

    def read(lane):
        first = lane.b if is_far else lane.c >> 64
        return lane._replace(d=put(put(lane.d, first, 0, width), lane.c, width, width))

    def write(lane):
        second_stored = put(lane.c, lane.a >> 64, 0, width)
        if is_far:
            return lane._replace(b=put(lane.b, lane.a, 0, width), c=second_stored)
        return lane._replace(c=put(second_stored, lane.a, 64, width))

    for case in (
        access(form, f"ds_read{name} {registers(12, 2 * width)}, v26 {offsets}", read),
        access(form, f"ds_write{name} v26, {registers(0, width)}, {registers(2, width)} {offsets}", write),
    ):
        case.around = f"ds_write_b128 v22, v[4:7] offset:2048; {case.around}; ds_read_b128 v[4:7], v22 offset:2048"
        yield case


def scalar_load(dwords, offset):
    """Reads a to d of the wave's first lane, which are still in memory. d gets the last dword and the first."""

    def expect(lanes):
        after = []
        for number, lane in enumerate(lanes):
            first = lanes[number - number % WAVE]
            memory = first.a | first.b << 128 | first.c << 256 | first.d << 384
            after.append(lane._replace(d=put(put(lane.d, memory >> (dwords - 1) * 32, 0, 32), memory, 32, 32)))
        return after

    name = f"s_load_dwordx{dwords} s[52:{51 + dwords}]" if dwords > 1 else "s_load_dword s52"
    base = "s_sub_u32 s44, s44, 16; s_subb_u32 s45, s45, 0; s_mov_b32 s46, 16"
    around = f"{_FROM_BASE}; {base}; {{}}; v_mov_b32 v12, s{51 + dwords}; v_mov_b32 v13, s52"
    lanes = [Lane(*(_draw(128) for _ in range(4))) for _ in range(2 * WAVE)]
    return Case(f"{name}, s[44:45], {offset}", lanes, expect, around)


def beyond_a_buffer():
    """The buffer ends after the first lane's memory. Reads beyond it give 0."""

    def expect(lanes):
        return [lane._replace(d=put(lane.d, 0 if n % WAVE else lane.a, 0, 32)) for n, lane in enumerate(lanes)]

    around = f"{_FROM_BASE}; s_mov_b64 s[46:47], 16; {{}}"
    return Case(BUFFER.load("load_dword", "v12") + " /* beyond */", [Lane()], expect, around)


def cache_control():
    """There are no caches, so they change nothing."""
    for name in ("dcache_inv", "dcache_wb", "dcache_inv_vol", "dcache_wb_vol"):
        yield access(GLOBAL, f"s_{name}", lambda lane: lane)
    for name in ("buffer_wbinvl1", "buffer_wbinvl1_vol"):
        yield access(GLOBAL, name, lambda lane: lane)


def cases():
    yield from [
        *transfers(),
        *global_atomics("", U32, I32),
        *global_atomics("_x2", U64, I64),
        *lds_atomics(32),
        *lds_atomics(64),
    ]
    yield from [case for width in (32, 64) for stride in (1, 64) for case in two_places(width, stride)]
    yield from [scalar_load(dwords, offset) for dwords in (1, 2, 4, 8, 16) for offset in ("16", "s46")]
    yield from [beyond_a_buffer(), *cache_control()]
