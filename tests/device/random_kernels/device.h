// What the kernels use on the GPU. host.h gives the same names their meaning in plain C++.
#pragma once

#include <hip/hip_runtime.h>

#include "layout.h"

#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE)
#define FUNCTION static __device__ __attribute__((noinline))
#define INLINE static __device__ inline __attribute__((always_inline))

using f16 = _Float16;
using f16x2 = _Float16 __attribute__((ext_vector_type(2)));

extern "C" __device__ __attribute__((const)) f16x2 __ocml_fma_2f16(f16x2, f16x2, f16x2);

INLINE f16 fused(f16 a, f16 b, f16 c) { return __builtin_fmaf16(a, b, c); }
INLINE f16x2 fused(f16x2 a, f16x2 b, f16x2 c) { return __ocml_fma_2f16(a, b, c); }
INLINE f16x2 pair(f16 low, f16 high) { return f16x2{low, high}; }
INLINE f16 smaller(f16 a, f16 b) { return __builtin_fminf16(a, b); }
INLINE f16 larger(f16 a, f16 b) { return __builtin_fmaxf16(a, b); }
INLINE u32 reverse_bits(u32 a) { return __builtin_bitreverse32(a); }
INLINE u64 reverse_bits(u64 a) { return __builtin_bitreverse64(a); }

template <class T> INLINE T atomic_min(T* target, T value) {
  return __atomic_fetch_min(target, value, __ATOMIC_RELAXED);
}
template <class T> INLINE T atomic_max(T* target, T value) {
  return __atomic_fetch_max(target, value, __ATOMIC_RELAXED);
}

// Hides from the compiler where a value came from.
template <class T> INLINE T opaque(T value) {
  asm("" : "+v"(value));
  return value;
}

INLINE u32 read_lane(u32 value, u32 lane) { return __builtin_amdgcn_readlane(value, lane); }
INLINE u32 send_to_lane(u32 value, u32 lane) { return __builtin_amdgcn_ds_permute(lane * 4, value); }

INLINE u32 first_active(u32 value, bool is_active) {
  if (is_active) return __builtin_amdgcn_readfirstlane(value);
  return 0;
}

INLINE u32 count_lower_lanes(u64 mask) {
  return __builtin_amdgcn_mbcnt_hi(u32(mask >> 32), __builtin_amdgcn_mbcnt_lo(u32(mask), 0));
}

template <u32 AND, u32 OR, u32 XOR> INLINE u32 swizzle(u32 value) {
  return __builtin_amdgcn_ds_swizzle(value, AND | OR << 5 | XOR << 10);
}

template <u32 CONTROL, u32 ROWS, u32 BANKS, bool ZERO_FILL> INLINE u32 dpp(u32 old, u32 value) {
  return __builtin_amdgcn_update_dpp(old, value, CONTROL, ROWS, BANKS, ZERO_FILL);
}

#include "common.h"
