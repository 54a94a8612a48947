/* Half precision, and the GPU's rules for floats of each width. */
#pragma once
#include <cmath>

#include "bits.h"

/* Arithmetic on halves is done in doubles and rounded once. GCC 12 has no _Float16 for C++ on Arm. */
struct f16 {
  u16 encoded;

  f16() = default;
  explicit f16(f64 value);
  operator f64() const;
};

template <typename T> constexpr u32 FRACTION_BITS = sizeof(T) == 8 ? 52 : sizeof(T) == 4 ? 23 : 10;
template <typename T> constexpr i32 TOP_EXPONENT = (1 << (WIDTH<T> - 1 - FRACTION_BITS<T>)) - 1;
template <typename T> constexpr i32 BIAS = TOP_EXPONENT<T> / 2;
template <typename T> constexpr Raw<T> SIGN = Raw<T>(1) << (WIDTH<T> - 1);
template <typename T> constexpr Raw<T> QUIET = Raw<T>(1) << (FRACTION_BITS<T> - 1);
template <typename T> constexpr Raw<T> INFINITE = Raw<T>(TOP_EXPONENT<T>) << FRACTION_BITS<T>;

template <typename T> constexpr Raw<T> magnitude(T x) { return raw(x) & (SIGN<T> - 1); }
template <typename T> constexpr i32 biased_exponent(T x) { return i32(magnitude(x) >> FRACTION_BITS<T>); }
template <typename T> constexpr bool is_negative(T x) { return raw(x) >= SIGN<T>; }
template <typename T> constexpr bool is_nan(T x) { return magnitude(x) > INFINITE<T>; }
template <typename T> constexpr bool is_infinite(T x) { return magnitude(x) == INFINITE<T>; }
template <typename T> constexpr bool is_signalling(T x) { return is_nan(x) && !(raw(x) & QUIET<T>); }
template <typename T> constexpr T quieted(T x) { return from_raw<T>(raw(x) | QUIET<T>); }

/* A denormal becomes a zero of its sign. */
template <typename T> constexpr T flushed(T x) { return from_raw<T>(raw(x) & INFINITE<T> ? raw(x) : raw(x) & SIGN<T>); }

template <typename T> constexpr T power_of_two(i32 power) {
  return from_raw<T>(u64(power + BIAS<T>) << FRACTION_BITS<T>);
}

inline f16::f16(f64 value) : encoded(is_negative(value) ? SIGN<f16> : 0) {
  if (is_nan(value)) {
    encoded |= INFINITE<f16> | QUIET<f16> | bits(raw(value), 42, 10);
    return;
  }
  const f64 size = std::min(std::fabs(value), 65536.0);
  const i32 power = std::max(biased_exponent(size) - BIAS<f64>, -14);
  /* The steps include the leading one, which carries into the exponent. */
  const f64 steps = std::rint(size * power_of_two<f64>(10 - power));
  encoded |= ((power + 14) << 10) + i32(steps);
}

inline f16::operator f64() const {
  const i32 exponent = biased_exponent(*this);
  const u32 fraction = bits(encoded, 0, 10);
  f64 size = (exponent ? fraction + 1024 : fraction) * power_of_two<f64>(std::max(exponent, 1) - 25);
  if (exponent == TOP_EXPONENT<f16>) size = from_raw<f64>(INFINITE<f64> | u64(fraction) << 42);
  return is_negative(*this) ? -size : size;
}

/* A quiet NaN loses, a signalling one wins, and -0 is less than +0. */
template <typename T> T float_min(T a, T b) {
  if (is_signalling(a)) return quieted(a);
  if (is_signalling(b)) return quieted(b);
  return is_nan(b) || a < b || (a == b && is_negative(a)) ? a : b;
}

template <typename T> T float_max(T a, T b) {
  if (is_signalling(a)) return quieted(a);
  if (is_signalling(b)) return quieted(b);
  return is_nan(b) || a > b || (a == b && is_negative(b)) ? a : b;
}

/* Multiplies and adds with two roundings and without denormals, whatever the mode. */
template <typename T> T unfused_mad(T a, T b, T c) {
  const T product = flushed(T(flushed(a) * flushed(b)));
  return flushed(T(product + flushed(c)));
}

/* Rounds towards zero and saturates. NaN gives 0. */
template <typename Integer> Integer to_integer(f64 x) {
  using Limits = std::numeric_limits<Integer>;
  return is_nan(x) ? 0 : Integer(std::clamp<f64>(x, Limits::min(), Limits::max()));
}
