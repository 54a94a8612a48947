/* Does what its argument names, and prints NAME=VALUE for what only it can know. */
#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>
#include <roctracer/roctx.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define OK(call) ((call) == hipSuccess ? (void)0 : (std::printf("%s failed\n", #call), std::exit(1)))

__device__ int limit;

namespace app {
template <int STATIC_WORDS> __global__ void stage(int *out) {
  __shared__ int words[STATIC_WORDS];
  words[threadIdx.x] = threadIdx.y;
  __syncthreads();
  *out = words[limit];
}
}  // namespace app

extern "C" __global__ void f(int turns) {
  for (volatile int turn = 0; turn < turns; turn++) continue;
}

void calls() {
  void *memory;
  hipDeviceProp_t properties;
  const int value = 7;
  OK(hipMalloc(&memory, 1000));
  std::printf("memory=%p\n", memory);
  OK(hipGetDeviceProperties(&properties, 0));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(limit), &value, sizeof value));
  OK(hipMemset(memory, 0, 1000));
  OK(hipStreamSynchronize_spt(nullptr));
  OK(hipDeviceSynchronize());
  OK(hipFree(memory));

  (void)hipSetDevice(99);
  (void)hipGetDeviceCount(nullptr);
  (void)hipDeviceGetAttribute(static_cast<int *>(memory), hipDeviceAttributeWarpSize, 99);  // not to be read
  (void)hipExtModuleLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  hipModule_t module;
  (void)hipModuleLoad(&module, "no such\nfile");
}

void kernels() {
  int *out;
  hipStream_t stream;
  OK(hipMalloc(&out, sizeof *out));
  OK(hipStreamCreate(&stream));
  std::printf("stream=%p\n", stream);
  app::stage<64><<<dim3(2, 3, 4), dim3(8, 4, 2), 1024, stream>>>(out);
  OK(hipStreamSynchronize(stream));
  for (int groups = 1; groups <= 200; groups++) f<<<groups % 7 + 1, 1>>>(0);  // more than HIP has signals
  OK(hipDeviceSynchronize());
}

/* Two nodes of one kernel that do not wait for each other. The one with workgroups of 3 takes far longer. */
void graph() {
  hipGraph_t graph;
  OK(hipGraphCreate(&graph, 0));
  int turns[] = {200000, 0};
  void *arguments[] = {&turns[0], &turns[1]};
  for (unsigned at = 0; at < 2; at++) {
    hipKernelNodeParams node{};
    node.func = reinterpret_cast<void *>(f);
    node.gridDim = dim3(1);
    node.blockDim = dim3(3 + at);
    node.kernelParams = &arguments[at];
    hipGraphNode_t added;
    OK(hipGraphAddKernelNode(&added, graph, nullptr, 0, &node));
  }
  hipGraphExec_t instance;
  hipStream_t stream;
  OK(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
  OK(hipStreamCreate(&stream));
  std::printf("stream=%p\n", stream);
  OK(hipGraphLaunch(instance, stream));
  OK(hipDeviceSynchronize());
}

void markers() {
  int devices;
  const roctx_range_id_t range = roctxRangeStart("whole");
  std::printf("outer=%d\n", roctxRangePush("outer"));
  std::printf("inner=%d\n", roctxRangePush("inner"));
  OK(hipGetDeviceCount(&devices));
  roctxMark("two\nlines, \"quoted\"");
  roctxRangePop();
  roctxRangePop();
  if (fork() == 0) {
    roctxMark("child");
    _exit(0);
  }
  wait(nullptr);
  roctxRangeStop(range);
}

/* HIP reports ended kernels on a thread of its own, and an event does not wait for that. */
void hurry() {
  hipEvent_t event;
  OK(hipEventCreate(&event));
  for (int launch = 0; launch < 50; launch++) f<<<1, 1>>>(0);
  OK(hipEventRecord(event));
  OK(hipEventSynchronize(event));
}

void leave() { f<<<1, 1>>>(1 << 30); }

void crash() {
  f<<<1, 1>>>(0);
  std::abort();
}

int main(int, char **argv) {
  if (!std::strcmp(argv[1], "calls")) calls();
  if (!std::strcmp(argv[1], "kernels")) kernels();
  if (!std::strcmp(argv[1], "graph")) graph();
  if (!std::strcmp(argv[1], "markers")) markers();
  if (!std::strcmp(argv[1], "hurry")) hurry();
  if (!std::strcmp(argv[1], "leave")) leave();
  if (!std::strcmp(argv[1], "crash")) crash();
}
