"""The operations that a kernel is made of, as C++ with a placeholder for each operand.

`$u32` stands for any expression of that type, `$T` for one of the result's type, and `$5` for a constant from 0 to 4.
`{T}` is the result's type, `{U}` an unsigned type in which it can overflow, and `{bits}` its width.
"""

SIGNED = ("i8", "i16", "i32", "i64")
UNSIGNED = ("u8", "u16", "u32", "u64")
INTEGERS = SIGNED + UNSIGNED
FLOATS = ("f16", "f32", "f64")
PACKED = ("u16x2", "f16x2")
TYPES = INTEGERS + FLOATS + PACKED


def width(type_name):
    return 32 if type_name in PACKED else int(type_name[1:])


def _for_types(type_names, *forms):
    """Pairs each form with each type. The result is cast, since C++ widens small integers."""
    for name in type_names:
        unsigned = "u64" if width(name) == 64 else "u32"
        for form in forms:
            yield name, f"{name}({form.format(T=name, U=unsigned, bits=width(name))})".replace("$T", f"${name}")


def _conversions():
    yield from _for_types(INTEGERS + FLOATS, *(f"${source}" for source in INTEGERS))
    yield from _for_types(FLOATS, *(f"${source}" for source in FLOATS))
    yield from _for_types(INTEGERS, *(f"to_integer<{{T}}>(${source})" for source in FLOATS))
    for name in FLOATS:
        unsigned = f"u{width(name)}"
        yield unsigned, f"{unsigned}(bits(${name}))"
        yield name, f"from_bits(${unsigned})"


def _by_type(pairs):
    table = {}
    for name, form in pairs:
        table.setdefault(name, []).append(form)
    return table


CONVERSIONS = _by_type(
    [
        *_conversions(),
        *_for_types(["u16", "i16"], "$u16x2[0]", "$u16x2[1]"),
        *_for_types(["f16"], "$f16x2[0]", "$f16x2[1]"),
        *_for_types(["u32"], "bits($u16x2)", "bits($f16x2)"),
        *_for_types(["u16x2"], "pair($u16, $u16)", "bit_cast<u16x2>($u32)"),
        *_for_types(["f16x2"], "pair($f16, $f16)", "pair(f16($f32), f16($f32))"),
    ]
)

