/* Loads, stores and atomics, for every kind of memory. */
#pragma once
#include <atomic>
#include <cstring>

#include "../stop.h"
#include "addresses.h"
#include "tables.h"

/* Kernels need not align their accesses. Volatile keeps each in one piece for other threads. */
template <typename T> struct [[gnu::packed, gnu::may_alias]] Unaligned { volatile T value; };
template <typename T> Unaligned<T> &memory_at(u8 *place) { return *reinterpret_cast<Unaligned<T> *>(place); }

template <typename T> T get_lane(const Wave &wave, u32 index, u32 lane) {
  return from_raw<T>(sizeof(T) == 8 ? wave.lane_pair(index, lane) : wave.v[index][lane]);
}

template <typename T> void set_lane(Wave &wave, u32 index, u32 lane, T value) {
  wave.v[index][lane] = u32(raw(value));
  if constexpr (sizeof(T) == 8) wave.v[index + 1][lane] = raw(value) >> 32;
}

inline Places places_for(Wave &wave, const Instruction &instruction, Action action, u32 bytes) {
  Places places;
  locate(wave, instruction.addressing, {action, bytes, instruction.addressing.offset}, places);
  return places;
}

template <typename T, u32 COUNT> void read_places(Wave &wave, const Places &places, u32 destination) {
  using Register = std::conditional_t<sizeof(T) == 8, u64, u32>;
  for_lanes(wave.exec(), [&](u32 lane) {
    for (u32 index = 0; index < COUNT; index++)
      set_lane(wave, destination + index, lane, Register(memory_at<T>(places[lane] + index * sizeof(T)).value));
  });
}

template <typename T, u32 COUNT, u32 SHIFT = 0> void write_places(Wave &wave, const Places &places, u32 source) {
  using Register = std::conditional_t<sizeof(T) == 8, u64, u32>;
  for_lanes(wave.exec(), [&](u32 lane) {
    for (u32 index = 0; index < COUNT; index++)
      memory_at<T>(places[lane] + index * sizeof(T)).value = T(get_lane<Register>(wave, source + index, lane) >> SHIFT);
  });
}

/* A COUNT above 1 is for dwords. A narrow T is extended by its own signedness. */
template <typename T, u32 COUNT = 1> void load(Wave &wave, const Instruction &instruction) {
  read_places<T, COUNT>(wave, places_for(wave, instruction, Action::READ, sizeof(T) * COUNT), instruction.destination);
}

template <typename T, u32 COUNT = 1> void store(Wave &wave, const Instruction &instruction) {
  write_places<T, COUNT>(wave, places_for(wave, instruction, Action::WRITE, sizeof(T) * COUNT), instruction.sources[0].index);
}

inline void load_dword(Wave &wave, const Instruction &instruction) {
  if (const u8 *const run = locate_run(wave, instruction.addressing, Action::READ))
    memcpy(wave.v[instruction.destination].data(), run, sizeof(Lanes));
  else load<u32>(wave, instruction);
}

inline void store_dword(Wave &wave, const Instruction &instruction) {
  if (u8 *const run = locate_run(wave, instruction.addressing, Action::WRITE))
    memcpy(run, wave.v[instruction.sources[0].index].data(), sizeof(Lanes));
  else store<u32>(wave, instruction);
}

template <typename T> void store_high_half(Wave &wave, const Instruction &instruction) {
  write_places<T, 1, 16>(wave, places_for(wave, instruction, Action::WRITE, sizeof(T)), instruction.sources[0].index);
}

/* Fills the half of the register that starts at bit SHIFT, and keeps the other. */
template <typename T, u32 SHIFT> void load_half(Wave &wave, const Instruction &instruction) {
  const Places places = places_for(wave, instruction, Action::READ, sizeof(T));
  Lanes &destination = wave.v[instruction.destination];
  for_lanes(wave.exec(), [&](u32 lane) {
    const u16 half = u16(memory_at<T>(places[lane]).value); // NOLINT(bugprone-signed-char-misuse): it extends the sign
    destination[lane] = (destination[lane] & ~(0xffffU << SHIFT)) | u32(half) << SHIFT;
  });
}

/* The new value, from the old one and the instruction's two data operands. */
template <typename T> using Update = T(T old, T data, T second_data);

template <typename T> [[gnu::noinline]] void update_places(Wave &wave, const Instruction &instruction, Update<T> *update) {
  const Places places = places_for(wave, instruction, Action::ATOMIC, sizeof(T));
  for_lanes(wave.exec(), [&](u32 lane) {
    if (reinterpret_cast<uintptr_t>(places[lane]) % sizeof(T)) throw Unsupported{"a misaligned address in"};
    const T data = get_lane<T>(wave, instruction.sources[0].index, lane);
    const T second_data = get_lane<T>(wave, instruction.sources[1].index, lane);
    const std::atomic_ref place(*reinterpret_cast<T *>(places[lane]));
    T old = place.load(std::memory_order_relaxed);
    if (instruction.addressing.segment == Segment::LDS) /* only this thread sees it */
      place.store(update(old, data, second_data), std::memory_order_relaxed);
    else
      while (!place.compare_exchange_weak(old, update(old, data, second_data))) {}
    if (instruction.addressing.returns_old) set_lane(wave, instruction.destination, lane, old);
  });
}

template <auto UPDATE> void atomic(Wave &wave, const Instruction &instruction) { update_places(wave, instruction, UPDATE); }

namespace updates {
template <typename T> T swap(T /*old*/, T data, T /*unused*/) { return data; }
template <typename T> T add(T old, T data, T /*unused*/) { return old + data; }
template <typename T> T subtract(T old, T data, T /*unused*/) { return old - data; }
template <typename T> T min(T old, T data, T /*unused*/) { return std::min(old, data); }
template <typename T> T max(T old, T data, T /*unused*/) { return std::max(old, data); }
template <typename T> T bit_and(T old, T data, T /*unused*/) { return old & data; }
template <typename T> T bit_or(T old, T data, T /*unused*/) { return old | data; }
template <typename T> T bit_xor(T old, T data, T /*unused*/) { return old ^ data; }
template <typename T> T increment(T old, T limit, T /*unused*/) { return old >= limit ? 0 : old + 1; }
template <typename T> T decrement(T old, T limit, T /*unused*/) { return old == 0 || old > limit ? limit : old - 1; }
}
