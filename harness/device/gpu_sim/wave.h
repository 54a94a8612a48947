/* The state of a wave, and of the workgroup that it belongs to. */
#pragma once
#include <memory>
#include <vector>

#include "instruction.h"
#include "memory.h"

constexpr u32 LANES = 64, VGPR_COUNT = 256;
constexpr u64 ALL_LANES = ~u64(0);
enum ScalarRegister : u16 { VCC = 106, M0 = 124, EXEC = 126, SGPR_COUNT = 128 };

/* One vector register. */
struct alignas(64) Lanes : std::array<u32, LANES> {};

/* Calls `action` with the number of each lane in `mask`. */
template <typename Action> void for_lanes(u64 mask, Action action) {
  if (mask == ALL_LANES) {
    for (u32 lane = 0; lane < LANES; lane++) action(lane);
  } else {
    for (; mask; mask &= mask - 1) action(u32(std::countr_zero(mask)));
  }
}

/* What one thread remembers between instructions. */
struct Caches {
  Program program;
  std::array<Region, 8> regions;
  u32 oldest_region = 0;
  std::array<std::array<Lanes, 16>, 4> spread_dwords{}; /* for each operand; each has one value in all its lanes */
};

struct Workgroup;

struct Wave {
  enum State : u8 { RUNNING, PAUSED, AT_BARRIER, ENDED };

  /* Both have room after the end, for an instruction that names several registers from the last one on. */
  std::array<Lanes, VGPR_COUNT + 4> v;
  std::array<u32, SGPR_COUNT + 16> s;
  bool scc;
  bool indexes_vgprs;
  u32 mode; /* rounding in bits 0 to 3, denormals in bits 4 to 7 */
  State state;
  i32 turn_left;
  const Instruction *current, *next;

  Workgroup *workgroup;
  Caches *caches;
  u32 number;                           /* in the workgroup */
  std::unique_ptr<u8[]> private_memory; /* one lane's after the other's */
  u32 private_bytes, private_stride = 0;

  u64 pair(u32 index) const { return join(s[index + 1], s[index]); }
  u64 exec() const { return pair(EXEC); }
  u64 lane_pair(u32 index, u32 lane) const { return join(v[index + 1][lane], v[index][lane]); }

  template <typename T> void set(u32 index, T value) {
    s[index] = u32(value);
    if constexpr (sizeof(T) == 8) s[index + 1] = u64(value) >> 32;
  }

  /* The high 32 bits mean nothing unless the source has 64. */
  u64 scalar(const Source &source) const { return source.kind == Source::SGPR ? pair(source.index) : source.constant; }

  /* Only branches and polling use up a turn, since every long wait has them. */
  void spend(i32 amount) {
    turn_left -= amount;
    if (turn_left <= 0) state = PAUSED;
  }
};

/* A turn is this many taken branches. An instruction that suggests waiting for another wave costs more. */
constexpr i32 TURN = 8192, POLLING_COST = 512;

struct Workgroup {
  std::array<u32, 3> id, size;
  std::vector<u8> lds;
  std::vector<std::unique_ptr<Wave>> waves;
};

/* The kernel ran s_trap, as a failed assert does. */
struct Trap {};

/* Thrown for the memory check. */
struct BadAccess { u32 lane; std::string what; };

/* Private memory is not in the GPU's address space. Kernels get this as its address, and only add to it. */
constexpr u64 PRIVATE_BASE = 0xffff'0000'0000;