ARITHMETIC = _by_type(
    [
        *_for_types(TYPES, "$bool ? $T : $T"),
        *_for_types(
            INTEGERS,
            "{U}($T) + {U}($T)",
            "{U}($T) - {U}($T)",
            "{U}($T) * {U}($T)",
            "{U}($T) * {U}($T) + {U}($T)",
            "{U}($T) + {U}($T) + {U}($bool)",
            "{U}($T) - {U}($bool)",
            "-{U}($T)",
            "$T & $T",
            "$T | $T",
            "$T ^ $T",
            "$T & ~$T",
            "$T | ~$T",
            "~($T ^ $T)",
            "($T & $T) | $T",
            "{U}($T) << ($u32 % {bits})",
            "({U}($T) << ${bits}) + {U}($T)",
            "({U}($T) << ${bits}) | {U}($T)",
            "$T >> ($u32 % {bits})",
            "$T >> ${bits}",
            "{T}({U}($T) << ${bits}) >> ${bits}",
            "minimum($T, $T)",
            "maximum($T, $T)",
            "minimum(minimum($T, $T), $T)",
            "maximum(maximum($T, $T), $T)",
            "minimum(maximum($T, {T}($20)), {T}($100 + 20))",
            "select_bits($T, $T, $T)",
        ),
        *_for_types([*SIGNED, "u8", "u16"], "$T / divisor($T)", "$T % divisor($T)", "$T / {T}($100 + 1)"),
        # Opaque, since clang 15 divides in too few bits if it sees that the number came from a small signed one.
        *_for_types(
            ["u32", "u64"], "opaque($T) / divisor($T)", "opaque($T) % divisor($T)", "opaque($T) / {T}($100 + 1)"
        ),
        *_for_types(
            UNSIGNED, "add_saturated($T, $T)", "subtract_saturated($T, $T)", "distance($T, $T)", "rotate($T, $u32)"
        ),
        *_for_types(
            ["u32", "u64"],
            "leading_zeros($T)",
            "trailing_zeros($T)",
            "__builtin_popcountll($T)",
            "reverse_bits($T)",
            "__builtin_bswap{bits}($T)",
            "($T >> ($u32 % {bits})) & (({T}(1) << ($u32 % {bits})) - 1)",
        ),
        *_for_types(["u32"], "u64($T) * $T >> 32", "($T & 0xffffff) * ($T & 0xffffff) + $T", "u32($u8) * $u16"),
        *_for_types(["i32"], "i64($T) * $T >> 32", "i64($T >> 8) * ($T >> 8)", "$i16 * $i16", "$i8 * $i16 + $i16"),
        *_for_types(["u64"], "u64($u32) * $u32 + $T", "u64($u32 >> 8) * ($u32 >> 8)", "__uint128_t($T) * $T >> 64"),
        *_for_types(["i64"], "i64($i32) * $i32 + $i32", "i64($i32 >> 8) * ($i32 >> 8)"),
        *_for_types([*FLOATS, "f16x2"], "$T + $T", "$T - $T", "$T * $T", "-$T", "fused($T, $T, $T)", "$T * $T + $T"),
        *_for_types(
            FLOATS,
            # Adding 0 hides which of two zeros was chosen, which C++ leaves open.
            "smaller($T, $T) + {T}(0)",
            "larger($T, $T) + {T}(0)",
            "larger(larger($T, $T), $T) + {T}(0)",
            "smaller(larger($T, {T}(0)), {T}(1)) + {T}(0)",
            "minimum($T, $T)",
        ),
        *_for_types(["f32", "f64"], "$T / $T"),
        *_for_types(["f16", "f32"], *(f"__builtin_{name}f($T)" for name in ("fabs", "floor", "ceil", "trunc", "rint"))),
        *_for_types(["f64"], *(f"__builtin_{name}($T)" for name in ("fabs", "floor", "ceil", "trunc", "rint"))),
        *_for_types(["f32"], "__builtin_copysignf($T, without_nan($T))", "ldexpf($T, $i8)"),
        *_for_types(["f64"], "__builtin_copysign($T, without_nan($T))", "ldexp($T, $i16 / 16)"),
        # Adding 0 hides that clang 15 rounds -0.25 to +0.
        *_for_types(["f32"], "roundf($T) + 0"),
        *_for_types(["f64"], "round($T) + 0"),
        *_for_types(
            ["u16x2"],
            "$T + $T",
            "$T - $T",
            "$T * $T",
            "$T * $T + $T",
            "$T ^ $T",
            "$T << ($T & 15)",
            "$T >> ($T & 15)",
            "i16x2($T) >> i16x2($T & 15)",
            "minimum($T, $T)",
            "maximum($T, $T)",
            "minimum(i16x2($T), i16x2($T))",
            "maximum(i16x2($T), i16x2($T))",
        ),
    ]
)

COMPARISONS = ("<", "<=", "==", "!=", ">=", ">")
CONDITIONS = (
    "($bool && $bool)",
    "($bool || $bool)",
    "($bool != $bool)",
    "!$bool",
    "bool($u32 >> $32 & 1)",
    *(f"bool(__builtin_{test}(${name}))" for test in ("isnan", "isinf", "isfinite") for name in ("f32", "f64")),
)

