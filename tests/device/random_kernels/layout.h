// The shape of a launch and of its buffers. layout.py has the same numbers.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

constexpr u32 WAVE_SIZE = 64;
constexpr u32 GROUP_SIZE = 128;
constexpr u32 GROUPS = 2;
constexpr u32 ITEMS = GROUPS * GROUP_SIZE;
constexpr u32 INPUT_VALUES = 256;
constexpr u32 COUNTERS = 32;
constexpr u32 AREA_BYTES = 32;
constexpr u32 RECORDS = 64;

// Floating-point values are here as their bits.
struct Input {
  u64 integers[INPUT_VALUES];
  u64 doubles[INPUT_VALUES];
  u32 floats[INPUT_VALUES];
  u16 halves[INPUT_VALUES];
};

// Memory that only one work-item writes. It has one in private memory, one in LDS and one in global memory.
struct alignas(16) Area {
  u64 words[AREA_BYTES / sizeof(u64)];
};

// All zero before the launch.
struct Output {
  u64 records[RECORDS][ITEMS];  // the sum of the bits that each statement gave, for each work-item
  double approximate[ITEMS];    // the result of a function that need not be rounded correctly
  u64 counters[COUNTERS];       // targets of atomics from all workgroups
  Area areas[ITEMS];
};
