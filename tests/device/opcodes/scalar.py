"""Scalar arithmetic and control. The wave runs the instructions once for each lane's values."""

import operator

from tests.device.opcodes.cases import FILLER, WAVE, Case, Lane, combinations, each_lane, parameters
from tests.device.opcodes.numbers import (
    I32,
    TYPES,
    U32,
    U64,
    Integer,
    field,
    first_one_from_high,
    first_one_from_low,
    put,
    reverse,
    signed,
    type_in,
)

# a is s[44:45], b is s[46:47], c is EXEC, d is s[48:49], and the flag is SCC.
FOR_EACH_LANE = """
    s_mov_b32 s40, 0
    1: v_readlane_b32 s44, v0, s40; v_readlane_b32 s45, v1, s40; v_readlane_b32 s46, v4, s40
    v_readlane_b32 s47, v5, s40; v_readlane_b32 s48, v12, s40; v_readlane_b32 s49, v13, s40
    v_readlane_b32 exec_lo, v8, s40; v_readlane_b32 exec_hi, v9, s40; v_readlane_b32 s41, v16, s40; s_cmp_lg_u32 s41, 0
    {}
    s_cselect_b32 s41, 1, 0; s_mov_b64 s[42:43], exec; s_lshl_b64 exec, 1, s40
    v_mov_b32 v16, s41; v_mov_b32 v12, s48; v_mov_b32 v13, s49; v_mov_b32 v8, s42; v_mov_b32 v9, s43
    s_add_u32 s40, s40, 1; s_cmp_lt_u32 s40, 64; s_cbranch_scc1 1b; s_mov_b64 exec, -1
"""
FIELDS = Integer(32, False, [count << 16 | low for count in (0, 1, 8, 31, 32, 64) for low in (0, 5, 31, 60)])
IMMEDIATES = (0, 1, 0x7FFF, 0x8000, 0xFFFF)
RELATIONS = {"lg": operator.ne} | {name: getattr(operator, name) for name in ("eq", "gt", "ge", "lt", "le")}
LOGIC = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}


def register(first, type_):
    return f"s[{first}:{first + 1}]" if type_.width == 64 else f"s{first}"


def scalar(name, model, result=None, *, text=None, around="{}", scc=None, **types):
    """The model's parameters are named after a Lane's registers. `types` has those that differ from the name's.

    `scc` gives the new SCC from the model's exact result. A model that returns a bool writes only SCC.
    """
    names = parameters(model)
    inputs = {key: types.get(key) or type_in(name) for key in names if key != "flag"}
    result = result or type_in(name)
    lanes = [
        Lane(**dict(zip(["flag", *inputs], values, strict=True)))
        for values in combinations([0, 1], *(type_.edges for type_ in inputs.values()))
    ]

    def evaluate(lane):
        values = {key: type_.decode(getattr(lane, key)) for key, type_ in inputs.items()} | {"flag": lane.flag}
        return model(**{key: values[key] for key in names}), values

    def after(lane):
        value, values = evaluate(lane)
        if isinstance(value, bool):
            return lane._replace(flag=int(value))
        flag = int(scc(value, result, values)) if scc else lane.flag
        return lane._replace(d=put(lane.d, value, 0, result.width), flag=flag)

    words = [] if isinstance(evaluate(lanes[0])[0], bool) else [register(48, result)]
    words += [register(first, inputs[key]) for key, first in (("a", 44), ("b", 46)) if key in inputs]
    instructions = f"{name} {', '.join(words) if text is None else text}"
    return Case(instructions, lanes, each_lane(after), FOR_EACH_LANE.format(around))


def nonzero(value, result, _inputs):
    return result.encode(value) != 0


def overflows(value, result, _inputs):
    return result.saturate(value) != value


def chose_first(value, _result, inputs):
    return value != inputs["b"]


def extract(type_):
    def model(a, b):
        low, count = b % type_.width, field(b, 16, 7)
        if count == 0:
            return 0
        return signed(a >> low, count) if type_.is_signed else field(a, low, count)

    return model


def arithmetic():
    for type_ in ("u32", "i32"):
        yield scalar(f"s_add_{type_}", lambda a, b: a + b, scc=overflows)
        yield scalar(f"s_sub_{type_}", lambda a, b: a - b, scc=overflows)
        yield scalar(f"s_min_{type_}", lambda a, b: min(a, b), scc=chose_first)
        yield scalar(f"s_max_{type_}", lambda a, b: max(a, b), scc=chose_first)
        yield scalar(f"s_mul_hi_{type_}", lambda a, b: a * b >> 32)
    yield scalar("s_addc_u32", lambda a, b, flag: a + b + flag, scc=overflows)
    yield scalar("s_subb_u32", lambda a, b, flag: a - b - flag, scc=overflows)
    yield scalar("s_mul_i32", lambda a, b: a * b)
    yield scalar("s_abs_i32", lambda a: abs(a), scc=nonzero)
    yield scalar("s_absdiff_i32", lambda a, b: abs(signed(a - b, 32)), scc=nonzero)
    for shift in (1, 2, 3, 4):
        yield scalar(f"s_lshl{shift}_add_u32", lambda a, b, shift=shift: (a << shift) + b, scc=overflows)
    yield scalar("s_sext_i32_i8", lambda a: signed(a, 8))
    yield scalar("s_sext_i32_i16", lambda a: signed(a, 16), I32, a=I32)
    for halves, (low, high) in {"ll": (0, 0), "lh": (0, 16), "hh": (16, 16)}.items():
        yield scalar(
            f"s_pack_{halves}_b32_b16",
            lambda a, b, low=low, high=high: field(b, high, 16) << 16 | field(a, low, 16),
            U32,
            a=U32,
            b=U32,
        )
    yield scalar("s_add_u32", lambda a: a + 0x12345678, text="s48, s44, 0x12345678", scc=overflows)


