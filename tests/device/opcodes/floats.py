"""Vector arithmetic on floats, conversions and comparisons."""

import ctypes
import math
import random
from fractions import Fraction

from tests.device.opcodes.cases import Case, Lane, each_lane
from tests.device.opcodes.numbers import (
    F16,
    F32,
    F64,
    I16,
    I32,
    TYPES,
    U16,
    U32,
    Integer,
    divide,
    field,
    greatest,
    least,
    libm,
    put,
)
from tests.device.opcodes.vector import comparison, lanes_of, register, vector

FLOATS = {"f16": F16, "f32": F32, "f64": F64}
fma, fmaf = libm("fma", 3), libm("fmaf", 3, ctypes.c_float)
sqrt, exp2, log2, floor, rint, scalb = *map(libm, ("sqrt", "exp2", "log2", "floor", "rint")), libm("scalb", 2)

ORDERED = {
    "f": lambda a, b: False,
    "lt": lambda a, b: a < b,
    "eq": lambda a, b: a == b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "lg": lambda a, b: a < b or a > b,
    "ge": lambda a, b: a >= b,
    "o": lambda a, b: not math.isnan(a) and not math.isnan(b),
}
OPPOSITES = {"tru": "f", "nlt": "lt", "neq": "eq", "nle": "le", "ngt": "gt", "nlg": "lg", "nge": "ge", "u": "o"}


def mad(type_):
    """Rounds twice, and knows no denormals."""
    flush = type_.flush
    return lambda a, b, c: flush(flush(flush(a) * flush(b)) + flush(c))


def median(a, b, c):
    if any(map(math.isnan, (a, b, c))):
        return least(a, b, c)
    return sorted([a, b, c], key=lambda x: (x, math.copysign(1, x)))[1]


def sine_of_turns(turns, quarters_ahead):
    """The instruction's range ends at 256 turns."""
    if not math.isfinite(turns):
        return math.nan
    if turns == 0 and not quarters_ahead:
        return turns
    quarters = (Fraction(turns if abs(turns) <= 256 else 0) * 4 + quarters_ahead + 1) % 4 - 1
    return math.sin(math.pi / 2 * float(min(quarters, 2 - quarters)))


