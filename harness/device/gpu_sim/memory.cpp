#include "memory.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>

#include "stop.h"

namespace {
/* Each freed allocation uses up one of the 65,530 mappings that Linux gives a process. */
constexpr size_t MOST_QUARANTINED = 1024;
constexpr u64 MOST_QUARANTINED_BYTES = u64(64) << 30;
constexpr u64 FARTHEST_NAMED = u64(1) << 32;

struct Allocation { u64 base, size; };

struct AddressSpace {
  std::mutex lock;
  std::map<u64, Region> regions;  /* by base */
  std::map<u64, u64> allocations; /* sizes by base */
  std::deque<Allocation> freed;   /* oldest first */
  u64 freed_bytes = 0;
  std::atomic<u64> version = 0;
};

AddressSpace &address_space() {
  static auto *const space = new AddressSpace; /* never destroyed: the runtime's threads outlive destructors */
  return *space;
}

Region region_in(const AddressSpace &space, u64 address) {
  const auto after = space.regions.upper_bound(address);
  if (after == space.regions.begin()) return {};
  const Region &region = std::prev(after)->second;
  return region.holds(address, 1) ? region : Region{};
}

u64 distance(u64 address, const Allocation &allocation) {
  if (address < allocation.base) return allocation.base - address;
  return address - std::min(address, allocation.base + allocation.size);
}

std::string count_of_bytes(u64 count) { return text("%lu byte%s", count, count == 1 ? "" : "s"); }
}

bool memory_check_is_on() {
  static const bool is_on = [] {
    const char *const setting = getenv("GPU_SIM_MEMORY_CHECK");
    return !setting || std::string(setting) != "0";
  }();
  return is_on;
}

u64 memory_version() { return address_space().version; }
void note_memory_change() { address_space().version++; }

void map_region(const Region &region) {
  AddressSpace &space = address_space();
  const std::lock_guard held(space.lock);
  space.regions[region.base] = region;
}

void unmap_region(u64 base) {
  AddressSpace &space = address_space();
  const std::lock_guard held(space.lock);
  if (space.regions.erase(base)) note_memory_change();
}

Region mapped_region(u64 address) {
  AddressSpace &space = address_space();
  const std::lock_guard held(space.lock);
  return region_in(space, address);
}

Region allocated_region(u64 address) {
  AddressSpace &space = address_space();
  const std::lock_guard held(space.lock);
  const Region pages = region_in(space, address);
  const auto after = space.allocations.upper_bound(address);
  if (after == space.allocations.begin()) return pages;
  const auto [base, size] = *std::prev(after);
  if (!pages.holds(base, size)) return pages; /* the runtime's own memory, or memory that the app pinned */
  return {base, size, pages.at(base), pages.writable};
}

u8 *mapped_bytes(u64 address, u64 bytes) {
  const Region region = mapped_region(address);
  if (!region.holds(address, bytes)) throw PageFault{address, false};
  return region.at(address);
}

void note_allocation(u64 base, u64 size) {
  AddressSpace &space = address_space();
  const std::lock_guard held(space.lock);
  space.allocations[base] = size;
}

u64 forget_allocation(u64 base) {
  AddressSpace &space = address_space();
  const std::lock_guard held(space.lock);
  const auto found = space.allocations.extract(base);
  return found ? found.mapped() : 0;
}

void quarantine(u64 base, u64 size) {
  constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  /* This fails if another thread has just been given the addresses. */
  if (mmap(reinterpret_cast<void *>(base), size, PROT_NONE, flags, -1, 0) == MAP_FAILED) return;
  AddressSpace &space = address_space();
  const std::lock_guard held(space.lock);
  space.freed.push_back({base, size});
  space.freed_bytes += size;
  while (space.freed.size() > MOST_QUARANTINED || space.freed_bytes > MOST_QUARANTINED_BYTES) {
    const Allocation oldest = space.freed.front();
    munmap(reinterpret_cast<void *>(oldest.base), oldest.size);
    space.freed_bytes -= oldest.size;
    space.freed.pop_front();
  }
}

std::string describe_distance(i64 offset, u64 bytes, u64 size) {
  if (offset < 0) return count_of_bytes(-offset) + " before the start of";
  if (u64(offset) >= size) return count_of_bytes(offset - size) + " after the end of";
  if (offset + bytes > size) return "reaching " + count_of_bytes(offset + bytes - size) + " past the end of";
  return count_of_bytes(offset) + " into";
}

std::string describe_address(u64 address, u64 bytes) {
  AddressSpace &space = address_space();
  const std::lock_guard held(space.lock);
  Allocation nearest{};
  u64 least = FARTHEST_NAMED;
  const char *state = nullptr;
  const auto consider = [&](const Allocation &allocation, const char *its_state) {
    if (distance(address, allocation) >= least) return;
    least = distance(address, allocation);
    nearest = allocation;
    state = its_state;
  };
  for (const auto &[base, size] : space.allocations) consider({base, size}, "");
  for (const Allocation &allocation : space.freed) consider(allocation, ", which was freed");
  if (!state) return "far from every allocation";
  if (least == 0 && !*state && !region_in(space, nearest.base).size) state = ", which the GPU was not given access to";
  return describe_distance(i64(address - nearest.base), bytes, nearest.size) +
         text(" the %lu-byte allocation at %#lx%s", nearest.size, nearest.base, state);
}