def bits(width):
    def whole_quads(a):
        return sum(15 << low for low in range(0, width, 4) if field(a, low, 4))

    ones = (1 << width) - 1
    for name, model in LOGIC.items():
        yield scalar(f"s_{name}_b{width}", model, scc=nonzero)
    yield scalar(f"s_mov_b{width}", lambda a: a)
    yield scalar(f"s_cmov_b{width}", lambda a, d, flag: a if flag else d)
    yield scalar(f"s_cselect_b{width}", lambda a, b, flag: a if flag else b)
    yield scalar(f"s_not_b{width}", lambda a: ~a, scc=nonzero)
    yield scalar(f"s_wqm_b{width}", whole_quads, scc=nonzero)
    yield scalar(f"s_brev_b{width}", lambda a: reverse(a, width))
    yield scalar(f"s_lshl_b{width}", lambda a, b: a << b % width, b=U32, scc=nonzero)
    yield scalar(f"s_lshr_b{width}", lambda a, b: a >> b % width, b=U32, scc=nonzero)
    yield scalar(f"s_ashr_i{width}", lambda a, b: a >> b % width, b=U32, scc=nonzero)
    yield scalar(f"s_bfm_b{width}", lambda a, b: put(0, -1, b % width, a % width), a=U32, b=U32)
    for type_ in (f"u{width}", f"i{width}"):
        yield scalar(f"s_bfe_{type_}", extract(TYPES[type_]), b=FIELDS, scc=nonzero)
    yield scalar(f"s_bcnt0_i32_b{width}", lambda a: width - a.bit_count(), I32, scc=nonzero)
    yield scalar(f"s_bcnt1_i32_b{width}", lambda a: a.bit_count(), I32, scc=nonzero)
    yield scalar(f"s_ff0_i32_b{width}", lambda a: first_one_from_low(a ^ ones), I32)
    yield scalar(f"s_ff1_i32_b{width}", lambda a: first_one_from_low(a), I32)
    yield scalar(f"s_flbit_i32_b{width}", lambda a: first_one_from_high(a, width), I32)
    name = "s_flbit_i32" if width == 32 else "s_flbit_i32_i64"
    yield scalar(name, lambda a: first_one_from_high(max(a, ~a), width), I32)
    for bit in (0, 1):
        yield scalar(f"s_bitset{bit}_b{width}", lambda a, d, bit=bit: put(d, bit, a % width, 1), a=U32)
        yield scalar(f"s_bitcmp{bit}_b{width}", lambda a, b, bit=bit: field(a, b % width, 1) == bit, b=U32)
    result, first, far = (register(number, TYPES[f"b{width}"]) for number in (48, 44, 46))
    yield scalar(f"s_movrels_b{width}", lambda b: b, text=f"{result}, {first}", around="s_mov_b32 m0, 2; {}")
    yield scalar(f"s_movreld_b{width}", lambda a: a, text=f"{far}, {first}", around="s_mov_b32 m0, 2; {}")


def comparisons():
    for relation, holds in RELATIONS.items():
        for type_ in ("i32", "u32", "u64") if relation in ("eq", "lg") else ("i32", "u32"):
            yield scalar(f"s_cmp_{relation}_{type_}", lambda a, b, holds=holds: holds(a, b))


def with_immediate(bits):
    k, text = signed(bits, 16), f"s48, {bits:#x}"
    near = [k - 1, k, k + 1, bits - 1, bits, bits + 1, 1 << 31, (1 << 31) - 1]
    yield scalar("s_movk_i32", lambda: k, text=text)
    yield scalar("s_cmovk_i32", lambda d, flag: k if flag else d, text=text)
    yield scalar("s_addk_i32", lambda d: d + k, text=text, scc=overflows)
    yield scalar("s_mulk_i32", lambda d: d * k, text=text)
    for relation, holds in RELATIONS.items():
        yield scalar(f"s_cmpk_{relation}_i32", lambda d, f=holds: f(d, k), text=text, d=Integer(32, True, near))
        yield scalar(f"s_cmpk_{relation}_u32", lambda d, f=holds: f(d, bits), text=text, d=Integer(32, False, near))


