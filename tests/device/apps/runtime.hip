// Uses each part of the HIP runtime, and checks the results.
#include <atomic>
#include <numeric>
#include <thread>

#include "app.h"

constexpr int COUNT = 1000, BYTES = COUNT * sizeof(int);

__global__ void scale_and_add(int *values, int factor, int term) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < COUNT) values[index] = values[index] * factor + term;
}

void launch(int *values, int factor, int term, hipStream_t stream = nullptr) {
  scale_and_add<<<8, 128, 0, stream>>>(values, factor, term);
}

bool all_are(const int *values, int expected) { return std::vector<int>(values, values + COUNT) == std::vector<int>(COUNT, expected); }
bool all_are(const DeviceArray<int> &values, int expected) { return all_are(values.read().data(), expected); }

void streams_and_events() {
  DeviceArray<int> values(COUNT);
  hipStream_t streams[2];
  hipEvent_t events[21];
  for (hipStream_t &stream : streams) OK(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  for (hipEvent_t &event : events) OK(hipEventCreate(&event));
  OK(hipEventRecord(events[0], streams[1]));
  int expected = 0;
  for (int step = 0; step < 20; step++) {  // any other order gives another result
    OK(hipStreamWaitEvent(streams[step % 2], events[step], 0));
    launch(values, 2, step, streams[step % 2]);
    OK(hipEventRecord(events[step + 1], streams[step % 2]));
    expected = expected * 2 + step;
  }
  OK(hipEventSynchronize(events[20]));
  float milliseconds = 0;
  OK(hipEventElapsedTime(&milliseconds, events[1], events[20]));
  EXPECT(milliseconds > 0 && all_are(values, expected));
  for (hipEvent_t event : events) OK(hipEventDestroy(event));
  for (hipStream_t stream : streams) OK(hipStreamDestroy(stream));
}

void graph() {
  DeviceArray<int> values(COUNT);
  hipStream_t stream;
  hipGraph_t captured;
  hipGraphExec_t executable;
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  launch(values, 1, 1, stream);
  launch(values, 3, 0, stream);
  OK(hipStreamEndCapture(stream, &captured));
  OK(hipGraphInstantiate(&executable, captured, nullptr, nullptr, 0));
  for (int run = 0; run < 3; run++) OK(hipGraphLaunch(executable, stream));
  OK(hipStreamSynchronize(stream));
  EXPECT(all_are(values, 39));
  OK(hipGraphExecDestroy(executable));
  OK(hipGraphDestroy(captured));
  OK(hipStreamDestroy(stream));
}

void share_with_host(int *on_host, int *on_device) {
  std::fill_n(on_host, COUNT, 5);
  launch(on_device, 2, 1);
  OK(hipDeviceSynchronize());
  EXPECT(all_are(on_host, 11));
}

void managed_memory() {
  int *values;
  OK(hipMallocManaged(&values, BYTES));
  share_with_host(values, values);
  OK(hipFree(values));
}

void pinned_memory() {
  int *values;
  OK(hipHostMalloc(&values, BYTES));
  share_with_host(values, values);
  OK(hipHostFree(values));
}

void registered_memory() {
  std::vector<int> values(COUNT);
  void *on_device;
  OK(hipHostRegister(values.data(), BYTES, hipHostRegisterMapped));
  OK(hipHostGetDevicePointer(&on_device, values.data(), 0));
  share_with_host(values.data(), static_cast<int *>(on_device));
  OK(hipHostUnregister(values.data()));
}

__constant__ int factor;
__device__ int product = 7;
__global__ void multiply() { product *= factor; }

void variables() {
  int value = 6;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(factor), &value, sizeof value));
  multiply<<<1, 1>>>();
  OK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(product), sizeof value));
  EXPECT(value == 42);
}

// The runtime copies with kernels, which must not set off the memory check at any size or alignment.
void copies() {
  for (const size_t size : {2, 7, 65, 4097, (2 << 20) + 3}) {
    std::vector<char> expected(size);
    std::iota(expected.begin(), expected.end(), 0);
    DeviceArray<char> source(expected), copy(size);
    OK(hipMemset(copy, 9, size));
    OK(hipMemcpy(copy, source + 1, size - 1, hipMemcpyDeviceToDevice));
    expected.erase(expected.begin());
    expected.push_back(9);
    EXPECT(copy.read() == expected);
  }
}

void host_threads() {
  std::vector<std::thread> threads;
  threads.reserve(6);
  for (int number = 0; number < 6; number++)
    threads.emplace_back([number] {
      DeviceArray<int> values(COUNT);
      hipStream_t stream;
      OK(hipStreamCreate(&stream));
      for (int step = 0; step < 10; step++) launch(values, 1, number, stream);
      OK(hipStreamSynchronize(stream));
      EXPECT(all_are(values, 10 * number));
      OK(hipStreamDestroy(stream));
    });
  for (std::thread &thread : threads) thread.join();
}

// Each workgroup waits for the one after it, so none can end until all have started.
__global__ void wait_for_next(volatile int *turn) {
  if (threadIdx.x == 0) {
    while (*turn != int(gridDim.x - 1 - blockIdx.x)) {}
    *turn = *turn + 1;
  }
  __syncthreads();
}

void waiting_workgroups() {
  DeviceArray<int> turn(1);
  wait_for_next<<<40, 128>>>(turn);
  EXPECT(turn.read()[0] == 40);
}

__global__ void wait_for_last_wave(int *out) {
  __shared__ volatile int message;
  if (threadIdx.x == 0) message = 0;
  __syncthreads();
  if (threadIdx.x == 255) message = 8;
  if (threadIdx.x == 0) {
    while (message == 0) {}
    *out = message;
  }
}

void waiting_waves() {
  DeviceArray<int> out(1);
  wait_for_last_wave<<<1, 256>>>(out);
  EXPECT(out.read()[0] == 8);
}

__global__ void answer_host(volatile int *word) {
  *word = 1;
  while (*word != 2) {}
  *word = 3;
}

void waiting_for_host() {
  int *memory;
  OK(hipHostMalloc(&memory, sizeof(int), hipHostMallocCoherent));
  volatile int &word = *memory = 0;
  answer_host<<<1, 1>>>(memory);
  while (word != 1) std::this_thread::yield();
  word = 2;
  OK(hipDeviceSynchronize());
  EXPECT(word == 3);
  OK(hipHostFree(memory));
}

void too_much_memory() {
  void *memory;
  EXPECT(hipMalloc(&memory, size_t(1) << 40) == hipErrorOutOfMemory);
  EXPECT(hipGetLastError() == hipErrorOutOfMemory);
}

int main(int argc, char **argv) {
  return run_parts(argc, argv, {
      {"streams and events", streams_and_events},
      {"graph", graph},
      {"managed memory", managed_memory},
      {"pinned memory", pinned_memory},
      {"registered memory", registered_memory},
      {"variables", variables},
      {"copies", copies},
      {"host threads", host_threads},
      {"waiting workgroups", waiting_workgroups},
      {"waiting waves", waiting_waves},
      {"waiting for host", waiting_for_host},
      {"too much memory", too_much_memory},
  });
}
