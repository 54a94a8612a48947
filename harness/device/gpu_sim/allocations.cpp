/* Learns the exact size of each allocation, since the driver sees only pages. HIP allocates through these functions.
 * The calls go on unchanged, so a tracer sees what it would see without the memory check. */
#include "memory.h"
#include "runtime_library.h"

namespace {
using Allocate = int(u64 pool, size_t size, u32 flags, void **result);
using AllocateInRegion = int(u64 region, size_t size, void **result);
using Free = int(void *base);

int after_allocating(int status, void *const *result, size_t size) {
  if (status == 0 && memory_check_is_on()) note_allocation(reinterpret_cast<u64>(*result), size);
  return status;
}

int free_with(Free *runtime_free, void *pointer) {
  const auto base = reinterpret_cast<u64>(pointer);
  const u64 size = forget_allocation(base); /* first, since another thread may get the address next */
  const int status = runtime_free(pointer);
  if (size && status == 0) quarantine(base, size);
  return status;
}
}

EXPORTED int hsa_amd_memory_pool_allocate(u64 pool, size_t size, u32 flags, void **result) {
  return after_allocating(runtime_function<Allocate>(__func__)(pool, size, flags, result), result, size);
}

EXPORTED int hsa_memory_allocate(u64 region, size_t size, void **result) {
  return after_allocating(runtime_function<AllocateInRegion>(__func__)(region, size, result), result, size);
}

EXPORTED int hsa_amd_memory_pool_free(void *base) { return free_with(runtime_function<Free>(__func__), base); }
EXPORTED int hsa_memory_free(void *base) { return free_with(runtime_function<Free>(__func__), base); }
