/* The steps of a float division. Compilers scale both operands, refine a reciprocal with FMAs,
 * undo the scaling in the last FMA, and then fix up the special cases. */
#include "vector.h"

namespace {
template <typename T> constexpr i32 SCALE = sizeof(T) == 4 ? 64 : 128;
/* A quotient whose exponent reaches this is scaled down. */
template <typename T> constexpr i32 LARGE_EXPONENT = sizeof(T) == 4 ? 96 : 768;

/* `value` is one of the other two. The carry says that the quotient is scaled, and must be scaled back. */
template <typename T> WithCarry<T> scale_operand(T value, T denominator, T numerator) {
  constexpr T smallest = std::numeric_limits<T>::min(), up = power_of_two<T>(SCALE<T>), down = 1 / up;
  if (numerator == 0 || denominator == 0) return {std::numeric_limits<T>::quiet_NaN(), false};
  if (biased_exponent(numerator) - biased_exponent(denominator) >= LARGE_EXPONENT<T>)
    return {value == denominator ? value * up : value, true};
  if (biased_exponent(denominator) == 0) return {value * up, false};
  const bool reciprocal_is_tiny = std::fabs(denominator) > 1 / smallest;
  const bool quotient_is_tiny = std::fabs(numerator / denominator) < smallest;
  if (reciprocal_is_tiny && quotient_is_tiny) return {value == denominator ? value * down : value, true};
  if (reciprocal_is_tiny) return {value * down, false};
  if (quotient_is_tiny) return {value == numerator ? value * up : value, true};
  if (biased_exponent(numerator) <= i32(FRACTION_BITS<T>) + 1) return {value * up, false};
  return {value, false};
}

/* `c` is close to the scaled quotient, and the product corrects it. The result is rounded once. */
template <typename T> T fma_and_scale_back(T a, T b, T c, bool is_scaled) {
  constexpr T up = power_of_two<T>(SCALE<T>), down = 1 / up;
  const T sum = std::fma(a, b, c);
  if (!is_scaled) return sum;
  if (std::fabs(c) >= 2) return sum * up;
  /* If the sum lies halfway between two denormals, what the FMA rounded away decides. */
  const T nearest = sum * down, gap = sum - nearest * up, lost = std::fma(a, b, c - sum);
  const bool is_halfway = std::fabs(gap) == std::numeric_limits<T>::denorm_min() * (up / 2);
  return is_halfway && lost != 0 && is_negative(lost) == is_negative(gap) ? (sum + gap) * down : nearest;
}

template <typename T> T fix_up_quotient(T quotient, T denominator, T numerator) {
  const Raw<T> sign = (raw(denominator) ^ raw(numerator)) & SIGN<T>;
  if (is_nan(numerator)) return quieted(numerator);
  if (is_nan(denominator)) return quieted(denominator);
  if ((denominator == 0 && numerator == 0) || (is_infinite(denominator) && is_infinite(numerator)))
    return from_raw<T>(SIGN<T> | INFINITE<T> | QUIET<T>);
  if (denominator == 0 || is_infinite(numerator)) return from_raw<T>(sign | INFINITE<T>);
  const bool underflows = biased_exponent(numerator) - biased_exponent(denominator) < -BIAS<T> - i32(FRACTION_BITS<T>) - 1;
  if (is_infinite(denominator) || numerator == 0 || underflows) return from_raw<T>(sign);
  /* A NaN here comes from a step that overflowed. */
  return from_raw<T>(sign | std::min(magnitude(quotient), INFINITE<T>));
}

constexpr Opcode DIVISION_OPCODES[] = {
    {VALU, 480, "v_div_scale_f32", lanes([](f32 a, f32 b, f32 c) { return scale_operand(a, b, c); })},
    {VALU, 481, "v_div_scale_f64", lanes([](f64 a, f64 b, f64 c) { return scale_operand(a, b, c); })},
    {VALU, 482, "v_div_fmas_f32",
     lanes([](f32 a, f32 b, f32 c, bool vcc) { return fma_and_scale_back(a, b, c, vcc); }) | SEES_DENORMALS},
    {VALU, 483, "v_div_fmas_f64",
     lanes([](f64 a, f64 b, f64 c, bool vcc) { return fma_and_scale_back(a, b, c, vcc); }) | SEES_DENORMALS},
    {VALU, 478, "v_div_fixup_f32", lanes([](f32 a, f32 b, f32 c) { return fix_up_quotient(a, b, c); })},
    {VALU, 479, "v_div_fixup_f64", lanes([](f64 a, f64 b, f64 c) { return fix_up_quotient(a, b, c); })},
    {VALU, 519, "v_div_fixup_f16",
     lanes([](f16 a, f16 b, f16 c) { return fix_up_quotient(a, b, c); }) | KEEPS_OTHER_HALF},
    {VALU, 495, "v_div_fixup_legacy_f16", lanes([](f16 a, f16 b, f16 c) { return fix_up_quotient(a, b, c); })},
};
}

std::span<const Opcode> division_opcodes() { return DIVISION_OPCODES; }
