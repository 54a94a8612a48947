/* The few functions of libdrm that the runtime calls for a GPU. */
#include <unistd.h>

#include "../driver/driver.h"
#include "bits.h"
#include "runtime_library.h"

namespace {
/* The start of amdgpu_gpu_info. */
struct GpuInfo {
  u32 chip[3], family;
  u32 unused[14];
  u32 clock_khz;
};
constexpr u32 VEGA_FAMILY = 141;
}

EXPORTED int drmOpenRender(int /*minor*/) { return gpu_open_render_node(); }
EXPORTED int drmClose(int file) { return close(file); }

EXPORTED int amdgpu_device_initialize(int /*file*/, u32 *major, u32 *minor, void **device) {
  static int only_device;
  *major = 3;
  *minor = 49;
  *device = &only_device;
  return 0;
}

EXPORTED int amdgpu_device_deinitialize(void * /*device*/) { return 0; }
EXPORTED int amdgpu_device_get_fd(void * /*device*/) { return gpu_open_render_node(); }
EXPORTED const char *amdgpu_get_marketing_name(void * /*device*/) { return "gpu-sim"; }

EXPORTED int amdgpu_query_gpu_info(void * /*device*/, GpuInfo *info) {
  *info = {.chip = {}, .family = VEGA_FAMILY, .unused = {}, .clock_khz = 1000000};
  return 0;
}
