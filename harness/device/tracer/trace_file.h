// What the HSA and HIP tracers share: the clock, and a file of roctracer's lines in $GPU_HARNESS_TRACE_DIR.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>

namespace tracer {

// A trace with a hole in it must not pass for a whole one.
[[noreturn]] inline void give_up(const std::string& why) {
  std::fprintf(stderr, "gpu-harness tracer: %s\n", why.c_str());
  std::abort();
}

// The clock of the GPU driver's timestamps.
inline uint64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

// PID:TID
inline std::string this_thread() { return std::to_string(getpid()) + ':' + std::to_string(syscall(SYS_gettid)); }

// Each process has its own file, which its first line creates. A line is one write, so a crash loses none.
class TraceFile {
 public:
  constexpr TraceFile(const char* suffix, const char* banner) : suffix_(suffix), banner_(banner) {}

  void write_line(const std::string& line) {
    const int apps_errno = errno;
    write_all(descriptor(), line + '\n');
    errno = apps_errno;
  }

  int descriptor() {
    // No lock, since a forked child could inherit it while it is held. Two threads that race both append.
    const pid_t process = getpid();
    if (owner_ == process) return descriptor_;
    const char* folder = std::getenv("GPU_HARNESS_TRACE_DIR");
    const std::string path = std::string(folder ? folder : ".") + '/' + std::to_string(process) + suffix_;
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (file < 0) give_up("cannot write the trace " + path + ": " + std::strerror(errno));
    write_all(file, std::string(banner_) + " (" + std::to_string(process) + "):\n");
    descriptor_ = file;
    owner_ = process;
    return file;
  }

 private:
  static void write_all(int file, const std::string& text) {
    if (write(file, text.data(), text.size()) != static_cast<ssize_t>(text.size()))
      give_up(std::string("cannot write the trace: ") + std::strerror(errno));
  }

  const char* suffix_;
  const char* banner_;
  std::atomic<pid_t> owner_{0};
  std::atomic<int> descriptor_{-1};
};

}  // namespace tracer
