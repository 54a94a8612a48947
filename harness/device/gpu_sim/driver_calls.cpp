/* Answers the driver requests that are about the GPU: its memory and its queues. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include "../driver/driver.h"
#include "memory.h"
#include "queue.h"
#include "stop.h"

namespace {
enum Request : u32 {
  CREATE_QUEUE = 0x02,
  DESTROY_QUEUE = 0x03,
  SET_MEMORY_POLICY = 0x04,
  UPDATE_QUEUE = 0x07,
  SET_SCRATCH_ADDRESS = 0x11,
  GET_TILE_CONFIG = 0x12,
  SET_TRAP_HANDLER = 0x13,
  GET_PROCESS_APERTURES = 0x14,
  ACQUIRE_VM = 0x15,
  ALLOCATE_MEMORY = 0x16,
  FREE_MEMORY = 0x17,
  MAP_MEMORY = 0x18,
  UNMAP_MEMORY = 0x19,
  SET_CU_MASK = 0x1a,
  IMPORT_DMABUF = 0x1d,
  GET_AVAILABLE_MEMORY = 0x23,
  EXPORT_DMABUF = 0x24,
};
struct NewQueue { u64 ring, write_index, read_index, doorbell; u32 ring_bytes, gpu, type, percentage, priority, id; };
struct TileConfig { u64 tiles, macro_tiles; u32 tile_count, macro_tile_count, gpu, address_config, banks, ranks; };
struct Apertures { u64 lds_base, lds_limit, private_base, private_limit, global_base, global_limit; u32 gpu, padding; };
struct ApertureList { Apertures *nodes; u32 count; };
struct NewMemory { u64 address, size, handle, offset; u32 gpu, flags; };
struct MapMemory { u64 handle, gpus; u32 count, done; };
enum MemoryFlag : u32 { VRAM = 1, USER_POINTER = 4, DOORBELLS = 8, MMIO = 16, WRITABLE = 1U << 31 };

constexpr u32 AQL_QUEUE = 2, MOST_QUEUES = 1024;
constexpr u64 VRAM_BYTES = u64(4) << 30; /* as in the topology */
constexpr u64 LARGEST_PAGE = 65536;
/* Places in the file behind /dev/kfd. For its first queue the runtime clears the low 32 bits of a doorbell's. */
constexpr u64 DOORBELLS_OFFSET = u64(1) << 32, MMIO_OFFSET = DOORBELLS_OFFSET + LARGEST_PAGE;

struct Buffer {
  Region region;
  u32 flags;
  u64 file_offset; /* in the render node, or 0 */
};

struct Gpu {
  std::mutex lock;
  /* The render node is one sparse file, so the runtime's own mmap works on it. */
  int render_node = memfd_create("gpu-sim", MFD_CLOEXEC);
  u64 file_size = LARGEST_PAGE, vram_used = 0, next_handle = 1;
  u8 *register_pages = nullptr;  /* doorbells, then MMIO */
  std::map<u64, Buffer> buffers; /* by handle */
  std::map<u32, std::unique_ptr<Queue>> queues;
};

Gpu &the_gpu() {
  static Gpu *gpu = nullptr; /* never destroyed: the runtime's threads outlive destructors */
  static pid_t owner = 0;
  if (owner != getpid()) { /* a forked child must not share its parent's memory file */
    gpu = new Gpu;
    owner = getpid();
  }
  return *gpu;
}

u8 *map_file(int file, u64 offset, u64 size) {
  if (ftruncate(file, off_t(offset + size)) != 0) return nullptr;
  void *const view = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, off_t(offset));
  return view == MAP_FAILED ? nullptr : static_cast<u8 *>(view);
}

/* The first request of a runtime that has just opened /dev/kfd. */
int describe_apertures(Gpu &gpu, int kfd, ApertureList &list) {
  gpu.register_pages = map_file(kfd, DOORBELLS_OFFSET, 2 * LARGEST_PAGE);
  if (!gpu.register_pages) return ENOMEM;
  constexpr u64 last = UINT32_MAX;
  /* Linux on Arm hands out 48-bit addresses, which the GPU must be able to share. */
  const u64 highest = reinterpret_cast<u64>(gpu.register_pages) >> 47 ? (u64(1) << 48) - 1 : (u64(1) << 47) - 1;
  if (list.count)
    *list.nodes = {LDS_APERTURE, LDS_APERTURE + last, PRIVATE_APERTURE, PRIVATE_APERTURE + last, 1 << 24, highest, GPU_ID, 0};
  list.count = 1;
  return 0;
}

