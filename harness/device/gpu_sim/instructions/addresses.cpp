#include "addresses.h"

#include <atomic>

#include "../stop.h"

namespace {
std::string describe_access(const Access &access) {
  const char *const action = access.action == Action::READ ? "read" : access.action == Action::WRITE ? "write" : "atomic update";
  return text("%s of %u byte%s", action, access.bytes, access.bytes == 1 ? "" : "s");
}

[[noreturn]] void throw_outside(const Access &access, u32 lane, u32 offset, u64 size, const char *memory) {
  throw BadAccess{lane, describe_access(access) + " at offset " + std::to_string(i32(offset)) + ", " +
                            describe_distance(i32(offset), access.bytes, size) + text(" the %lu bytes of %s", size, memory)};
}

[[noreturn]] void throw_bad_global(const Access &access, u32 lane, u64 address, bool is_read_only) {
  if (!memory_check_is_on()) throw PageFault{address, is_read_only};
  const std::string where = is_read_only ? "which is read-only" : describe_address(address, access.bytes);
  throw BadAccess{lane, describe_access(access) + text(" at %#lx, ", address) + where};
}

bool allows(const Region &region, u64 address, const Access &access) {
  return region.holds(address, access.bytes) && (region.writable || access.action == Action::READ);
}

[[gnu::noinline]] const Region &look_up_region(Caches &caches, u64 address, const Access &access, u32 lane) {
  const Region region = allocated_region(address);
  if (!allows(region, address, access)) throw_bad_global(access, lane, address, region.holds(address, access.bytes));
  return caches.regions[caches.oldest_region++ % caches.regions.size()] = region;
}

const Region &region_for(Wave &wave, u64 address, const Access &access, u32 lane) {
  for (const Region &region : wave.caches->regions)
    if (allows(region, address, access)) return region;
  return look_up_region(*wave.caches, address, access, lane);
}

u8 *locate_global(Wave &wave, u64 address, const Access &access, u32 lane) {
  return region_for(wave, address, access, lane).at(address);
}

/* Reads as zeros and forgets what is written, as the hardware does beyond LDS or a buffer. */
u8 *nowhere(const Access &access) {
  alignas(16) static thread_local u8 zeros[16], discarded[16];
  if (access.action == Action::READ) return zeros;
  std::ranges::fill(discarded, 0);
  return discarded;
}

u8 *locate_lds(Wave &wave, u32 offset, const Access &access, u32 lane) {
  std::vector<u8> &lds = wave.workgroup->lds;
  if (u64(offset) + access.bytes <= lds.size()) return &lds[offset];
  if (memory_check_is_on()) throw_outside(access, lane, offset, lds.size(), "LDS");
  return nowhere(access);
}

/* Checked even without the memory check, since nothing lies beyond it here. */
u8 *locate_private(Wave &wave, u32 offset, const Access &access, u32 lane) {
  if (u64(offset) + access.bytes > wave.private_bytes) throw_outside(access, lane, offset, wave.private_bytes, "private memory");
  return &wave.private_memory[lane * wave.private_stride + offset];
}

/* The usual case, in vector instructions: every lane's offset is inside `size` bytes. */
template <typename Offset>
bool place_all(const std::array<Offset, LANES> &offsets, u8 *start, u64 size, u32 lane_stride, const Access &access,
               Places &places) {
  Offset highest = 0;
  for (u32 lane = 0; lane < LANES; lane++) {
    highest = std::max(highest, offsets[lane]);
    places[lane] = reinterpret_cast<u8 *>(reinterpret_cast<uintptr_t>(start) + offsets[lane] + u64(lane * lane_stride));
  }
  return size >= access.bytes && highest <= size - access.bytes;
}

Lanes lane_offsets(const Wave &wave, const Addressing &addressing, bool has_vector, u32 added) {
  Lanes offsets;
  const Lanes &given = wave.v[addressing.vector];
  for (u32 lane = 0; lane < LANES; lane++) offsets[lane] = (has_vector ? given[lane] : 0) + added;
  return offsets;
}

void locate_all_lds(Wave &wave, const Addressing &addressing, const Access &access, Places &places) {
  const Lanes offsets = lane_offsets(wave, addressing, true, access.offset);
  std::vector<u8> &lds = wave.workgroup->lds;
  if (place_all(offsets, lds.data(), lds.size(), 0, access, places)) return;
  for_lanes(wave.exec(), [&](u32 lane) { places[lane] = locate_lds(wave, offsets[lane], access, lane); });
}

/* Kernels count `base` in bytes of the whole wave, and all other offsets in bytes of one lane. */
void locate_all_private(Wave &wave, u64 base, Lanes offsets, const Access &access, Places &places) {
  for (u32 &offset : offsets) offset += u32(base - PRIVATE_BASE) / LANES;
  if (place_all(offsets, wave.private_memory.get(), wave.private_bytes, wave.private_stride, access, places)) return;
  for_lanes(wave.exec(), [&](u32 lane) { places[lane] = locate_private(wave, offsets[lane], access, lane); });
}

void locate_all_scratch(Wave &wave, const Addressing &addressing, const Access &access, Places &places) {
  const u32 added = access.offset + (addressing.has_scalar ? wave.s[addressing.scalar] : 0);
  locate_all_private(wave, PRIVATE_BASE, lane_offsets(wave, addressing, !addressing.has_scalar, added), access, places);
}

void locate_all_buffer(Wave &wave, const Addressing &addressing, const Access &access, Places &places) {
  const u64 description = wave.pair(addressing.scalar), base = description & bit_mask<u64>(48, 0);
  const u32 scalar_offset = wave.scalar(addressing.scalar_offset);
  const Lanes offsets = lane_offsets(wave, addressing, addressing.has_vector, access.offset);
  if (base >> 32 == PRIVATE_BASE >> 32) return locate_all_private(wave, base + scalar_offset, offsets, access, places);

  const bool adds_lane_number = bit(wave.s[addressing.scalar + 3], 23);
  if (description != base || adds_lane_number) throw Unsupported{"a strided or swizzled buffer in"};
  const u64 size = wave.s[addressing.scalar + 2];
  for_lanes(wave.exec(), [&](u32 lane) {
    const u64 offset = u64(offsets[lane]) + scalar_offset;
    if (offset + access.bytes <= size) places[lane] = locate_global(wave, base + offset, access, lane);
    else if (offsets[lane] >= size) places[lane] = nowhere(access);
    else throw Unsupported{"an access across the end of a buffer in"};
  });
}

u8 *locate_flat(Wave &wave, u64 address, const Access &access, u32 lane) {
  if (address >> 32 == LDS_APERTURE >> 32) return locate_lds(wave, u32(address), access, lane);
  if (address >> 32 == PRIVATE_APERTURE >> 32) return locate_private(wave, u32(address), access, lane);
  return locate_global(wave, address, access, lane);
}

void locate_all_global(Wave &wave, const Addressing &addressing, const Access &access, Places &places) {
  const u32 first = std::countr_zero(wave.exec());
  const u64 added = access.offset + (addressing.has_scalar ? wave.pair(addressing.scalar) : 0);
  const u32 high_mask = addressing.has_scalar ? 0 : ~0U;
  const Lanes &low = wave.v[addressing.vector], &high = wave.v[addressing.vector + 1];
  const auto address = [&](u32 lane) { return join(high[lane] & high_mask, low[lane]) + added; };

  if (address(first) < LDS_APERTURE) {
    const Region region = region_for(wave, address(first), access, first);
    alignas(64) std::array<u64, LANES> offsets;
    for (u32 lane = 0; lane < LANES; lane++) offsets[lane] = address(lane) - region.base;
    if (place_all(offsets, region.host, region.size, 0, access, places)) return;
  }
  const auto locate_lane = addressing.segment == Segment::FLAT ? locate_flat : locate_global;
  for_lanes(wave.exec(), [&](u32 lane) { places[lane] = locate_lane(wave, address(lane), access, lane); });
}

/* Whether each lane's value is `step` more than the one before, without wrapping around. */
bool rises_by(const Lanes &values, u32 step) {
  u32 differences = 0;
  for (u32 lane = 0; lane < LANES; lane++) differences |= values[lane] ^ (values[0] + lane * step);
  return differences == 0 && values[0] <= values[LANES - 1];
}
}

