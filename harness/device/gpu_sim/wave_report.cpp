#include "wave_report.h"

#include <unistd.h>

#include <csignal>
#include <map>
#include <mutex>
#include <string_view>

#include "code_object.h"
#include "stop.h"

namespace {
constexpr size_t MOST_PLACES = 6;
constexpr u32 PATIENCE_MS = 5000;

/* The waves that stand at one instruction. */
struct Place {
  u32 count = 0;
  bool is_barrier = false;
  std::array<u32, 4> first; /* workgroup z, y and x, and the wave's number */
};
using Places = std::map<u64, Place>;

std::atomic<bool> report_is_wanted = false;
std::atomic<u32> working_threads = 0;
std::atomic<pid_t> reporting_process = 0;

[[noreturn]] void die_by_sigterm() {
  signal(SIGTERM, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGTERM);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(SIGTERM);
  _exit(128 + SIGTERM); /* the first process of a container is immune */
}

[[noreturn]] void print_and_die(std::string_view line) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
  die_by_sigterm();
}

/* Working threads write the report, since a signal handler cannot safely do so. */
void on_sigterm(int /*signal*/) {
  if (getpid() != reporting_process) die_by_sigterm(); /* a forked child */
  report_is_wanted = true;
  for (u32 waited = 0; waited < PATIENCE_MS; waited++) {
    if (working_threads == 0) print_and_die("gpu-sim: waves: no kernel was running\n");
    const timespec millisecond{0, 1000000};
    nanosleep(&millisecond, nullptr);
  }
  print_and_die("gpu-sim: waves: a kernel was running, but its waves did not report in time\n");
}

void add_waves(Places &places, const Workgroup &workgroup) {
  for (const auto &wave : workgroup.waves) {
    if (wave->state == Wave::ENDED) continue;
    Place &place = places[wave->current->address];
    const std::array<u32, 4> position{workgroup.id[2], workgroup.id[1], workgroup.id[0], wave->number};
    if (place.count++ == 0 || position < place.first) place.first = position;
    place.is_barrier = wave->state == Wave::AT_BARRIER;
  }
}

std::string describe_kernel(const Dispatch &dispatch, const Places &places) {
  std::string line = "kernel " + kernel_name(dispatch.kernel()) + ": ";
  size_t shown = 0;
  for (const auto &[address, place] : places) {
    if (shown++ == MOST_PLACES) {
      line += text("more waves at %zu other places, ", places.size() - MOST_PLACES);
      break;
    }
    const auto [z, y, x, wave] = place.first;
    line += text("%u %s at ", place.count, place.is_barrier ? "waiting for a barrier" : "running") +
            describe_code(address, dispatch.entry()) + text(" (first: wave %u of workgroup (%u, %u, %u)), ", wave, x, y, z);
  }
  return line + text("%lu of %lu workgroups not started", dispatch.workgroups_not_started(), dispatch.workgroup_count());
}

struct Report {
  std::mutex lock;
  std::map<const Dispatch *, Places> kernels;
  u32 reported_threads = 0;

  void print_if_complete() const {
    if (reported_threads == 0 || reported_threads < working_threads) return;
    std::string line;
    for (const auto &[dispatch, places] : kernels) line += (line.empty() ? "" : "; ") + describe_kernel(*dispatch, places);
    print_and_die("gpu-sim: waves: " + line + "\n");
  }
};

Report &the_report() {
  static auto *const report = new Report;
  return *report;
}
}

void report_waves_on_sigterm() {
  struct sigaction action {};
  sigaction(SIGTERM, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  reporting_process = getpid();
  signal(SIGTERM, on_sigterm);
}

WorkingThread::WorkingThread() { working_threads++; }

WorkingThread::~WorkingThread() {
  working_threads--;
  if (!report_is_wanted) return;
  const std::lock_guard held(the_report().lock);
  the_report().print_if_complete();
}

bool waves_are_wanted() { return report_is_wanted; }

void report_waves(const Dispatch &dispatch, const std::list<Workgroup> &resident) {
  {
    Report &report = the_report();
    const std::lock_guard held(report.lock);
    for (const Workgroup &workgroup : resident) add_waves(report.kernels[&dispatch], workgroup);
    report.reported_threads++;
    report.print_if_complete();
  }
  while (true) pause();
}