int allocate_buffer(Gpu &gpu, NewMemory &request) {
  Buffer buffer{{request.address, request.size, nullptr, bool(request.flags & WRITABLE)}, request.flags, 0};
  if (request.flags & USER_POINTER) {
    buffer.region.host = reinterpret_cast<u8 *>(request.offset);
  } else if (request.flags & DOORBELLS) {
    buffer.region.host = gpu.register_pages;
  } else if (request.flags & MMIO) {
    buffer.region.host = gpu.register_pages + LARGEST_PAGE;
    request.offset = MMIO_OFFSET;
  } else {
    if (request.flags & VRAM && request.size > VRAM_BYTES - gpu.vram_used) return ENOMEM;
    /* The GPU needs a view of its own, since the host may not touch device memory. */
    buffer.region.host = map_file(gpu.render_node, gpu.file_size, request.size);
    if (!buffer.region.host) return ENOMEM;
    buffer.file_offset = request.offset = gpu.file_size;
    gpu.file_size += (request.size / LARGEST_PAGE + 1) * LARGEST_PAGE;
    if (request.flags & VRAM) gpu.vram_used += request.size;
  }
  request.handle = gpu.next_handle++;
  gpu.buffers[request.handle] = buffer;
  return 0;
}

int free_buffer(Gpu &gpu, u64 handle) {
  const auto found = gpu.buffers.extract(handle);
  if (!found) return EINVAL;
  const auto &[region, flags, file_offset] = found.mapped();
  unmap_region(region.base);
  if (file_offset) {
    munmap(region.host, region.size);
    fallocate(gpu.render_node, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, off_t(file_offset), off_t(region.size));
    if (flags & VRAM) gpu.vram_used -= region.size;
  }
  return 0;
}

int map_buffer(Gpu &gpu, MapMemory &request, bool present) {
  const auto found = gpu.buffers.find(request.handle);
  if (found == gpu.buffers.end()) return EINVAL;
  if (present) map_region(found->second.region);
  else unmap_region(found->second.region.base);
  request.done = request.count;
  return 0;
}

int create_queue(Gpu &gpu, NewQueue &request) {
  if (request.type != AQL_QUEUE) return EINVAL; /* without a copy engine, the runtime copies with kernels */
  u32 id = 0;
  while (gpu.queues.contains(id)) id++;
  if (id == MOST_QUEUES) return ENOMEM;
  request.id = id;
  request.doorbell = DOORBELLS_OFFSET + id * sizeof(u64);
  u64 *const doorbell = reinterpret_cast<u64 *>(gpu.register_pages) + id;
  gpu.queues[id] = std::make_unique<Queue>(
      QueueAddresses{request.ring, request.ring_bytes, request.read_index, request.write_index, doorbell});
  return 0;
}
}

int gpu_answer(int kfd, uint32_t request, void *data) {
  Gpu &gpu = the_gpu();
  const std::lock_guard held(gpu.lock);
  switch (request) {
  case GET_PROCESS_APERTURES: return describe_apertures(gpu, kfd, *static_cast<ApertureList *>(data));
  case ALLOCATE_MEMORY: return allocate_buffer(gpu, *static_cast<NewMemory *>(data));
  case FREE_MEMORY: return free_buffer(gpu, *static_cast<u64 *>(data));
  case MAP_MEMORY: return map_buffer(gpu, *static_cast<MapMemory *>(data), true);
  case UNMAP_MEMORY: return map_buffer(gpu, *static_cast<MapMemory *>(data), false);
  case CREATE_QUEUE: return create_queue(gpu, *static_cast<NewQueue *>(data));
  case DESTROY_QUEUE: return gpu.queues.erase(*static_cast<u32 *>(data)) ? 0 : EINVAL;
  case GET_AVAILABLE_MEMORY:
    *static_cast<u64 *>(data) = VRAM_BYTES - gpu.vram_used;
    return 0;
  case GET_TILE_CONFIG: {
    auto &config = *static_cast<TileConfig *>(data);
    config = {config.tiles, config.macro_tiles, 0, 0, config.gpu, 0, 0, 0};
    return 0;
  }
  case IMPORT_DMABUF:
  case EXPORT_DMABUF: cannot_simulate("sharing GPU memory with another process or device");
  /* These set up hardware that the simulator does without. */
  case SET_MEMORY_POLICY:
  case UPDATE_QUEUE:
  case SET_SCRATCH_ADDRESS:
  case SET_TRAP_HANDLER:
  case ACQUIRE_VM:
  case SET_CU_MASK: return 0;
  default: return ENOTTY;
  }
}

bool gpu_has_render_node(const char *path) { return strcmp(path, "/dev/dri/renderD128") == 0; }
int gpu_open_render_node() { return fcntl(the_gpu().render_node, F_DUPFD_CLOEXEC, 1); }