def save_exec(name, model):
    def after(lane):
        new = U64.encode(model(lane.a, lane.c))
        return lane._replace(c=new, d=put(lane.d, lane.c, 0, 64), flag=int(new != 0))

    lanes = [Lane(a=a, c=c) for a, c in combinations(U64.edges, U64.edges)]
    return Case(f"s_{name}_saveexec_b64 s[48:49], s[44:45]", lanes, each_lane(after), FOR_EACH_LANE)


def branch(name, is_taken):
    lanes = [Lane(a=vcc, c=exec_, flag=scc) for vcc, exec_, scc in combinations(*[[0, 1, 1 << 63]] * 2, [0, 1])]
    around = FOR_EACH_LANE.format("s_mov_b64 vcc, s[44:45]; {}; s_mov_b32 s48, 0; 2:")
    after = each_lane(lambda lane: lane if is_taken(lane) else lane._replace(d=put(lane.d, 0, 0, 32)))
    return Case(f"{name} 2f", lanes, after, around)


def gives(instructions, value, around="{}"):
    """They leave this value in s48."""
    after = each_lane(lambda lane: lane._replace(d=put(lane.d, value, 0, 32)))
    return Case(instructions, [Lane()], after, around + "; v_mov_b32 v12, s48")


def control():
    yield branch("s_branch", lambda lane: True)
    yield branch("s_cbranch_scc0", lambda lane: not lane.flag)
    yield branch("s_cbranch_scc1", lambda lane: lane.flag)
    yield branch("s_cbranch_vccz", lambda lane: not lane.a)
    yield branch("s_cbranch_vccnz", lambda lane: lane.a)
    yield branch("s_cbranch_execz", lambda lane: not lane.c)
    yield branch("s_cbranch_execnz", lambda lane: lane.c)

    yield gives("s_getpc_b64 s[44:45]; s_nop 0; s_getpc_b64 s[46:47]", 8, "{}; s_sub_u32 s48, s46, s44")
    # The target is four instructions after s_getpc_b64, so the jump passes over one.
    jump = (
        "s_mov_b32 s48, 1; s_getpc_b64 s[44:45]; s_add_u32 s44, s44, 16; s_addc_u32 s45, s45, 0; {}; s_mov_b32 s48, 2"
    )
    yield gives("s_setpc_b64 s[44:45]", 1, jump)
    yield gives("s_swappc_b64 s[46:47], s[44:45]", 1 - 4, jump + "; s_add_u32 s48, s48, s46; s_sub_u32 s48, s48, s44")

    mode, usual = "hwreg(HW_REG_MODE, 4, 4)", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 8), 0xf0"
    read_mode = "s_getreg_b32 s48, hwreg(HW_REG_MODE, 2, 6)"
    yield gives(f"s_setreg_b32 {mode}, s44; {read_mode}", 0b011000, "s_mov_b32 s44, 0xf6; {}; " + usual)
    yield gives("s_getreg_b32 s48, hwreg(HW_REG_SH_MEM_BASES, 16, 16)", 1)
    for clock in ("s_memtime", "s_memrealtime"):
        advances = "{}; s_sub_u32 s48, s46, s44; s_min_u32 s48, s48, 1"
        wait = "s_movk_i32 s48, 999; 1: s_sub_u32 s48, s48, 1; s_cbranch_scc0 1b"
        yield gives(f"{clock} s[44:45]", 1, advances.format("{}; " + f"{wait}; {clock} s[46:47]"))

    unchanged = each_lane(lambda lane: lane)
    yield Case("s_endpgm", [Lane()], unchanged, "v_mov_b32 v12, 0; {}")  # so the registers are never stored
    # These change no register. The whole programs depend on s_sleep and s_sendmsg for printf, and s_trap for assert.
    for instruction in ("s_nop 7", "v_nop", "s_setprio 3", "s_sleep 127", "s_waitcnt 0", "s_trap 3"):
        yield Case(instruction, [Lane(a=1, flag=1)], unchanged)
    yield Case("s_sendmsg sendmsg(MSG_INTERRUPT)", [Lane()], unchanged, "s_mov_b32 m0, 0; {}")

    def from_other_wave(lanes):
        return [lane._replace(d=lanes[number ^ WAVE].a) for number, lane in enumerate(lanes)]

    exchange = "ds_write_b128 v22, v[0:3]; {}; v_xor_b32 v26, 1024, v22; ds_read_b128 v[12:15], v26"
    yield Case("s_barrier", [Lane(a=FILLER + number) for number in range(2 * WAVE)], from_other_wave, exchange)


def cases():
    yield from [*arithmetic(), *bits(32), *bits(64), *comparisons(), *control()]
    yield from [case for immediate in IMMEDIATES for case in with_immediate(immediate)]
    yield from [save_exec(name, model) for name, model in LOGIC.items()]
    yield from [save_exec("andn1", lambda a, b: ~a & b), save_exec("orn1", lambda a, b: ~a | b)]
