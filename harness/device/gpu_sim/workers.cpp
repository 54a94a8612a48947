#include "workers.h"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cfenv>
#include <condition_variable>
#include <csignal>
#include <list>
#include <mutex>

#include "stop.h"

namespace {
constexpr long MOST_THREADS = 1024;

u32 thread_count() {
  if (const char *const setting = getenv("GPU_SIM_THREADS")) {
    char *end = nullptr;
    const long count = strtol(setting, &end, 10);
    if (*end || count < 1 || count > MOST_THREADS)
      cannot_simulate(text("GPU_SIM_THREADS is '%s', not a number from 1 to %ld", setting, MOST_THREADS));
    return count;
  }
  cpu_set_t cores;
  return sched_getaffinity(getpid(), sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

class Workers {
public:
  Workers() {
    for (u32 count = thread_count(); count > 1; count--) start_thread("gpu-sim worker", [this] { serve(); }).detach();
  }

  void run(Dispatch &dispatch) {
    std::unique_lock held(lock);
    const auto job = jobs.insert(jobs.end(), {&dispatch, 0});
    held.unlock();
    job_was_added.notify_all();
    dispatch.work();
    held.lock();
    job->is_open = false;
    worker_left.wait(held, [&] { return job->workers == 0; });
    jobs.erase(job);
  }

private:
  struct Job {
    Dispatch *dispatch;
    u32 workers;
    bool is_open = true;
  };

  [[noreturn]] void serve() {
    std::unique_lock held(lock);
    while (true) {
      const auto job = std::ranges::find_if(jobs, &Job::is_open);
      if (job == jobs.end()) {
        job_was_added.wait(held);
        continue;
      }
      job->workers++;
      held.unlock();
      job->dispatch->work();
      held.lock();
      job->is_open = false;
      job->workers--;
      worker_left.notify_all();
    }
  }

  std::mutex lock;
  std::condition_variable job_was_added, worker_left;
  std::list<Job> jobs;
};
}

void run_on_all_cores(Dispatch &dispatch) {
  static auto *const workers = new Workers; /* never destroyed: its threads run until the process ends */
  if (dispatch.workgroup_count() > 1) workers->run(dispatch);
  else dispatch.work();
  dispatch.check();
}

std::thread start_thread(const char *name, const std::function<void()> &body) {
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  std::thread thread([name, body] {
    prctl(PR_SET_NAME, name);
    fesetenv(FE_DFL_ENV); /* an app built with -ffast-math flushes denormals */
    body();
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}
