// Operations that have one definition for the host and the GPU. Each is defined for all values of its arguments.
#pragma once

using f32 = float;
using f64 = double;
using u16x2 = u16 __attribute__((vector_size(4)));
using i16x2 = i16 __attribute__((vector_size(4)));

template <class To, class From> INLINE To bit_cast(From value) { return __builtin_bit_cast(To, value); }

// Integers

template <class T> INLINE T minimum(T a, T b) { return a < b ? a : b; }
template <class T> INLINE T maximum(T a, T b) { return a > b ? a : b; }

// Neither 0 nor -1, by which the smallest signed number cannot be divided.
template <class T> INLINE T divisor(T a) { return a == 0 || a == T(-1) ? T(3) : a; }

template <class T> INLINE T add_saturated(T a, T b) { return T(a + b) < a ? T(-1) : T(a + b); }
template <class T> INLINE T subtract_saturated(T a, T b) { return a > b ? T(a - b) : T(0); }
template <class T> INLINE T distance(T a, T b) { return T(maximum(a, b) - minimum(a, b)); }
template <class T> INLINE T select_bits(T mask, T a, T b) { return T((a & mask) | (b & ~mask)); }
template <class T> INLINE T rotate(T a, u32 count) {
  constexpr u32 bits = 8 * sizeof(T);
  return T(a >> (count % bits) | a << (-count % bits));
}
INLINE u32 leading_zeros(u32 a) { return a ? __builtin_clz(a) : 32; }
INLINE u32 leading_zeros(u64 a) { return a ? __builtin_clzll(a) : 64; }
INLINE u32 trailing_zeros(u32 a) { return a ? __builtin_ctz(a) : 32; }
INLINE u32 trailing_zeros(u64 a) { return a ? __builtin_ctzll(a) : 64; }
INLINE u16x2 pair(u16 low, u16 high) { return u16x2{low, high}; }

// Floating point. Machines differ in the sign and payload of a NaN, so those must never reach an integer.

template <class T> INLINE u64 bits(T a) { return u64(a); }
INLINE u64 bits(f16 a) { return a != a ? 0x7e00 : bit_cast<u16>(a); }
INLINE u64 bits(f32 a) { return a != a ? 0x7fc00000 : bit_cast<u32>(a); }
INLINE u64 bits(f64 a) { return a != a ? 0x7ff8000000000000 : bit_cast<u64>(a); }
INLINE u64 bits(u16x2 a) { return bit_cast<u32>(a); }
INLINE u64 bits(f16x2 a) { return bits(f16(a[0])) | bits(f16(a[1])) << 16; }

// They also differ in what they do with a signalling NaN, so none is made.
INLINE f16 from_bits(u16 a) { return bit_cast<f16>(u16((a & 0x7fff) > 0x7c00 ? 0x7e00 : a)); }
INLINE f32 from_bits(u32 a) { return bit_cast<f32>(a << 1 > 0xff000000 ? 0x7fc00000 : a); }
INLINE f64 from_bits(u64 a) { return bit_cast<f64>(a << 1 > 0xffe0000000000000 ? 0x7ff8000000000000 : a); }

template <class T> INLINE T without_nan(T a) { return a != a ? T(1) : a; }  // NOLINT(misc-redundant-expression)

INLINE f32 fused(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
INLINE f64 fused(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }
INLINE f32 smaller(f32 a, f32 b) { return __builtin_fminf(a, b); }
INLINE f64 smaller(f64 a, f64 b) { return __builtin_fmin(a, b); }
INLINE f32 larger(f32 a, f32 b) { return __builtin_fmaxf(a, b); }
INLINE f64 larger(f64 a, f64 b) { return __builtin_fmax(a, b); }

// Gives 0 for a value that the integer type cannot hold.
template <class To, class From> INLINE To to_integer(From a) {
  constexpr bool is_signed = To(-1) < 0;
  constexpr double half_range = double(1ULL << (8 * sizeof(To) - 1));
  constexpr double low = is_signed ? -half_range : -1;
  constexpr double high = is_signed ? half_range : 2 * half_range;
  return double(a) > low && double(a) < high ? To(a) : To(0);
}

// Memory

template <class T> INLINE T* element(Area* area, u32 index) {
  return reinterpret_cast<T*>(area) + index % (AREA_BYTES / sizeof(T));
}

// Copies whole 32-bit words, which takes the wide loads and stores.
template <u32 WORDS> INLINE void copy_words(Area* to, u32 to_index, const Area* from, u32 from_index) {
  constexpr u32 places = AREA_BYTES / sizeof(u32) - WORDS + 1;
  u32 words[WORDS];
  __builtin_memcpy(words, reinterpret_cast<const u32*>(from) + from_index % places, sizeof words);
  __builtin_memcpy(reinterpret_cast<u32*>(to) + to_index % places, words, sizeof words);
}

template <class T> INLINE T* counter(u64* counters, u32 index) { return reinterpret_cast<T*>(counters + index); }

INLINE u64 checksum(const Area* area) {
  return area->words[0] + 3 * area->words[1] + 5 * area->words[2] + 7 * area->words[3];
}
