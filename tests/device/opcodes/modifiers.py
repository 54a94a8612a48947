"""Packed arithmetic, and the ways to modify an operand or a result."""

import math

from tests.device.opcodes.cases import FILLER
from tests.device.opcodes.floats import fma, mad
from tests.device.opcodes.numbers import (
    F16,
    F32,
    F64,
    I64,
    U16,
    U32,
    field,
    greatest,
    least,
    put,
    signed,
    type_in,
)
from tests.device.opcodes.vector import FLAG, vector

PARTS = {
    "BYTE_0": (0, 8),
    "BYTE_1": (8, 8),
    "BYTE_2": (16, 8),
    "BYTE_3": (24, 8),
    "WORD_0": (0, 16),
    "WORD_1": (16, 16),
}
INLINE_FLOATS = (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0)


class Pair:
    """Two 16-bit values in a register, the low one first."""

    width = 32

    def __init__(self, half):
        self.half = half
        self.edges = [self.join(*pair) for pair in zip(half.edges, half.edges[5:] + half.edges[:5], strict=True)]

    @staticmethod
    def join(low, high):
        return high << 16 | low

    def decode(self, bits):
        return self.half.decode(bits), self.half.decode(bits >> 16)

    def encode(self, values):
        return self.join(*map(self.half.encode, values))

    def same(self, left, right, ulps):
        return self.half.same(left, right, ulps) and self.half.same(left >> 16, right >> 16, ulps)


def packed(name, model, count=2, suffix=""):
    pair = Pair(type_in(name))
    return vector(name, lambda *pairs: map(model, *pairs), pair, [pair] * count, suffix=suffix)


def packed_and_clamped(name, model, count=2):
    yield packed(name, model, count)
    yield packed(name, lambda *values: type_in(name).saturate(model(*values)), count, "clamp")


def packed_arithmetic():
    for type_ in ("i16", "u16"):
        yield from packed_and_clamped(f"v_pk_mad_{type_}", lambda a, b, c: a * b + c, 3)
        yield from packed_and_clamped(f"v_pk_add_{type_}", lambda a, b: a + b)
        yield from packed_and_clamped(f"v_pk_sub_{type_}", lambda a, b: a - b)
        yield packed(f"v_pk_min_{type_}", min)
        yield packed(f"v_pk_max_{type_}", max)
    yield packed("v_pk_mul_lo_u16", lambda a, b: a * b)
    yield packed("v_pk_lshlrev_b16", lambda a, b: b << a % 16)
    yield packed("v_pk_lshrrev_b16", lambda a, b: b >> a % 16)
    yield packed("v_pk_ashrrev_i16", lambda a, b: b >> a % 16)
    yield packed("v_pk_fma_f16", fma, 3)
    yield packed("v_pk_add_f16", lambda a, b: a + b)
    yield packed("v_pk_mul_f16", lambda a, b: a * b)
    yield packed("v_pk_min_f16", least)
    yield packed("v_pk_max_f16", greatest)
    yield packed("v_pk_add_f16", lambda a, b: to_unit(a + b), suffix="clamp")

    halves = Pair(F16)
    crossed = "op_sel:[1,0] op_sel_hi:[0,0] neg_lo:[0,1] neg_hi:[1,0]"
    yield vector("v_pk_add_f16", lambda a, b: (a[1] - b[0], b[0] - a[0]), halves, [halves] * 2, suffix=crossed)
    yield vector("v_pk_mul_f16", lambda a: (a[0] * 2, a[1] * 2), halves, [halves], text="v12, v0, 2.0 op_sel_hi:[1,0]")


def mixed_precision():
    def model(a, b, c):
        return mad(F32)(-a[1], abs(b), c[0])

    halves, old = Pair(F16), F16.decode(FILLER)
    sources, text = [halves, F32, halves], "v12, -v0, |v4|, v8 op_sel:[1,0,0] op_sel_hi:[1,0,1]"
    yield vector("v_mad_mix_f32", model, F32, sources, text=text)
    yield vector("v_mad_mixlo_f16", model, F16, sources, text=text, keeps_high=True)
    yield vector("v_mad_mixhi_f16", lambda a, b, c: (old, model(a, b, c)), halves, sources, text=text)