# Every work-item of the workgroup must reach these. `$uniform` is a u32 that is the same in all of them.
# Votes are opaque, since clang 15 crashes on a vote that it sees to be a test for NaN.
ACROSS_LANES = [
    *_for_types(
        ["i32", "u32", "u64"],
        "__shfl($T, $u32 % 64, 64)",
        "__shfl($T, $u32 % 8, 8 << $3)",
        "__shfl_up($T, $20, 2 << $6)",
        "__shfl_down($T, $20, 2 << $6)",
        "__shfl_xor($T, $64)",
    ),
    *_for_types(["u64"], "__ballot(opaque<u32>($bool))"),
    *_for_types(
        ["u32"],
        "__any(opaque<u32>($bool))",
        "__all(opaque<u32>($bool))",
        "count_lower_lanes(__ballot(opaque<u32>($bool)))",
        "read_lane($T, $uniform % 64)",
        "first_active($T, $bool)",
        "send_to_lane($T, (item * (2 * $32 + 1) + $64) % 64)",
        "swizzle<$32, $32, $32>($T)",
        # The DPP controls are named in host.h.
        "dpp<$256, 15, 15, $2>($T, $T) + $T",
        "dpp<0x101 + 16 * $3 + $15, 15, 15, $2>($T, $T) + $T",
        "dpp<0x101 + 16 * $3 + $15, $16, $16, $2>($T, $T)",
        "dpp<0x130 + 4 * $4, $16, $16, $2>($T, $T)",
        "dpp<0x140 + $2, $16, $16, $2>($T, $T)",
        "dpp<0x142, 0xa, 15, 0>($T, $T)",
        "dpp<0x143, 0xc, 15, 0>($T, $T)",
    ),
]

# Atomics whose order does not change the final value. `@` stands for the target's address.
COMMUTING_ATOMICS = [
    *_for_types(["u32", "u64"], *(f"__atomic_fetch_{name}(@, $T, __ATOMIC_RELAXED)" for name in ("add", "sub", "xor"))),
    *_for_types(["u32", "u64"], "__atomic_fetch_or(@, {T}(1) << ($u32 % {bits}), __ATOMIC_RELAXED)"),
    *_for_types(["u32", "i32", "u64", "i64"], "atomic_max(@, $T)"),
    *_for_types(["i32", "i64"], "atomic_min(@, $T)"),
    *_for_types(["f32", "f64"], "atomicAdd(@, {T}($i8))"),  # sums of small integers are exact
    *_for_types(["u32"], "atomicInc(@, 100)", "atomicDec(@, 100)"),
]

# Atomics for memory that no other work-item writes, where the value that they return is certain too.
UNCONTENDED_ATOMICS = [
    *((name, form) for name, form in COMMUTING_ATOMICS if name not in FLOATS),
    *_for_types(
        ["u32", "u64"],
        "__atomic_fetch_and(@, $T, __ATOMIC_RELAXED)",
        "__atomic_exchange_n(@, $T, __ATOMIC_RELAXED)",
        "atomic_min(@, $T)",
        "atomicCAS(@, {T}(*@ + $bool), $T)",
    ),
    *_for_types(["u32"], "atomicInc(@, $T)", "atomicDec(@, $T)"),
]

_LIBRARY = ("sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tan", "atan", "tanh", "erf")
_LIBRARY_OF_TWO = ("pow", "atan2", "hypot", "fmod")
# These need not be rounded correctly, so nothing else uses their results.
APPROXIMATE = [
    *_for_types(["f32"], *(f"{name}f($T)" for name in _LIBRARY), *(f"{name}f($T, $T)" for name in _LIBRARY_OF_TWO)),
    *_for_types(["f64"], *(f"{name}($T)" for name in _LIBRARY), *(f"{name}($T, $T)" for name in _LIBRARY_OF_TWO)),
    *_for_types(["f16"], "$T / $T", "sqrtf($T)"),
]
# Relative, and absolute for denormals: 4 to 8 units in the last place, or 1 to 2 for half.
TOLERANCES = {"f16": (2**-10, 2**-24), "f32": (2**-21, 2**-147), "f64": (2**-50, 2**-1072)}
