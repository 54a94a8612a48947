// Usage: run_on_device CODE_OBJECT KERNEL... < INPUT > OUTPUTS
#include <hip/hip_runtime_api.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "layout.h"

namespace {

Input input;
Output output;

void check(hipError_t status, const char* step) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "%s: %s\n", step, hipGetErrorString(status));
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || std::fread(&input, sizeof input, 1, stdin) != 1) return EXIT_FAILURE;
  hipModule_t module = nullptr;
  void* device_input = nullptr;
  void* device_output = nullptr;
  check(hipInit(0), "hipInit");
  check(hipModuleLoad(&module, argv[1]), "hipModuleLoad");
  check(hipMalloc(&device_input, sizeof input), "hipMalloc");
  check(hipMalloc(&device_output, sizeof output), "hipMalloc");
  check(hipMemcpy(device_input, &input, sizeof input, hipMemcpyHostToDevice), "hipMemcpy");

  std::array<void*, 2> arguments = {&device_input, &device_output};
  for (int next = 2; next < argc; ++next) {
    const char* name = argv[next];
    hipFunction_t kernel = nullptr;
    check(hipModuleGetFunction(&kernel, module, name), name);
    check(hipMemset(device_output, 0, sizeof output), "hipMemset");
    check(hipModuleLaunchKernel(kernel, GROUPS, 1, 1, GROUP_SIZE, 1, 1, 0, nullptr, arguments.data(), nullptr), name);
    check(hipMemcpy(&output, device_output, sizeof output, hipMemcpyDeviceToHost), name);
    // Flushed at once, so that the output's length says which kernel stopped the program.
    if (std::fwrite(&output, sizeof output, 1, stdout) != 1 || std::fflush(stdout) != 0) return EXIT_FAILURE;
  }
}
