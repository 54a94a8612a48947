// Kernels that use each part of the language, checked against the host. They are compiled at every level.
#include <hip/hip_fp16.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>

#include "app.h"

constexpr int ITEMS = 200;  // so that the last wave is not full

template <typename Function, typename T> __global__ void tabulate(T *out) { out[threadIdx.x] = Function()(threadIdx.x); }

template <typename Function> auto on_device() {
  using T = decltype(Function()(0));
  DeviceArray<T> out(ITEMS);
  tabulate<Function, T><<<1, ITEMS>>>(out);
  return out.read();
}

template <typename Function> void same_as_host() {
  const auto results = on_device<Function>();
  for (int item = 0; item < ITEMS; item++) EXPECT(results[item] == Function()(item));
}

__host__ __device__ uint64_t scramble(uint64_t seed) {
  seed = (seed + 1) * 0x9e3779b97f4a7c15;
  return seed ^ seed >> 29;
}

struct Integers {
  __host__ __device__ uint64_t operator()(int item) const {
    const uint64_t a = scramble(item), b = scramble(a) >> item % 60 | 1;
    const int32_t x = int32_t(a), y = int32_t(b) / 4 | 3;
    const uint64_t wide = a / b + a % b + int64_t(a) / int64_t(b) + uint64_t((unsigned __int128)a * b >> 64);
    const uint32_t narrow = uint32_t(x / y) + x % y + uint32_t(x) / uint32_t(y) + (x >> item % 32) + int8_t(x) * int16_t(y);
    return wide ^ (narrow + __builtin_popcountll(a) + __builtin_clzll(b) + __builtin_bswap32(x));
  }
};

// Over the whole range, so that quotients overflow and become denormal.
template <typename T> struct Quotients {
  __host__ __device__ T operator()(int item) const {
    const int range = std::numeric_limits<T>::max_exponent - 12;
    const T a = std::ldexp(T(scramble(item) % 1000) - 500, int(scramble(item + 1) % (2 * range)) - range);
    const T b = std::ldexp(T(scramble(item + 2) % 999 + 1), int(scramble(item + 3) % (2 * range)) - range);
    return a / b;
  }
};

struct Conversions {
  __host__ __device__ double operator()(int item) const {
    const uint64_t a = scramble(item) >> item % 64;
    const double real = double(int64_t(a)) / 4;
    return double(float(a)) + double(int64_t(real) % 1000) + double(uint32_t(float(a % 100000) / 8)) + std::floor(real);
  }
};

// Every value is a small multiple of 1/16, which a half holds exactly.
__global__ void half_kernel(float *out) {
  const __half a = __float2half(threadIdx.x % 8 - 3.5f), b = __int2half_rn(threadIdx.x / 8 + 1);
  const __half2 pair = __hfma2(__halves2half2(a, b), __halves2half2(b, b), __half2half2(a));
  const __half chosen = __hlt(a, __float2half(0)) ? __hneg(a) : __hdiv(__hmul(a, b), b);
  out[threadIdx.x] = __low2float(pair) + 128 * __high2float(__hadd2(pair, pair)) + __half2float(chosen);
}

void halves() {
  DeviceArray<float> out(64);
  half_kernel<<<1, 64>>>(out);
  const auto results = out.read();
  for (int item = 0; item < 64; item++) {
    const int column = item % 8, row = item / 8;
    const float a = column - 3.5f, b = row + 1;
    EXPECT(results[item] == a * b + a + 256 * (b * b + a) + std::fabs(a));
  }
}

struct PackedShorts {
  __host__ __device__ uint32_t operator()(int item) const {
    using Pair = uint16_t __attribute__((ext_vector_type(2)));
    const Pair a = __builtin_bit_cast(Pair, uint32_t(scramble(item))), b = a.yx * a + Pair{7, 9};
    return __builtin_bit_cast(uint32_t, Pair((a - b) >> (b & 15)) + __builtin_elementwise_max(a, b));
  }
};

template <typename T> struct Maths {
  struct Results { T values[20]; };
  __host__ __device__ Results operator()(int item) const {
    const T x = T(item + 1) / 16, huge = std::ldexp(x, item / 2);
    return {{std::sin(x), std::cos(x), std::sin(huge), std::tan(x), std::exp(x), std::log(x), std::pow(x, T(2.7)),
             std::sqrt(x), std::cbrt(x), std::atan2(x, T(3)), std::asin(x / 13), std::tanh(x), std::erf(x),
             std::tgamma(x), std::log1p(x), std::expm1(-x), std::fmod(huge, x + 1), std::hypot(x, huge),
             std::round(x), std::fma(x, x, -huge)}};
  }
};

template <typename T> void maths() {
  const auto results = on_device<Maths<T>>();
  for (int item = 0; item < ITEMS; item++) {
    const auto expected = Maths<T>()(item);
    for (int index = 0; index < 20; index++) {
      const T got = results[item].values[index], wanted = expected.values[index];
      const bool is_close = std::fabs(got - wanted) <= 16 * std::numeric_limits<T>::epsilon() * std::fabs(wanted);
      if (!is_close) std::fprintf(stderr, "item %d, function %d: %a, not %a\n", item, index, got, wanted);
      EXPECT(is_close);
    }
  }
}

