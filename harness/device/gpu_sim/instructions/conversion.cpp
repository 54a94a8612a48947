/* Vector conversions between number types. */
#include "vector.h"

namespace {
u16 half_towards_zero(f32 x) {
  const f16 nearest(x);
  return std::fabs(nearest) > std::fabs(x) ? raw(nearest) - 1 : raw(nearest);
}

/* Maps -1 to 1, or 0 to 1, onto the integer's range. */
template <typename Integer> u16 normalized(f64 x) {
  return to_integer<Integer>(std::rint(std::clamp(x, -1.0, 1.0) * std::numeric_limits<Integer>::max()));
}

constexpr Opcode CONVERSION_OPCODES[] = {
    {VALU, 323, "v_cvt_i32_f64", lanes([](f64 a) { return to_integer<i32>(a); })},
    {VALU, 341, "v_cvt_u32_f64", lanes([](f64 a) { return to_integer<u32>(a); })},
    {VALU, 328, "v_cvt_i32_f32", lanes([](f32 a) { return to_integer<i32>(a); })},
    {VALU, 327, "v_cvt_u32_f32", lanes([](f32 a) { return to_integer<u32>(a); })},
    {VALU, 332, "v_cvt_rpi_i32_f32", lanes([](f32 a) { return to_integer<i32>(std::floor(a + 0.5)); })},
    {VALU, 333, "v_cvt_flr_i32_f32", lanes([](f32 a) { return to_integer<i32>(std::floor(a)); })},
    {VALU, 380, "v_cvt_i16_f16", lanes([](f16 a) { return to_integer<i16>(a); })},
    {VALU, 379, "v_cvt_u16_f16", lanes([](f16 a) { return to_integer<u16>(a); })},

    {VALU, 324, "v_cvt_f64_i32", lanes([](i32 a) { return f64(a); })},
    {VALU, 342, "v_cvt_f64_u32", lanes([](u32 a) { return f64(a); })},
    {VALU, 325, "v_cvt_f32_i32", lanes([](i32 a) { return f32(a); })},
    {VALU, 326, "v_cvt_f32_u32", lanes([](u32 a) { return f32(a); })},
    {VALU, 337, "v_cvt_f32_ubyte0", lanes([](u32 a) { return f32(bits(a, 0, 8)); })},
    {VALU, 338, "v_cvt_f32_ubyte1", lanes([](u32 a) { return f32(bits(a, 8, 8)); })},
    {VALU, 339, "v_cvt_f32_ubyte2", lanes([](u32 a) { return f32(bits(a, 16, 8)); })},
    {VALU, 340, "v_cvt_f32_ubyte3", lanes([](u32 a) { return f32(bits(a, 24, 8)); })},
    {VALU, 378, "v_cvt_f16_i16", lanes([](i16 a) { return f16(a); })},
    {VALU, 377, "v_cvt_f16_u16", lanes([](u16 a) { return f16(a); })},

    {VALU, 330, "v_cvt_f16_f32", lanes([](f32 a) { return f16(a); })},
    {VALU, 331, "v_cvt_f32_f16", lanes([](f16 a) { return f32(a); })},
    {VALU, 335, "v_cvt_f32_f64", lanes([](f64 a) { return f32(a); })},
    {VALU, 336, "v_cvt_f64_f32", lanes([](f32 a) { return f64(a); })},

    {VALU, 672, "v_pack_b32_f16", lanes([](f16 a, f16 b) { return join_halves(raw(b), raw(a)); })},
    {VALU, 662, "v_cvt_pkrtz_f16_f32",
     lanes([](f32 a, f32 b) { return join_halves(half_towards_zero(b), half_towards_zero(a)); })},
    {VALU, 660, "v_cvt_pknorm_i16_f32",
     lanes([](f32 a, f32 b) { return join_halves(normalized<i16>(b), normalized<i16>(a)); })},
    {VALU, 661, "v_cvt_pknorm_u16_f32",
     lanes([](f32 a, f32 b) { return join_halves(normalized<u16>(b), normalized<u16>(a)); })},
    {VALU, 663, "v_cvt_pk_u16_u32",
     lanes([](u32 a, u32 b) { return join_halves(saturate<u16>(b), saturate<u16>(a)); })},
    {VALU, 664, "v_cvt_pk_i16_i32",
     lanes([](i32 a, i32 b) { return join_halves(saturate<i16>(b), saturate<i16>(a)); })},
};
}

std::span<const Opcode> conversion_opcodes() { return CONVERSION_OPCODES; }