u8 *locate_run(Wave &wave, const Addressing &addressing, Action action) {
  if (wave.exec() != ALL_LANES || addressing.is_coherent) return nullptr;
  if (addressing.segment == Segment::SCRATCH || addressing.segment == Segment::BUFFER) return nullptr;
  const Lanes &low = wave.v[addressing.vector], &high = wave.v[addressing.vector + 1];
  if (!rises_by(low, sizeof(u32))) return nullptr;
  if (addressing.segment == Segment::LDS) {
    std::vector<u8> &lds = wave.workgroup->lds;
    const u64 offset = u64(low[0]) + addressing.offset;
    return offset + sizeof(Lanes) <= lds.size() ? &lds[offset] : nullptr;
  }
  if (!addressing.has_scalar && !rises_by(high, 0)) return nullptr;
  const u64 address = (addressing.has_scalar ? wave.pair(addressing.scalar) + low[0] : join(high[0], low[0])) + addressing.offset;
  for (const Region &region : wave.caches->regions)
    if (allows(region, address, {action, sizeof(Lanes), 0})) return region.at(address);
  return nullptr;
}

const u8 *locate_scalar(Wave &wave, u64 address, u32 bytes, u32 needed) {
  const Access whole{Action::READ, bytes, 0};
  for (const Region &region : wave.caches->regions)
    if (allows(region, address, whole)) return region.at(address);
  const Region allocation = allocated_region(address);
  if (!allocation.holds(address, bytes) && allocation.holds(address, needed)) return mapped_bytes(address, bytes);
  return locate_global(wave, address, whole, std::countr_zero(wave.exec()) % LANES);
}

void locate(Wave &wave, const Addressing &addressing, const Access &access, Places &places) {
  if (wave.exec() == 0) return;
  if (addressing.is_coherent) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    wave.spend(POLLING_COST);
  }
  switch (addressing.segment) {
  case Segment::LDS: return locate_all_lds(wave, addressing, access, places);
  case Segment::SCRATCH: return locate_all_scratch(wave, addressing, access, places);
  case Segment::BUFFER: return locate_all_buffer(wave, addressing, access, places);
  case Segment::FLAT:
  case Segment::GLOBAL: return locate_all_global(wave, addressing, access, places);
  }
}
