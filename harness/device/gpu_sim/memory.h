/* The GPU's address space: the pages that the runtime mapped, and the allocations that the app made in them. */
#pragma once
#include <string>

#include "bits.h"

constexpr u32 GPU_ID = 4660; /* as in the topology */
/* Flat addresses in these 4 GiB windows mean LDS and private memory. */
constexpr u64 LDS_APERTURE = u64(1) << 48, PRIVATE_APERTURE = u64(2) << 48;

/* A range of GPU addresses, and where its bytes are in this process. */
struct Region {
  u64 base = 0, size = 0;
  u8 *host = nullptr;
  bool writable = false;

  bool holds(u64 address, u64 bytes) const { return address - base < size && bytes <= size - (address - base); }
  u8 *at(u64 address) const { return host + (address - base); }
};

/* What a real GPU would report to the driver. */
struct PageFault { u64 address; bool read_only; };

bool memory_check_is_on();

void map_region(const Region &region);
void unmap_region(u64 base);
/* Counts the times that remembered regions and decoded instructions may have become stale. */
u64 memory_version();
void note_memory_change();

/* The mapped pages around an address, or an empty region. */
Region mapped_region(u64 address);
/* The same, cut down to the allocation if there is one. */
Region allocated_region(u64 address);

/* For the GPU's own accesses, such as to packets and signals. Throws PageFault. */
u8 *mapped_bytes(u64 address, u64 bytes);
template <typename T> T &mapped(u64 address) { return *reinterpret_cast<T *>(mapped_bytes(address, sizeof(T))); }

void note_allocation(u64 base, u64 size);
/* Returns its size, or 0 if it is not known. */
u64 forget_allocation(u64 base);
/* Keeps the addresses of a freed allocation out of use for a while, so that an access to them is seen. */
void quarantine(u64 base, u64 size);

/* Says where an access lies, such as "0 bytes after the end of the 400-byte allocation at 0x7f00". */
std::string describe_address(u64 address, u64 bytes);
/* The first part of that, for a range of `size` bytes. */
std::string describe_distance(i64 offset, u64 bytes, u64 size);
