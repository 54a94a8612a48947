// usage: host KERNEL [LAUNCHES [SEED]]
// Runs kernel.bin on one pair of numbers for each thread, and checks the results against its own.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vortex.h>

#define CALL(call)                                         \
  do {                                                     \
    int status = (call);                                   \
    if (status) {                                          \
      printf("Error: '%s' returned %d!\n", #call, status); \
      exit(1);                                             \
    }                                                      \
  } while (0)

enum { MOST_THREADS = 1 << 16, MOST_CODE = 4096, MOST_LISTED = 4 };

static vx_device_h device;
static uint32_t x[MOST_THREADS], y[MOST_THREADS], results[MOST_THREADS];

static uint32_t integer(uint32_t a, uint32_t b) {
  uint64_t product = (uint64_t)a * b;
  uint32_t divisor = (b >> 20) + 1;
  uint32_t mixed = (((uint32_t)product ^ (uint32_t)(product >> 32)) - a / divisor) | (a % divisor) << (b & 31);
  return mixed + (((int32_t)a >> 3) & b) + ((int32_t)a < (int32_t)b);
}

static uint32_t floating(uint32_t a, uint32_t b) {
  float side = a >> 20, other = (b >> 20) + 1;
  union { float value; uint32_t bits; } result = {sqrtf(fmaf(other, other, side * side)) / other + side};
  return result.bits;
}

static uint32_t updated(const char* kernel, uint32_t a, uint32_t b, uint32_t peers_b) {
  if (!strcmp(kernel, "integer")) return integer(a, b);
  if (!strcmp(kernel, "divergent")) return (int32_t)a >= 0 ? a - b : (int32_t)b >= 0 ? -a : a * b;
  if (!strcmp(kernel, "float")) return floating(a, b);
  if (!strcmp(kernel, "bytes")) return (int16_t)((a & 0xff) | b << 8) + (int8_t)(b >> 8) + (a & 0xff);
  if (!strcmp(kernel, "barrier")) return a + peers_b;
  return a + b;
}

static uint32_t capability(uint32_t which) {
  uint64_t value;
  CALL(vx_dev_caps(device, which, &value));
  return value;
}

static uint32_t upload(const uint32_t* words, uint32_t count, vx_buffer_h* buffer) {
  uint64_t address;
  CALL(vx_mem_alloc(device, 4 * count, VX_MEM_READ_WRITE, buffer));
  CALL(vx_copy_to_dev(*buffer, words, 0, 4 * count));
  CALL(vx_mem_address(*buffer, &address));
  return address;
}

// The runtime wants the range of addresses in front of the code. It reaches past the code, for the prefetcher.
static vx_buffer_h upload_kernel(void) {
  static struct { uint64_t start, end; char code[MOST_CODE]; } image = {0x80000000, 0x80000000 + 2 * MOST_CODE, ""};
  FILE* file = fopen("kernel.bin", "rb");
  CALL(!file);
  size_t size = fread(image.code, 1, MOST_CODE, file);
  CALL(fclose(file));
  vx_buffer_h buffer;
  CALL(vx_upload_kernel_bytes(device, &image, 16 + size, &buffer));
  return buffer;
}

int main(int argc, char** argv) {
  const char* kernel = argc > 1 ? argv[1] : "";
  int launches = argc > 2 ? atoi(argv[2]) : 1;
  uint32_t random = argc > 3 ? atoi(argv[3]) : 1;

  CALL(vx_dev_open(&device));
  uint32_t lanes = capability(VX_CAPS_NUM_THREADS);
  uint32_t threads = lanes * capability(VX_CAPS_NUM_WARPS) * capability(VX_CAPS_NUM_CORES);
  CALL(threads > MOST_THREADS);
  for (uint32_t i = 0; i < threads; ++i) {
    x[i] = random = random * 2654435761u + 12345;
    y[i] = random = random * 2654435761u + 12345;
  }

  vx_buffer_h buffers[5];
  uint32_t arguments[3];
  arguments[0] = upload(x, threads, &buffers[0]);
  arguments[1] = upload(y, threads, &buffers[1]);
  arguments[2] = upload(results, threads, &buffers[2]);
  upload(arguments, 3, &buffers[3]);
  buffers[4] = upload_kernel();
  for (int launch = 0; launch < launches; ++launch) {
    CALL(vx_start(device, buffers[4], buffers[3]));
    CALL(vx_ready_wait(device, VX_MAX_TIMEOUT));
    for (uint32_t i = 0; i < threads; ++i) x[i] = updated(kernel, x[i], y[i], y[(i ^ lanes) % threads]);
  }
  CALL(vx_copy_from_dev(results, buffers[0], 0, 4 * threads));
  for (int i = 0; i < 5; ++i) CALL(vx_mem_free(buffers[i]));
#if IS_VORTEX_3  // before 3.0, closing the device prints the counters
  CALL(vx_dump_perf(device, stdout));
#endif
  CALL(vx_dev_close(device));

  int errors = 0;
  for (uint32_t i = 0; i < threads; ++i) {
    if (results[i] != x[i] && errors++ < MOST_LISTED) {
      printf("*** error: [%u] expected=%#x, actual=%#x\n", i, x[i], results[i]);
    }
  }
  puts(errors ? "FAILED!" : "PASSED!");
  return errors != 0;
}
