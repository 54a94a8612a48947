// Each part does one wrong thing. The tests find a line by the comment at its end.
#include <cassert>
#include <thread>

#include "app.h"

// Only one work-item makes the access.
__device__ bool is_chosen() { return blockIdx.x == 2 && blockIdx.y == 1 && threadIdx.x == 5 && threadIdx.y == 9; }
const dim3 GRID(3, 2), WORKGROUP(8, 10);

__global__ void write_byte(char *bytes, long index) {
  if (is_chosen()) bytes[index] = 1;  // write
}

__global__ void read_int(const volatile int *from, int *to) {
  if (is_chosen()) *to = *from;  // read
}

__global__ void read_uniform(const int *__restrict__ from, int *__restrict__ to, int index) {
  to[0] = from[index];  // uniform read
}

__global__ void count(int *counter) {
  if (is_chosen()) atomicAdd(counter, 1);  // atomic
}

// The lanes touch one run of dwords, for which the simulator has a short path. The first access makes the memory known.
__global__ void write_run(int *values, int first) {
  values[threadIdx.x] = 1;
  __syncthreads();
  values[first + threadIdx.x] = 2;  // run
}

__global__ void read_lds_run(int *values, int first) {
  __shared__ int tile[64];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[first + threadIdx.x];  // lds run
}

__global__ void write_lds(int index) {
  __shared__ volatile char bytes[100];
  if (is_chosen()) bytes[index] = 1;  // lds
}

__global__ void write_dynamic_lds(int index) {
  extern __shared__ volatile char dynamic[];
  if (is_chosen()) dynamic[index] = 1;  // dynamic lds
}

__global__ void write_private(int index) {
  volatile char bytes[100];
  if (is_chosen()) bytes[index] = 1;  // private
}

__global__ void insist(int answer) { assert(answer == 42); }

__global__ void cube(float *out) {
  *out = __builtin_amdgcn_cubeid(out[0], out[1], out[2]);  // cube
}

__global__ void hang(volatile int *flags) {
  if (threadIdx.x == 64) {
    flags[blockIdx.x] = 1;
    while (flags[2] == 0) {}  // spin
  }
  __syncthreads();  // barrier
  flags[3] = 1;
}

template <typename T> T *allocate(size_t bytes) {
  T *memory;
  OK(hipMalloc(&memory, bytes));
  return memory;
}

void write_at(char *bytes, long index) { write_byte<<<GRID, WORKGROUP>>>(bytes, index); }

void after_free() {
  char *const bytes = allocate<char>(100);
  OK(hipFree(bytes));
  for (int again = 0; again < 10; again++) allocate<char>(100);
  write_at(bytes, 10);
}

void after_pinned() {
  char *bytes;
  OK(hipHostMalloc(&bytes, 100));
  write_at(bytes, 100);
}

void after_managed() {
  char *bytes;
  OK(hipMallocManaged(&bytes, 100));
  write_at(bytes, 100);
}

void edges() {
  char *const bytes = allocate<char>(101);
  for (const int index : {0, 99}) {
    write_at(bytes, index + 1);
    write_lds<<<GRID, WORKGROUP>>>(index);
    write_dynamic_lds<<<GRID, WORKGROUP, 100>>>(index);
    write_private<<<GRID, WORKGROUP>>>(index);
  }
  write_at(bytes, 0);
  write_run<<<1, 64>>>(allocate<int>(260), 1);
  read_lds_run<<<1, 64>>>(allocate<int>(256), 0);
}

void say_ready() {
  std::puts("ready");
  std::fflush(stdout);
}

void hang_in_kernel() {
  int *flags;
  OK(hipHostMalloc(&flags, 4 * sizeof(int), hipHostMallocCoherent));
  std::fill_n(flags, 4, 0);
  hang<<<2, 192>>>(flags);
  for (volatile int *flag : {flags, flags + 1})
    while (*flag == 0) {}
  say_ready();
}

void hang_on_host() {
  edges();
  OK(hipDeviceSynchronize());
  say_ready();
  std::this_thread::sleep_for(std::chrono::hours(1));
}

int main(int argc, char **argv) {
  return run_parts(argc, argv, {
      {"edges", edges},
      {"after", [] { write_at(allocate<char>(101), 101); }},
      {"before", [] { write_at(allocate<char>(101), -1); }},
      {"after a page", [] { write_at(allocate<char>(4096), 4096); allocate<char>(4096); }},
      {"across", [] { read_int<<<GRID, WORKGROUP>>>(allocate<int>(103) + 25, allocate<int>(4)); }},
      {"uniform", [] { read_uniform<<<1, 1>>>(allocate<int>(100), allocate<int>(4), 25); }},
      {"atomic", [] { count<<<GRID, WORKGROUP>>>(allocate<int>(100) + 27); }},
      {"run", [] { write_run<<<1, 64>>>(allocate<int>(259), 1); }},
      {"lds run", [] { read_lds_run<<<1, 64>>>(allocate<int>(256), 1); }},
      {"freed", after_free},
      {"pinned", after_pinned},
      {"managed", after_managed},
      {"null", [] { write_at(nullptr, 0); }},
      {"host", [] { char on_stack; write_at(&on_stack, 0); }},
      {"lds", [] { write_lds<<<GRID, WORKGROUP>>>(100); }},
      {"dynamic lds", [] { write_dynamic_lds<<<GRID, WORKGROUP, 100>>>(100); }},
      {"private", [] { write_private<<<GRID, WORKGROUP>>>(100000); }},
      {"assert", [] { insist<<<1, 1>>>(41); }},
      {"cube", [] { cube<<<1, 1>>>(allocate<float>(12)); }},
      {"hang in kernel", hang_in_kernel},
      {"hang on host", hang_on_host},
  });
}
