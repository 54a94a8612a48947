"""Vector arithmetic on integers, and comparisons of them."""

import operator

from tests.device.opcodes.cases import UNDER_EXEC, WAVE, Case
from tests.device.opcodes.numbers import (
    I16,
    I32,
    I64,
    TYPES,
    U16,
    U32,
    U64,
    Integer,
    field,
    first_one_from_high,
    first_one_from_low,
    put,
    reverse,
    signed,
)
from tests.device.opcodes.vector import FLAG, comparison, lanes_of, saturating, vector

SELECTORS = Integer(32, is_signed=False, edges=[0x03020100, 0x04050607, 0x0B0A0908, 0xFF0E0D0C])
CONDITIONS = {"f": lambda a, b: False, "t": lambda a, b: True}
CONDITIONS |= {name: getattr(operator, name) for name in ("lt", "eq", "le", "gt", "ne", "ge")}


def with_carry(exact):
    return exact, not 0 <= exact < 1 << 32


def distance(a, b, width):
    return sum(abs(field(a, low, width) - field(b, low, width)) for low in range(0, 32, width))


def average_bytes(a, b, c):
    return sum((field(a, low, 8) + field(b, low, 8) + field(c, low, 1)) // 2 << low for low in range(0, 32, 8))


def permute(a, b, selectors):
    data = (a << 32 | b).to_bytes(8, "little")
    choices = [*data, *(0xFF if data[index] >= 0x80 else 0 for index in (1, 3, 5, 7)), 0, *[0xFF] * 243]
    return int.from_bytes(bytes(choices[selector] for selector in selectors.to_bytes(4, "little")), "little")


def signed_field(a, low, count):
    return signed(a >> low % 32, count % 32) if count % 32 else 0


def wide_mad(a, b, c):
    return a * b + c, field(a * b + c, 64, 1)


def count_below(name, first_lane):
    def expect(lanes):
        counts = [field(lane.a, 0, min(max(index % WAVE - first_lane, 0), 32)) for index, lane in enumerate(lanes)]
        return [
            lane._replace(d=put(lane.d, below.bit_count() + lane.b, 0, 32))
            for lane, below in zip(lanes, counts, strict=True)
        ]

    return Case(f"{name} v12, v0, v4", lanes_of([U32, U32]), expect, UNDER_EXEC)


def sums():
    for name in ("v_add_u32", "v_add_i32", "v_add_u16"):
        yield from saturating(name, lambda a, b: a + b)
    for name in ("v_sub_u32", "v_sub_i32", "v_sub_u16"):
        yield from saturating(name, lambda a, b: a - b)
    for name in ("v_subrev_u32", "v_subrev_u16"):
        yield from saturating(name, lambda a, b: b - a)
    yield from saturating("v_add_i16", lambda a, b: a + b, keeps_high=True)
    yield from saturating("v_sub_i16", lambda a, b: a - b, keeps_high=True)
    yield vector("v_add_co_u32", lambda a, b: with_carry(a + b), carries=True)
    yield vector("v_sub_co_u32", lambda a, b: with_carry(a - b), carries=True)
    yield vector("v_subrev_co_u32", lambda a, b: with_carry(b - a), carries=True)
    yield vector("v_addc_co_u32", lambda a, b, c: with_carry(a + b + c), U32, [U32, U32, FLAG], carries=True)
    yield vector("v_subb_co_u32", lambda a, b, c: with_carry(a - b - c), U32, [U32, U32, FLAG], carries=True)
    yield vector("v_subbrev_co_u32", lambda a, b, c: with_carry(b - a - c), U32, [U32, U32, FLAG], carries=True)
    yield vector("v_add3_u32", lambda a, b, c: a + b + c)
    yield vector("v_xad_u32", lambda a, b, c: (a ^ b) + c)
    yield vector("v_lshl_add_u32", lambda a, b, c: (a << b % 32) + c)
    yield vector("v_add_lshl_u32", lambda a, b, c: a + b << c % 32)
    yield vector("v_lerp_u8", average_bytes, U32, [U32] * 3)
    yield from saturating("v_sad_u8", lambda a, b, c: distance(a, b, 8) + c, U32)
    yield from saturating("v_sad_hi_u8", lambda a, b, c: (distance(a, b, 8) << 16) + c, U32)
    yield from saturating("v_sad_u16", lambda a, b, c: distance(a, b, 16) + c, U32)
    yield from saturating("v_sad_u32", lambda a, b, c: abs(a - b) + c)


def products():
    yield vector("v_mul_lo_u32", lambda a, b: a * b)
    yield vector("v_mul_lo_u16", lambda a, b: a * b)
    yield vector("v_mul_hi_u32", lambda a, b: a * b >> 32)
    yield vector("v_mul_hi_i32", lambda a, b: a * b >> 32)
    yield from saturating("v_mul_i32_i24", lambda a, b: signed(a, 24) * signed(b, 24))
    yield from saturating("v_mul_u32_u24", lambda a, b: field(a, 0, 24) * field(b, 0, 24))
    yield vector("v_mul_hi_i32_i24", lambda a, b: signed(a, 24) * signed(b, 24) >> 32)
    yield vector("v_mul_hi_u32_u24", lambda a, b: field(a, 0, 24) * field(b, 0, 24) >> 32)
    yield from saturating("v_mad_i32_i24", lambda a, b, c: signed(a, 24) * signed(b, 24) + c)
    yield from saturating("v_mad_u32_u24", lambda a, b, c: field(a, 0, 24) * field(b, 0, 24) + c)
    yield from saturating("v_mad_u32_u16", lambda a, b, c: a * b + c, U32, [U16, U16, U32])
    yield from saturating("v_mad_i32_i16", lambda a, b, c: a * b + c, I32, [I16, I16, I32])
    yield vector("v_mad_u64_u32", wide_mad, U64, [U32, U32, U64], carries=True)
    yield vector("v_mad_i64_i32", wide_mad, I64, [I32, I32, I64], carries=True)
    for type_ in ("u16", "i16"):
        yield from saturating(f"v_mad_legacy_{type_}", lambda a, b, c: a * b + c)
        yield from saturating(f"v_mad_{type_}", lambda a, b, c: a * b + c, keeps_high=True)


def choices():
    yield vector("v_mov_b32", lambda a: a)
    yield vector("v_cndmask_b32", lambda a, b, flag: b if flag else a, U32, [U32, U32, FLAG])
    for type_ in ("i32", "u32", "i16", "u16"):
        yield vector(f"v_min_{type_}", lambda a, b: min(a, b))
        yield vector(f"v_max_{type_}", lambda a, b: max(a, b))
        yield vector(f"v_min3_{type_}", lambda a, b, c: min(a, b, c), keeps_high=True)
        yield vector(f"v_max3_{type_}", lambda a, b, c: max(a, b, c), keeps_high=True)
        yield vector(f"v_med3_{type_}", lambda a, b, c: sorted([a, b, c])[1], keeps_high=True)


def bits():
    yield vector("v_and_b32", lambda a, b: a & b)
    yield vector("v_or_b32", lambda a, b: a | b)
    yield vector("v_xor_b32", lambda a, b: a ^ b)
    yield vector("v_not_b32", lambda a: ~a)
    yield vector("v_and_or_b32", lambda a, b, c: a & b | c)
    yield vector("v_or3_b32", lambda a, b, c: a | b | c)
    yield vector("v_lshl_or_b32", lambda a, b, c: a << b % 32 | c)
    for width, count in ((16, U16), (32, U32), (64, U32)):
        plain, with_sign = TYPES[f"u{width}"], TYPES[f"i{width}"]
        yield vector(f"v_lshlrev_b{width}", lambda a, b, width=width: b << a % width, plain, [count, plain])
        yield vector(f"v_lshrrev_b{width}", lambda a, b, width=width: b >> a % width, plain, [count, plain])
        yield vector(f"v_ashrrev_i{width}", lambda a, b, width=width: b >> a % width, plain, [count, with_sign])
    yield vector("v_bfe_u32", lambda a, b, c: field(a, b % 32, c % 32))
    yield vector("v_bfe_i32", signed_field)
    yield vector("v_bfi_b32", lambda a, b, c: a & b | ~a & c)
    yield vector("v_bfm_b32", lambda a, b: put(0, -1, b % 32, a % 32))
    yield vector("v_alignbit_b32", lambda a, b, c: (a << 32 | b) >> c % 32)
    yield vector("v_alignbyte_b32", lambda a, b, c: (a << 32 | b) >> c % 4 * 8)
    yield vector("v_perm_b32", permute, U32, [U32, U32, SELECTORS])
    yield vector("v_bfrev_b32", lambda a: reverse(a, 32))
    yield vector("v_ffbh_u32", lambda a: first_one_from_high(a, 32))
    yield vector("v_ffbh_i32", lambda a: first_one_from_high(max(a, ~a), 32))
    yield vector("v_ffbl_b32", first_one_from_low)
    yield vector("v_bcnt_u32_b32", lambda a, b: a.bit_count() + b)
    yield count_below("v_mbcnt_lo_u32_b32", 0)
    yield count_below("v_mbcnt_hi_u32_b32", 32)


def comparisons():
    for type_ in ("i16", "u16", "i32", "u32", "i64", "u64"):
        for condition, model in CONDITIONS.items():
            for prefix in ("v_cmp", "v_cmpx"):
                yield comparison(f"{prefix}_{condition}_{type_}", model, [TYPES[type_]] * 2)


def cases():
    yield from [*sums(), *products(), *choices(), *bits(), *comparisons()]
