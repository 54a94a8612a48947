// Usage: run_on_host < INPUT > OUTPUTS. Runs each of the kernels that it is linked with.
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "host.h"

extern const Kernel KERNELS[];  // ends with a null pointer

Index threadIdx, blockIdx;

namespace {

constexpr size_t STACK_BYTES = size_t{256} * 1024;

Input input;
Output output;
Kernel kernel;
u32 finished_items;
ucontext_t scheduler;
std::array<ucontext_t, GROUP_SIZE> items;
std::array<std::array<char, STACK_BYTES>, GROUP_SIZE> stacks;

void run_item() {
  kernel(&input, &output);
  ++finished_items;
}

void run_group() {
  for (u32 item = 0; item < GROUP_SIZE; ++item) {
    getcontext(&items[item]);
    items[item].uc_stack = {stacks[item].data(), 0, STACK_BYTES};
    items[item].uc_link = &scheduler;
    makecontext(&items[item], run_item, 0);
  }
  finished_items = 0;
  while (finished_items == 0) {
    for (threadIdx.x = 0; threadIdx.x < GROUP_SIZE; ++threadIdx.x) swapcontext(&scheduler, &items[threadIdx.x]);
  }
  if (finished_items != GROUP_SIZE) {
    std::fputs("only some work-items reached a barrier\n", stderr);
    std::abort();
  }
}

}  // namespace

void __syncthreads() { swapcontext(&items[threadIdx.x], &scheduler); }

std::array<u64, GROUP_SIZE> gather(u64 value) {
  static std::array<u64, GROUP_SIZE> values;
  values[threadIdx.x] = value;
  __syncthreads();
  const auto copy = values;
  __syncthreads();
  return copy;
}

int main() {
  if (std::fread(&input, sizeof input, 1, stdin) != 1) return EXIT_FAILURE;
  for (const Kernel* next = KERNELS; *next != nullptr; ++next) {
    kernel = *next;
    std::memset(&output, 0, sizeof output);
    for (blockIdx.x = 0; blockIdx.x < GROUPS; ++blockIdx.x) run_group();
    if (std::fwrite(&output, sizeof output, 1, stdout) != 1) return EXIT_FAILURE;
  }
}
