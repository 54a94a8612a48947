/* Vector arithmetic on floats. What the hardware only approximates, such as v_exp_f32, is the host's result here. */
#include <numbers>

#include "vector.h"

namespace {
template <typename T> T float_median(T a, T b, T c) {
  if (is_nan(a) || is_nan(b) || is_nan(c)) return float_min(float_min(a, b), c);
  return float_max(float_min(a, b), float_min(float_max(a, b), c));
}

/* Never 1, even for a tiny negative number. */
template <typename T> T fraction(T x) {
  const T exact = T(x - std::floor(x)), below_one = from_raw<T>(raw(T(1)) - 1);
  return exact > below_one ? below_one : exact;
}

f64 mantissa(f64 x) {
  int exponent = 0;
  return std::frexp(x, &exponent);
}

i32 exponent_of(f64 x) {
  int exponent = 0;
  std::frexp(x, &exponent);
  return std::isfinite(x) ? exponent : 0;
}

/* The angle is in turns. Folding it into the first quarter is exact, so the zeros are exact too. */
f64 sine(f64 turns) {
  if (std::isfinite(turns) && std::fabs(turns) > 256) return 0; /* beyond the instruction's range */
  f64 angle = turns == 0 ? turns : turns - std::rint(turns);
  if (std::fabs(angle) > 0.25) angle = std::copysign(0.5, angle) - angle;
  return std::sin(2 * std::numbers::pi * angle);
}

f64 cosine(f64 turns) {
  if (std::isfinite(turns) && std::fabs(turns) > 256) return 1;
  return sine(0.25 - std::fabs(turns - std::rint(turns)));
}

/* The first 1,201 bits of the fraction 2 / pi. */
constexpr u64 TWO_OVER_PI[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
};

/* A segment of 53 of those bits, without the leading ones that only add whole turns to the angle `x`. */
f64 two_over_pi_segment(f64 x, u32 segment) {
  const i32 exponent = biased_exponent(x), start = i32(segment % 32) * 53 + std::max(exponent - 1077, 0);
  const auto word = [](size_t index) { return index < std::size(TWO_OVER_PI) ? TWO_OVER_PI[index] : 0; };
  const u64 window = word(start / 64) << start % 64 | word(start / 64 + 1) >> 1 >> (63 - start % 64);
  return std::ldexp(f64(window >> 11), (exponent >= 1968 ? 128 : 0) - 53 - start);
}

constexpr Opcode FLOAT_OPCODES[] = {
    {VALU, 257, "v_add_f32", lanes([](f32 a, f32 b) { return a + b; })},
    {VALU, 258, "v_sub_f32", lanes([](f32 a, f32 b) { return a - b; })},
    {VALU, 259, "v_subrev_f32", lanes([](f32 a, f32 b) { return b - a; })},
    {VALU, 261, "v_mul_f32", lanes([](f32 a, f32 b) { return a * b; })},
    {VALU, 260, "v_mul_legacy_f32", lanes([](f32 a, f32 b) { return a == 0 || b == 0 ? 0 : a * b; })},
    {VALU, 459, "v_fma_f32", lanes([](f32 a, f32 b, f32 c) { return std::fma(a, b, c); })},
    {VALU, 449, "v_mad_f32", lanes([](f32 a, f32 b, f32 c) { return unfused_mad(a, b, c); })},
    {VALU, 278, "v_mac_f32", lanes([](f32 a, f32 b, f32 c) { return unfused_mad(a, b, c); }) | ACCUMULATES},
    {VALU, 279, "v_madmk_f32", lanes([](f32 a, f32 b, f32 c) { return unfused_mad(a, b, c); }) | LITERAL_FACTOR},
    {VALU, 280, "v_madak_f32", lanes([](f32 a, f32 b, f32 c) { return unfused_mad(a, b, c); }) | LITERAL_TERM},
    {VALU, 266, "v_min_f32", lanes([](f32 a, f32 b) { return float_min(a, b); })},
    {VALU, 267, "v_max_f32", lanes([](f32 a, f32 b) { return float_max(a, b); })},
    {VALU, 464, "v_min3_f32", lanes([](f32 a, f32 b, f32 c) { return float_min(float_min(a, b), c); })},
    {VALU, 467, "v_max3_f32", lanes([](f32 a, f32 b, f32 c) { return float_max(float_max(a, b), c); })},
    {VALU, 470, "v_med3_f32", lanes([](f32 a, f32 b, f32 c) { return float_median(a, b, c); })},
    {VALU, 347, "v_fract_f32", lanes([](f32 a) { return fraction(a); })},
    {VALU, 348, "v_trunc_f32", lanes([](f32 a) { return std::trunc(a); })},
    {VALU, 349, "v_ceil_f32", lanes([](f32 a) { return std::ceil(a); })},
    {VALU, 350, "v_rndne_f32", lanes([](f32 a) { return std::rint(a); })},
    {VALU, 351, "v_floor_f32", lanes([](f32 a) { return std::floor(a); })},
    {VALU, 352, "v_exp_f32", lanes([](f32 a) { return flushed(std::exp2(a)); })},
    {VALU, 353, "v_log_f32", lanes([](f32 a) { return std::log2(flushed(a)); })},
    {VALU, 354, "v_rcp_f32", lanes([](f32 a) { return flushed(1 / flushed(a)); })},
    {VALU, 355, "v_rcp_iflag_f32", lanes([](f32 a) { return flushed(1 / flushed(a)); })},
    {VALU, 356, "v_rsq_f32", lanes([](f32 a) { return f32(1 / std::sqrt(f64(flushed(a)))); })},
    {VALU, 359, "v_sqrt_f32", lanes([](f32 a) { return std::sqrt(flushed(a)); })},
    {VALU, 361, "v_sin_f32", lanes([](f32 a) { return f32(sine(a)); })},
    {VALU, 362, "v_cos_f32", lanes([](f32 a) { return f32(cosine(a)); })},
    {VALU, 371, "v_frexp_exp_i32_f32", lanes([](f32 a) { return exponent_of(a); })},
    {VALU, 372, "v_frexp_mant_f32", lanes([](f32 a) { return f32(mantissa(a)); })},
    {VALU, 648, "v_ldexp_f32",
     lanes([](f32 a, i32 b) { return f32(a * power_of_two<f64>(std::clamp(b, -300, 300))); })},

    {VALU, 640, "v_add_f64", lanes([](f64 a, f64 b) { return a + b; })},
    {VALU, 641, "v_mul_f64", lanes([](f64 a, f64 b) { return a * b; })},
    {VALU, 460, "v_fma_f64", lanes([](f64 a, f64 b, f64 c) { return std::fma(a, b, c); })},
    {VALU, 642, "v_min_f64", lanes([](f64 a, f64 b) { return float_min(a, b); })},
    {VALU, 643, "v_max_f64", lanes([](f64 a, f64 b) { return float_max(a, b); })},
    {VALU, 370, "v_fract_f64", lanes([](f64 a) { return fraction(a); })},
    {VALU, 343, "v_trunc_f64", lanes([](f64 a) { return std::trunc(a); })},
    {VALU, 344, "v_ceil_f64", lanes([](f64 a) { return std::ceil(a); })},
    {VALU, 345, "v_rndne_f64", lanes([](f64 a) { return std::rint(a); })},
    {VALU, 346, "v_floor_f64", lanes([](f64 a) { return std::floor(a); })},
    {VALU, 357, "v_rcp_f64", lanes([](f64 a) { return 1 / a; })},
    {VALU, 358, "v_rsq_f64", lanes([](f64 a) { return 1 / std::sqrt(a); })},
    {VALU, 360, "v_sqrt_f64", lanes([](f64 a) { return std::sqrt(a); })},
    {VALU, 368, "v_frexp_exp_i32_f64", lanes([](f64 a) { return exponent_of(a); })},
    {VALU, 369, "v_frexp_mant_f64", lanes([](f64 a) { return mantissa(a); })},
    {VALU, 644, "v_ldexp_f64", lanes([](f64 a, i32 b) { return std::ldexp(a, b); })},
    {VALU, 658, "v_trig_preop_f64", lanes([](f64 a, u32 b) { return two_over_pi_segment(a, b); })},

    {VALU, 287, "v_add_f16", lanes([](f16 a, f16 b) { return f16(a + b); })},
    {VALU, 288, "v_sub_f16", lanes([](f16 a, f16 b) { return f16(a - b); })},
    {VALU, 289, "v_subrev_f16", lanes([](f16 a, f16 b) { return f16(b - a); })},
    {VALU, 290, "v_mul_f16", lanes([](f16 a, f16 b) { return f16(a * b); })},
    {VALU, 518, "v_fma_f16", lanes([](f16 a, f16 b, f16 c) { return f16(a * b + c); }) | KEEPS_OTHER_HALF},
    {VALU, 494, "v_fma_legacy_f16", lanes([](f16 a, f16 b, f16 c) { return f16(a * b + c); })},
    {VALU, 515, "v_mad_f16", lanes([](f16 a, f16 b, f16 c) { return unfused_mad(a, b, c); }) | KEEPS_OTHER_HALF},
    {VALU, 490, "v_mad_legacy_f16", lanes([](f16 a, f16 b, f16 c) { return unfused_mad(a, b, c); })},
    {VALU, 291, "v_mac_f16",
     lanes([](f16 a, f16 b, f16 c) { return unfused_mad(a, b, c); }) | ACCUMULATES | KEEPS_OTHER_HALF},
    {VALU, 292, "v_madmk_f16",
     lanes([](f16 a, f16 b, f16 c) { return unfused_mad(a, b, c); }) | LITERAL_FACTOR | KEEPS_OTHER_HALF},
    {VALU, 293, "v_madak_f16",
     lanes([](f16 a, f16 b, f16 c) { return unfused_mad(a, b, c); }) | LITERAL_TERM | KEEPS_OTHER_HALF},
    {VALU, 302, "v_min_f16", lanes([](f16 a, f16 b) { return float_min(a, b); })},
    {VALU, 301, "v_max_f16", lanes([](f16 a, f16 b) { return float_max(a, b); })},
    {VALU, 500, "v_min3_f16",
     lanes([](f16 a, f16 b, f16 c) { return float_min(float_min(a, b), c); }) | KEEPS_OTHER_HALF},
    {VALU, 503, "v_max3_f16",
     lanes([](f16 a, f16 b, f16 c) { return float_max(float_max(a, b), c); }) | KEEPS_OTHER_HALF},
    {VALU, 506, "v_med3_f16", lanes([](f16 a, f16 b, f16 c) { return float_median(a, b, c); }) | KEEPS_OTHER_HALF},
    {VALU, 392, "v_fract_f16", lanes([](f16 a) { return fraction(a); })},
    {VALU, 390, "v_trunc_f16", lanes([](f16 a) { return f16(std::trunc(a)); })},
    {VALU, 389, "v_ceil_f16", lanes([](f16 a) { return f16(std::ceil(a)); })},
    {VALU, 391, "v_rndne_f16", lanes([](f16 a) { return f16(std::rint(a)); })},
    {VALU, 388, "v_floor_f16", lanes([](f16 a) { return f16(std::floor(a)); })},
    {VALU, 385, "v_exp_f16", lanes([](f16 a) { return f16(std::exp2(a)); })},
    {VALU, 384, "v_log_f16", lanes([](f16 a) { return f16(std::log2(a)); })},
    {VALU, 381, "v_rcp_f16", lanes([](f16 a) { return f16(1 / a); })},
    {VALU, 383, "v_rsq_f16", lanes([](f16 a) { return f16(1 / std::sqrt(a)); })},
    {VALU, 382, "v_sqrt_f16", lanes([](f16 a) { return f16(std::sqrt(a)); })},
    {VALU, 393, "v_sin_f16", lanes([](f16 a) { return f16(sine(a)); })},
    {VALU, 394, "v_cos_f16", lanes([](f16 a) { return f16(cosine(a)); })},
    {VALU, 387, "v_frexp_exp_i16_f16", lanes([](f16 a) { return i16(exponent_of(a)); })},
    {VALU, 386, "v_frexp_mant_f16", lanes([](f16 a) { return f16(mantissa(a)); })},
    {VALU, 307, "v_ldexp_f16", lanes([](f16 a, i16 b) { return f16(std::ldexp(a, b)); })},
};
}

std::span<const Opcode> float_opcodes() { return FLOAT_OPCODES; }