def to_unit(x):
    return min(x, 1) if x > 0 else 0


def long_encodings():
    yield vector("v_add_f16", lambda a, b: -a + abs(b), text="v12, -v0, |v4|")
    yield vector("v_add_f32", lambda a, b: -a + abs(b), text="v12, -v0, |v4|")
    yield vector("v_add_f64", lambda a, b: -abs(a) - b, text="v[12:13], -|v[0:1]|, -v[4:5]")
    yield vector(
        "v_cndmask_b32", lambda a, b, flag: abs(b) if flag else -a, F32, [F32, F32, FLAG], text="v12, -v0, |v4|, vcc"
    )
    for type_ in ("f16", "f32", "f64"):
        yield vector(f"v_mul_{type_}", lambda a, b: to_unit(a * b), suffix="clamp")
    shorts, old = Pair(U16), U16.decode(FILLER)
    yield vector(
        "v_mad_u16", lambda a, b, c: (old, a[1] * b[0] + c[1]), shorts, [shorts] * 3, suffix="op_sel:[1,0,1,1]"
    )


def constants():
    for value in (0, 64, -1, -16, 65, -17):
        yield vector("v_xor_b32", lambda a, value=value: a ^ value, text=f"v12, {value}, v0")
    yield vector("v_ashrrev_i64", lambda a: -16 >> a % 64, I64, [U32], text="v[12:13], v0, -16")
    for value in INLINE_FLOATS:
        yield vector("v_mul_f16", lambda a, value=value: a * value, text=f"v12, {value}, v0")
        yield vector("v_mul_f32", lambda a, value=value: a * value, text=f"v12, {value}, v0")
        yield vector("v_mul_f64", lambda a, value=value: a * value, text=f"v[12:13], {value}, v[0:1]")
    yield vector("v_mul_f32", lambda a: a * F32.round(0.5 / math.pi), text="v12, 0.15915494, v0")
    yield vector("v_floor_f64", lambda _: -101, text="v[12:13], -100.5")  # a literal is the high half of a double


def parts_of_registers():
    for name, (low, count) in PARTS.items():
        yield vector(
            "v_sub_u32_sdwa",
            lambda a, b, low=low, count=count: signed(a >> low, count) - field(b, low, count),
            text=f"v12, sext(v0), v4 src0_sel:{name} src1_sel:{name}",
        )
        results = {
            "PAD": lambda a, low=low, count=count: put(0, a, low, count),
            "SEXT": lambda a, low=low, count=count: signed(a, count) << low,
            "PRESERVE": lambda a, low=low, count=count: put(FILLER, a, low, count),
        }
        for unused, model in results.items():
            yield vector("v_mov_b32_sdwa", model, U32, [U32], suffix=f"dst_sel:{name} dst_unused:UNUSED_{unused}")
    text = "v12, -v0, 2.0 dst_unused:UNUSED_PAD src0_sel:WORD_1"
    yield vector("v_mul_f16_sdwa", lambda a: -a[1] * 2, F16, [Pair(F16)], text=text)


def flushed_denormals():
    for name, type_, first_bit in (("f32", F32, 4), ("f64", F64, 6), ("f16", F16, 6)):
        flush, mode = type_.flush, f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, {first_bit}, 2)"
        case = vector(f"v_mul_{name}", lambda a, b, flush=flush: flush(flush(a) * flush(b)))
        case.instructions = f"{mode}, 0; {case.instructions}; {mode}, 3"
        yield case


def cases():
    yield from [
        *packed_arithmetic(),
        *mixed_precision(),
        *long_encodings(),
        *constants(),
        *parts_of_registers(),
        *flushed_denormals(),
    ]
