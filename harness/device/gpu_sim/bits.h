/* Short names for number types, and operations on their bits. */
#pragma once
#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using f32 = float;
using f64 = double;

template <typename T> constexpr u32 WIDTH = sizeof(T) * 8;

/* The unsigned integer that is as wide as T. */
template <typename T> using Raw = std::conditional_t<sizeof(T) == 8, u64, std::conditional_t<sizeof(T) == 4, u32, u16>>;
template <typename T> constexpr Raw<T> raw(T value) { return std::bit_cast<Raw<T>>(value); }
template <typename T> constexpr T from_raw(u64 value) { return std::bit_cast<T>(Raw<T>(value)); }

constexpr u64 join(u32 high, u32 low) { return u64(high) << 32 | low; }
constexpr u32 join_halves(u16 high, u16 low) { return u32(high) << 16 | low; }
constexpr bool bit(u64 word, u32 place) { return word >> place & 1; }

/* `count` is 1 to 32. */
constexpr u32 bits(u64 word, u32 low, u32 count) { return u32(word >> low) & ~0U >> (32 - count); }
constexpr i32 signed_bits(u64 word, u32 low, u32 count) { return i32(u32(word >> low) << (32 - count)) >> (32 - count); }

/* Takes any count. The field's sign is extended if T is signed. */
template <typename T> constexpr T bit_field(T value, u32 low, u32 count) {
  if (count == 0) return 0;
  if (low + count >= WIDTH<T>) return value >> low;
  return T(raw(value) << (WIDTH<T> - low - count)) >> (WIDTH<T> - count);
}

template <typename T> constexpr T bit_mask(u32 count, u32 low) {
  return ((T(1) << count % WIDTH<T>) - 1) << low % WIDTH<T>;
}

template <typename T> constexpr T reverse_bits(T value) {
  T mask = ~T(0);
  for (u32 step = WIDTH<T> / 2; step; step /= 2) {
    mask ^= mask << step;
    value = (value >> step & mask) | (value << step & ~mask);
  }
  return value;
}

/* These three give -1 if there is no such bit. */
template <typename T> constexpr i32 first_one_from_low(T value) { return value ? std::countr_zero(value) : -1; }
template <typename T> constexpr i32 first_one_from_high(T value) { return value ? std::countl_zero(value) : -1; }
template <typename T> constexpr i32 first_unlike_sign(T value) {
  return first_one_from_high(raw<T>(value < 0 ? ~value : value));
}

template <typename T> constexpr T saturate(i64 value) {
  return T(std::clamp<i64>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}