__global__ void transpose(int *out) {
  __shared__ int tile[16][17];
  extern __shared__ short doubled[];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = blockIdx.z * 256 + y * 16 + x;
  doubled[y * 16 + x] = 2 * x;
  __syncthreads();
  out[blockIdx.z * 256 + y * 16 + x] = tile[x][y] + doubled[x * 16 + y];
}

void lds() {
  DeviceArray<int> out(3 * 256);
  transpose<<<dim3(1, 1, 3), dim3(16, 16), 256 * sizeof(short)>>>(out);
  const auto results = out.read();
  for (int at = 0; at < 3 * 256; at++) {
    const int x = at % 16, y = at / 16 % 16;
    EXPECT(results[at] == at / 256 * 256 + x * 16 + y + 2 * y);
  }
}

struct Totals {
  unsigned count, wrapped;
  int least;
  unsigned long long bits;
  float real;
  double wide;
};

__global__ void accumulate(Totals *totals) {
  __shared__ unsigned count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, 1);
  atomicInc(&totals->wrapped, 999);
  atomicMin(&totals->least, -int(blockIdx.x * threadIdx.x));
  atomicOr(&totals->bits, 1ULL << blockIdx.x);
  if (threadIdx.x % 16 == 0) atomicAdd(&totals->real, 0.5f);
  if (threadIdx.x % 32 == 0) atomicAdd(&totals->wide, 0.25);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&totals->count, count);
}

void atomics() {
  DeviceArray<Totals> totals(1);
  accumulate<<<40, 128>>>(totals);
  const Totals result = totals.read()[0];
  EXPECT(result.count == 5120 && result.wrapped == 120 && result.least == -39 * 127);
  EXPECT(result.bits == (1ULL << 40) - 1 && result.real == 160 && result.wide == 40);
}

struct Exchanged {
  int sum, below, voters;
  double first;
  unsigned long long ballot;
};

__global__ void exchange(Exchanged *out) {
  const int item = threadIdx.x;
  int sum = item;
  for (int distance = 32; distance; distance /= 2) sum += __shfl_xor(sum, distance);
  out[item] = {sum, __shfl_up(item, 3, 16), __any(item == 70) + 2 * __all(item < 100), __shfl(item / 4.0, 1), 0};
  if (item % 3 == 0) out[item].ballot = __ballot(item % 2 == 0);
}

void cross_lane() {
  DeviceArray<Exchanged> out(128);
  exchange<<<1, 128>>>(out);
  const auto results = out.read();
  for (int item = 0; item < 128; item++) {
    const int base = item / 64 * 64;
    unsigned long long ballot = 0;
    for (int lane = 0; lane < 64; lane++)
      if (item % 3 == 0 && (base + lane) % 6 == 0) ballot |= 1ULL << lane;
    const Exchanged &got = results[item];
    EXPECT(got.sum == base * 64 + 2016 && got.below == (item % 16 < 3 ? item : item - 3));
    EXPECT(got.voters == (base ? 1 : 2) && got.first == (base + 1) / 4.0 && got.ballot == ballot);
  }
}

// Compilers keep a short array in registers, and a long one in private memory.
template <typename T, int LENGTH> struct PrivateArray {
  __host__ __device__ int operator()(int item) const {
    T values[LENGTH] = {};
    for (int step = 0; step < 50; step++) values[scramble(item + step) % LENGTH] += T(step);
    return int(values[scramble(item) % LENGTH] + values[item % LENGTH]);
  }
};

__host__ __device__ __attribute__((noinline)) int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__host__ __device__ __attribute__((noinline)) int square(int n) { return n * n; }

struct Shape {
  __host__ __device__ virtual int corners() const { return 0; }
};
struct Triangle : Shape {
  __host__ __device__ int corners() const override { return 3; }
};

struct Calls {
  __host__ __device__ int operator()(int item) const {
    int (*const volatile function)(int) = item % 3 ? fibonacci : square;
    const Shape circle;
    const Triangle triangle;
    const Shape *const volatile shape = item % 2 ? &circle : &triangle;
    return function(item % 9) + shape->corners();
  }
};

__global__ void speak() { printf("item %d says %s %.2f\n", int(threadIdx.x), "hello", threadIdx.x / 4.0); }

int main(int argc, char **argv) {
  return run_parts(argc, argv, {
      {"integers", same_as_host<Integers>},
      {"float quotients", same_as_host<Quotients<float>>},
      {"double quotients", same_as_host<Quotients<double>>},
      {"conversions", same_as_host<Conversions>},
      {"halves", halves},
      {"packed shorts", same_as_host<PackedShorts>},
      {"float maths", maths<float>},
      {"double maths", maths<double>},
      {"lds", lds},
      {"atomics", atomics},
      {"cross lane", cross_lane},
      {"short array", same_as_host<PrivateArray<float, 8>>},
      {"long array", same_as_host<PrivateArray<short, 300>>},
      {"calls", same_as_host<Calls>},
      {"printf", [] { speak<<<1, 2>>>(); }},
  });
}
