// A correct HIP app, and one mistake for each word that it may be given.
#include <hip/hip_runtime.h>

#include <cstdlib>
#include <string>

template <class T> __global__ void scale(T *values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
__global__ void shift(float *values) { values[threadIdx.x] += 1; }
__global__ void spin(float *values, int rounds) {
  for (int round = 0; round < rounds; ++round) values[threadIdx.x] = values[threadIdx.x] * 0.5f + 1;
}

// The slow stream falls behind the others, so each choice of it gives another interleaving.
void hundred_launches(float *values, int slow) {
  hipStream_t streams[4];
  for (hipStream_t &stream : streams) (void)hipStreamCreate(&stream);
  for (int launch = 0; launch < 100; ++launch) {
    const int stream = launch % 4;
    float *own = values + 64 * stream;
    if (launch % 3 == 0) spin<<<1, 64, 0, streams[stream]>>>(own, stream == slow ? 100000 : 1);
    if (launch % 3 == 1) scale<<<1, 64, 0, streams[stream]>>>(own);
    if (launch % 3 == 2) shift<<<1, 64, 0, streams[stream]>>>(own);
  }
  (void)hipDeviceSynchronize();
  for (hipStream_t stream : streams) (void)hipStreamDestroy(stream);
}

void two_kernels(float *values, const std::string &mistake) {
  static float host[4096];
  hipStream_t stream;
  hipEvent_t event;
  (void)hipStreamCreate(&stream);
  (void)hipEventCreate(&event);
  (void)hipMemcpyAsync(values, host, sizeof host / (mistake == "copy" ? 2 : 1), hipMemcpyHostToDevice, stream);
  if (mistake == "order") shift<<<1, 64, 0, stream>>>(values);
  scale<<<mistake == "grid" ? 64 : 32, 64, mistake == "lds" ? 512 : 0, stream>>>(values);
  if (mistake != "order") shift<<<1, 64, 0, stream>>>(values);
  (void)hipEventRecord(event, stream);
  (void)hipStreamSynchronize(stream);
  (void)hipEventDestroy(event);
  if (mistake != "stream-leak") (void)hipStreamDestroy(stream);
}

int main(int count, char **words) {
  const std::string mistake = words[1];
  float *values;
  (void)hipMalloc(&values, 4096 * sizeof(float));
  if (count > 2) {
    hundred_launches(values, std::atoi(words[2]));
  } else {
    two_kernels(values, mistake);
  }
  if (mistake == "failed-call") (void)hipSetDevice(99);
  if (mistake == "unknown-free") (void)hipFree(&count);
  if (mistake != "leak") (void)hipFree(values);
  if (mistake == "double-free") (void)hipFree(values);
  if (mistake == "use-after-free") (void)hipMemset(values + 8, 0, 4);
}