def two_over_pi(bit_count):
    """Its first bits, by Machin's formula."""
    one = 1 << bit_count + 64

    def arctan_of_inverse(n):
        return sum((-1) ** k * (one // n ** (2 * k + 1) // (2 * k + 1)) for k in range(bit_count // 4 + 20))

    return (one << bit_count + 1) // (16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239))


TWO_OVER_PI = two_over_pi(1201)


def trig_preop(angle, segment):
    exponent = field(F64.encode(angle), 52, 11)
    skipped = segment * 53 + max(exponent - 1077, 0)
    window = field(TWO_OVER_PI << skipped, 1201 - 53, 53)
    return math.ldexp(window, -53 - skipped + (128 if exponent >= 1968 else 0))


def to_integer(type_, rounding=math.trunc):
    return lambda x: 0 if math.isnan(x) else rounding(type_.saturate(x))


def of_every_width(name, type_):
    keeps = {"keeps_high": True}
    yield vector(f"v_add_{name}", lambda a, b: a + b)
    yield vector(f"v_mul_{name}", lambda a, b: a * b)
    yield vector(f"v_fma_{name}", fmaf if type_ is F32 else fma, type_, [type_] * 3, **keeps)
    yield vector(f"v_min_{name}", lambda a, b: least(a, b))
    yield vector(f"v_max_{name}", lambda a, b: greatest(a, b))
    yield vector(f"v_fract_{name}", lambda a: min(a - floor(a), type_.decode(type_.encode(1) - 1)))
    for opcode, function in (("trunc", "trunc"), ("ceil", "ceil"), ("rndne", "rint"), ("floor", "floor")):
        yield vector(f"v_{opcode}_{name}", libm(function), type_, [type_])
    whole = I16 if type_ is F16 else I32
    yield vector(f"v_frexp_mant_{name}", lambda a: math.frexp(a)[0])
    yield vector(f"v_frexp_exp_i{whole.width}_{name}", lambda a: math.frexp(a)[1], whole, [type_])
    yield vector(f"v_ldexp_{name}", scalb, type_, [type_, whole])

    flush = F32.flush if type_ is F32 else float  # only these approximations lack denormals
    yield vector(f"v_rcp_{name}", lambda a: flush(divide(1, flush(a))))
    yield vector(f"v_rsq_{name}", lambda a: divide(1, sqrt(flush(a))))
    yield vector(f"v_sqrt_{name}", lambda a: sqrt(flush(a)))
    if type_ is not F64:
        yield vector(f"v_exp_{name}", lambda a: flush(exp2(a)), ulps=1)
        yield vector(f"v_log_{name}", lambda a: log2(flush(a)), ulps=1)
        yield vector(f"v_sin_{name}", lambda a: sine_of_turns(a, 0), ulps=1)
        yield vector(f"v_cos_{name}", lambda a: sine_of_turns(a, 1), ulps=1)
        yield vector(f"v_sub_{name}", lambda a, b: a - b)
        yield vector(f"v_subrev_{name}", lambda a, b: b - a)
        yield vector(f"v_min3_{name}", lambda a, b, c: least(a, b, c), **keeps)
        yield vector(f"v_max3_{name}", lambda a, b, c: greatest(a, b, c), **keeps)
        yield vector(f"v_med3_{name}", median, **keeps)
        model, literal = mad(type_), hex(type_.encode(-2.75))
        yield vector(f"v_mad_{name}", model, **keeps)
        yield vector(f"v_mac_{name}", lambda a, b: model(a, b, type_.decode(Lane().d)), **keeps)
        yield vector(f"v_madmk_{name}", lambda a, b: model(a, -2.75, b), text=f"v12, v0, {literal}, v4", **keeps)
        yield vector(f"v_madak_{name}", lambda a, b: model(a, b, -2.75), text=f"v12, v0, v4, {literal}", **keeps)


def of_one_width():
    yield vector("v_mul_legacy_f32", lambda a, b: a * b if a and b else 0)
    yield vector("v_rcp_iflag_f32", lambda a: F32.flush(divide(1, F32.flush(a))))
    yield vector("v_fma_legacy_f16", fma, F16, [F16] * 3)
    yield vector("v_mad_legacy_f16", mad(F16))
    yield vector("v_trig_preop_f64", trig_preop, F64, [F64, Integer(32, is_signed=False, edges=[0, 1, 2, 3])])


def signalling_nans():
    """Unlike a quiet one, it wins."""
    for name, type_ in FLOATS.items():
        bits = Integer(type_.width, is_signed=False, edges=[type_.signalling_nan])
        for opcode in ("min", "max"):
            yield vector(f"v_{opcode}_{name}", lambda a, b: math.nan, type_, [type_, bits], suffix="/* signalling */")


def fix_up(quotient, denominator, numerator):
    if not all(math.isfinite(x) and x for x in (denominator, numerator)):
        return divide(numerator, denominator)
    return math.copysign(quotient, numerator * math.copysign(1, denominator))


def division(name, type_):
    """The steps mean little by themselves, so this is the sequence that compilers make."""
    a, b, d, q, r, e, n, t = (register(first, type_) for first in (0, 4, 12, 26, 28, 30, 8, 10))
    steps = [
        f"v_div_scale_{name} {t}, s[42:43], {b}, {b}, {a}",
        f"v_rcp_{name} {r}, {t}",
        *[f"v_fma_{name} {e}, -{t}, {r}, 1.0", f"v_fma_{name} {r}, {e}, {r}, {r}"] * 2,
        f"v_div_scale_{name} {n}, vcc, {a}, {b}, {a}",
        f"v_mul_{name} {q}, {n}, {r}",
        f"v_fma_{name} {e}, -{t}, {q}, {n}",
        f"v_fma_{name} {q}, {e}, {r}, {q}",
        f"v_fma_{name} {e}, -{t}, {q}, {n}",
        f"v_div_fmas_{name} {q}, {e}, {r}, {q}",
        f"v_div_fixup_{name} {d}, {q}, {b}, {a}",
    ]
    draw = random.Random(3).getrandbits
    lanes = lanes_of([type_, type_]) + [Lane(draw(type_.width), draw(type_.width)) for _ in range(4000)]

    def after(lane):
        quotient = divide(type_.decode(lane.a), type_.decode(lane.b))
        return lane._replace(c=0, d=put(lane.d, type_.encode(quotient), 0, type_.width))

    clear_c = "".join(f"; v_mov_b32 v{number}, 0" for number in range(8, 12))
    return Case("; ".join(steps), lanes, each_lane(after), "{}" + clear_c, type_.same)


def divisions():
    yield division("f32", F32)
    yield division("f64", F64)
    for name in ("v_div_fixup_f16", "v_div_fixup_legacy_f16"):
        sources = [Integer(16, is_signed=False, edges=[F16.encode(-3)]), F16, F16]
        yield vector(name, half_fix_up, F16, sources, keeps_high="legacy" not in name)


def half_fix_up(quotient_bits, denominator, numerator):
    exponents = [field(F16.encode(x), 10, 5) for x in (numerator, denominator)]
    underflows = exponents[0] - exponents[1] < -26
    return fix_up(0 if underflows else F16.decode(quotient_bits), denominator, numerator)


def half_towards_zero(x):
    nearest = F16.encode(x)
    return nearest - 1 if abs(F16.decode(nearest)) > abs(x) else nearest


def two_halves(name, convert, source):
    return vector(name, lambda a, b: U16.encode(convert(b)) << 16 | U16.encode(convert(a)), U32, [source] * 2)


def conversions():
    for pair in ("i32_f64", "u32_f64", "i32_f32", "u32_f32", "i16_f16", "u16_f16"):
        result = TYPES[pair[:3]]
        yield vector(f"v_cvt_{pair}", to_integer(result), result)
    yield vector("v_cvt_flr_i32_f32", to_integer(I32, math.floor), I32)
    yield vector("v_cvt_rpi_i32_f32", to_integer(I32, lambda x: math.floor(x + 0.5)), I32)
    for pair in "f64_i32 f64_u32 f32_i32 f32_u32 f16_i16 f16_u16 f16_f32 f32_f16 f32_f64 f64_f32".split():  # noqa: SIM905
        yield vector(f"v_cvt_{pair}", lambda a: float(a), TYPES[pair[:3]])
    for byte in range(4):
        yield vector(f"v_cvt_f32_ubyte{byte}", lambda a, byte=byte: field(a, byte * 8, 8), F32, [U32])
    yield two_halves("v_pack_b32_f16", F16.encode, F16)
    yield two_halves("v_cvt_pkrtz_f16_f32", half_towards_zero, F32)
    yield two_halves("v_cvt_pknorm_i16_f32", lambda x: max(to_integer(I16, round)(x * 32767), -32767), F32)
    yield two_halves("v_cvt_pknorm_u16_f32", lambda x: to_integer(U16, round)(x * 65535), F32)
    yield two_halves("v_cvt_pk_u16_u32", U16.saturate, U32)
    yield two_halves("v_cvt_pk_i16_i32", I16.saturate, I32)


def class_test(prefix, name, type_):
    def is_in_class(bits, classes):
        x = type_.decode(bits)
        if math.isnan(x):
            return field(classes, 0 if bits == type_.signalling_nan else 1, 1)
        rank = sum([x != 0, abs(x) >= type_.smallest_normal, math.isinf(x)])
        return field(classes, 6 + rank if math.copysign(1, x) > 0 else 5 - rank, 1)

    values = Integer(type_.width, is_signed=False, edges=[*type_.edges, type_.signalling_nan])
    classes = Integer(32, is_signed=False, edges=[1 << number for number in range(10)])
    return comparison(f"{prefix}_class_{name}", is_in_class, [values, classes])


def comparisons():
    conditions = ORDERED | {new: lambda a, b, old=old: not ORDERED[old](a, b) for new, old in OPPOSITES.items()}
    for name, type_ in FLOATS.items():
        for prefix in ("v_cmp", "v_cmpx"):
            yield class_test(prefix, name, type_)
            for condition, model in conditions.items():
                yield comparison(f"{prefix}_{condition}_{name}", model, [type_] * 2)


def cases():
    yield from [case for name, type_ in FLOATS.items() for case in of_every_width(name, type_)]
    yield from [*of_one_width(), *signalling_nans(), *divisions(), *conversions(), *comparisons()]
