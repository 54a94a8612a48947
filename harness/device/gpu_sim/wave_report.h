/* On SIGTERM, prints where the waves stand, and then lets the signal end the process. */
#pragma once
#include <list>

#include "dispatch.h"

/* Does nothing if the app handles or ignores the signal. */
void report_waves_on_sigterm();

/* While one of these lives, the report waits for its thread. */
struct WorkingThread {
  WorkingThread();
  ~WorkingThread();
};

bool waves_are_wanted();
/* Adds this thread's waves to the report. The last thread to do so prints it. */
[[noreturn]] void report_waves(const Dispatch &dispatch, const std::list<Workgroup> &resident);
