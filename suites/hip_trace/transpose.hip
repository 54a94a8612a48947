/* Transposes a matrix three times, which leaves it transposed. */
#include "sample.h"

constexpr unsigned SIDE = 256, TILE = 16, LAUNCHES = 3;

__global__ void transpose(float *to, const float *from) {
  const unsigned column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  to[column * SIDE + row] = from[row * SIDE + column];
}

int main() {
  require_device();
  std::vector<float> matrix(SIDE * SIDE);
  const size_t bytes = matrix.size() * sizeof(float);
  for (size_t at = 0; at < matrix.size(); at++) matrix[at] = at;

  float *buffers[] = {on_device(matrix.size()), on_device(matrix.size())};
  OK(hipMemcpy(buffers[0], matrix.data(), bytes, hipMemcpyHostToDevice));
  for (unsigned turn = 0; turn < LAUNCHES; turn++)
    transpose<<<dim3(SIDE / TILE, SIDE / TILE), dim3(TILE, TILE)>>>(buffers[(turn + 1) % 2], buffers[turn % 2]);
  OK(hipDeviceSynchronize());
  OK(hipMemcpy(matrix.data(), buffers[LAUNCHES % 2], bytes, hipMemcpyDeviceToHost));
  for (float *buffer : buffers) OK(hipFree(buffer));

  for (size_t at = 0; at < matrix.size(); at++) {
    const size_t expected = at % SIDE * SIDE + at / SIDE;
    REQUIRE(matrix[at] == expected);
  }
  std::puts("transpose verified");
}
