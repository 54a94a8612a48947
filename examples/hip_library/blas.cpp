#include "blas.h"

#include <hip/hip_runtime.h>

#include <stdexcept>

namespace blas {
namespace {

constexpr unsigned workgroup_size = 64;

void check(hipError_t status) {
  if (status != hipSuccess) {
    throw std::runtime_error(hipGetErrorString(status));
  }
}

// A copy of a vector in the GPU's memory.
class DeviceVector {
 public:
  explicit DeviceVector(const std::vector<float>& values) : size_(values.size()) {
    check(hipMalloc(&data_, size_ * sizeof(float)));
    check(hipMemcpy(data_, values.data(), size_ * sizeof(float), hipMemcpyHostToDevice));
  }
  DeviceVector(const DeviceVector&) = delete;
  DeviceVector& operator=(const DeviceVector&) = delete;
  ~DeviceVector() { (void)hipFree(data_); }

  [[nodiscard]] float* data() const { return data_; }

  [[nodiscard]] std::vector<float> to_host() const {
    std::vector<float> values(size_);
    check(hipMemcpy(values.data(), data_, size_ * sizeof(float), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  float* data_ = nullptr;
  size_t size_;
};

unsigned workgroups_for(size_t size) { return (size + workgroup_size - 1) / workgroup_size; }

__global__ void axpy_kernel(float a, const float* x, float* y, size_t size) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) {
    y[i] += a * x[i];
  }
}

__global__ void sum_kernel(const float* x, float* total, size_t size) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) {
    atomicAdd(total, x[i]);
  }
}

}  // namespace

std::vector<float> axpy(float a, const std::vector<float>& x, const std::vector<float>& y) {
  if (x.size() != y.size()) {
    throw std::invalid_argument("x and y differ in size");
  }
  const DeviceVector on_gpu(x);
  const DeviceVector result(y);
  axpy_kernel<<<workgroups_for(x.size()), workgroup_size>>>(a, on_gpu.data(), result.data(), x.size());
  check(hipGetLastError());
  return result.to_host();
}

float sum(const std::vector<float>& x) {
  const DeviceVector on_gpu(x);
  const DeviceVector total({0.0F});
  sum_kernel<<<workgroups_for(x.size()), workgroup_size>>>(on_gpu.data(), total.data(), x.size());
  check(hipGetLastError());
  return total.to_host().front();
}

}  // namespace blas
