// What the kernels use on the host. Each work-item is a coroutine, which runs until its next barrier.
#pragma once

#include <array>
#include <cmath>

#include "layout.h"

#define KERNEL static
#define FUNCTION static
#define INLINE static inline
#define __shared__ static  // workgroups run one after another

using Kernel = void (*)(const Input*, Output*);

struct Index {
  u32 x;
};
extern Index threadIdx, blockIdx;

void __syncthreads();

// Returns the value that each work-item of the workgroup passed. All of them must call it.
std::array<u64, GROUP_SIZE> gather(u64 value);

// Half precision. Each operation is done in double, which is exact enough for one correct rounding.

struct f16 {
#if defined(__aarch64__) || defined(__clang__)
  __fp16 value;
#else
  _Float16 value;
#endif
  f16() = default;
  explicit f16(double wide) : value(wide) {}
  operator double() const { return value; }
};

INLINE f16 operator+(f16 a, f16 b) { return f16(double(a) + double(b)); }
INLINE f16 operator-(f16 a, f16 b) { return f16(double(a) - double(b)); }
INLINE f16 operator*(f16 a, f16 b) { return f16(double(a) * double(b)); }
INLINE f16 operator/(f16 a, f16 b) { return f16(double(a) / double(b)); }
INLINE f16 operator-(f16 a) { return f16(-double(a)); }
INLINE f16 fused(f16 a, f16 b, f16 c) { return f16(std::fma(double(a), double(b), double(c))); }
INLINE f16 smaller(f16 a, f16 b) { return f16(std::fmin(double(a), double(b))); }
INLINE f16 larger(f16 a, f16 b) { return f16(std::fmax(double(a), double(b))); }

using f16x2 = std::array<f16, 2>;

INLINE f16x2 pair(f16 low, f16 high) { return {low, high}; }
INLINE f16x2 operator+(f16x2 a, f16x2 b) { return {a[0] + b[0], a[1] + b[1]}; }
INLINE f16x2 operator-(f16x2 a, f16x2 b) { return {a[0] - b[0], a[1] - b[1]}; }
INLINE f16x2 operator*(f16x2 a, f16x2 b) { return {a[0] * b[0], a[1] * b[1]}; }
INLINE f16x2 operator-(f16x2 a) { return {-a[0], -a[1]}; }
INLINE f16x2 fused(f16x2 a, f16x2 b, f16x2 c) { return {fused(a[0], b[0], c[0]), fused(a[1], b[1], c[1])}; }

template <class T> INLINE T reverse_bits(T a) {
  T result = 0;
  for (u32 bit = 0; bit < 8 * sizeof(T); ++bit) result = result << 1 | (a >> bit & 1);
  return result;
}

template <class T> INLINE T opaque(T value) { return value; }

// Atomics. Only one coroutine runs at a time.

template <class T> INLINE T replace(T* target, T value) {
  const T old = *target;
  *target = value;
  return old;
}
template <class T> INLINE T atomic_min(T* target, T value) { return replace(target, std::min(*target, value)); }
template <class T> INLINE T atomic_max(T* target, T value) { return replace(target, std::max(*target, value)); }
template <class T> INLINE T atomicAdd(T* target, T value) { return replace(target, *target + value); }
template <class T> INLINE T atomicCAS(T* target, T expected, T value) {
  return replace(target, *target == expected ? value : *target);
}
INLINE u32 atomicInc(u32* target, u32 limit) { return replace(target, *target >= limit ? 0 : *target + 1); }
INLINE u32 atomicDec(u32* target, u32 limit) {
  return replace(target, *target == 0 || *target > limit ? limit : *target - 1);
}

// Operations across lanes

INLINE u32 own_lane() { return threadIdx.x % WAVE_SIZE; }
INLINE u32 wave_start() { return threadIdx.x - own_lane(); }

template <class T> INLINE T read_lane(T value, u32 lane) { return T(gather(value)[wave_start() + lane]); }

template <class T> INLINE T __shfl(T value, u32 lane, u32 width) {
  return read_lane(value, own_lane() / width * width + lane);
}
template <class T> INLINE T __shfl_up(T value, u32 distance, u32 width) {
  return read_lane(value, own_lane() % width >= distance ? own_lane() - distance : own_lane());
}
template <class T> INLINE T __shfl_down(T value, u32 distance, u32 width) {
  return read_lane(value, own_lane() % width + distance < width ? own_lane() + distance : own_lane());
}
template <class T> INLINE T __shfl_xor(T value, u32 mask) { return read_lane(value, own_lane() ^ mask); }

INLINE u64 __ballot(bool vote) {
  const auto votes = gather(vote);
  u64 mask = 0;
  for (u32 lane = 0; lane < WAVE_SIZE; ++lane) mask |= votes[wave_start() + lane] << lane;
  return mask;
}
INLINE bool __any(bool vote) { return __ballot(vote) != 0; }
INLINE bool __all(bool vote) { return __ballot(!vote) == 0; }

// Each lane must be the target of exactly one.
INLINE u32 send_to_lane(u32 value, u32 lane) {
  const auto targets = gather(lane);
  u32 sender = 0;
  while (targets[wave_start() + sender] != own_lane()) ++sender;
  return read_lane(value, sender);
}

INLINE u32 first_active(u32 value, bool is_active) {
  const u64 mask = __ballot(is_active);
  const u32 first = read_lane(value, mask ? __builtin_ctzll(mask) : 0);
  return is_active ? first : 0;
}

INLINE u32 count_lower_lanes(u64 mask) { return __builtin_popcountll(mask & ((1ULL << own_lane()) - 1)); }

template <u32 AND, u32 OR, u32 XOR> INLINE u32 swizzle(u32 value) {
  return read_lane(value, (own_lane() & 32) | (((own_lane() & AND) | OR) ^ XOR));
}

// The lane that a DPP control makes this lane read, or -1 if there is none.
INLINE int dpp_source(int control) {
  const int lane = int(own_lane());
  const int row = lane / 16 * 16;
  const int column = lane % 16;
  const int distance = control % 16;
  if (control < 0x100) return lane / 4 * 4 + (control >> (lane % 4 * 2) & 3);  // quad_perm
  if (control < 0x110) return column + distance < 16 ? lane + distance : -1;   // row_shl
  if (control < 0x120) return column >= distance ? lane - distance : -1;       // row_shr
  if (control < 0x130) return row + (column + 16 - distance) % 16;             // row_ror
  if (control == 0x130) return lane < 63 ? lane + 1 : -1;                      // wave_shl
  if (control == 0x134) return (lane + 1) % 64;                                // wave_rol
  if (control == 0x138) return lane - 1;                                       // wave_shr
  if (control == 0x13c) return (lane + 63) % 64;                               // wave_ror
  if (control == 0x140) return lane ^ 15;                                      // row_mirror
  if (control == 0x141) return lane ^ 7;                                       // row_half_mirror
  if (control == 0x142) return row - 1;                                        // row_bcast:15
  return lane >= 32 ? 31 : -1;                                                 // row_bcast:31
}

template <u32 CONTROL, u32 ROWS, u32 BANKS, bool ZERO_FILL> INLINE u32 dpp(u32 old, u32 value) {
  const int source = dpp_source(CONTROL);
  const u32 moved = read_lane(value, source < 0 ? 0 : source);
  const bool is_enabled = (ROWS >> (own_lane() / 16) & 1) && (BANKS >> (own_lane() / 4 % 4) & 1);
  if (!is_enabled) return old;
  if (source < 0) return ZERO_FILL ? 0 : old;
  return moved;
}

#include "common.h"
