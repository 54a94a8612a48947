// What the test apps share. An app is a list of named parts, and its arguments say which to run.
#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == hipSuccess)

inline void expect(bool holds, const char *text, const char *file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
  std::exit(1);
}

template <typename T> class DeviceArray {
public:
  explicit DeviceArray(const std::vector<T> &values) : count(values.size()) {
    OK(hipMalloc(&pointer, count * sizeof(T)));
    OK(hipMemcpy(pointer, values.data(), count * sizeof(T), hipMemcpyHostToDevice));
  }
  explicit DeviceArray(size_t count) : DeviceArray(std::vector<T>(count)) {}
  DeviceArray(const DeviceArray &) = delete;
  ~DeviceArray() { OK(hipFree(pointer)); }

  operator T *() const { return pointer; }

  std::vector<T> read() const {
    std::vector<T> values(count);
    OK(hipGetLastError());
    OK(hipMemcpy(values.data(), pointer, count * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

private:
  T *pointer = nullptr;
  size_t count;
};

// Without arguments, runs every part.
inline int run_parts(int argc, char **argv, const std::map<std::string, void (*)()> &parts) {
  std::vector<std::string> names(argv + 1, argv + argc);
  if (names.empty())
    for (const auto &part : parts) names.push_back(part.first);
  for (const std::string &name : names) {
    parts.at(name)();
    OK(hipGetLastError());
    OK(hipDeviceSynchronize());
    std::printf("%s: ok\n", name.c_str());
    std::fflush(stdout);
  }
  return 0;
}
