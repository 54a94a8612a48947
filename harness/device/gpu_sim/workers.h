/* The threads that help each queue's own thread to run a kernel. */
#pragma once
#include <functional>
#include <thread>

#include "dispatch.h"

/* Returns when the kernel has ended. Throws the PageFault or Trap that ended it. */
void run_on_all_cores(Dispatch &dispatch);

/* The thread takes none of the app's signals, and has the default rounding whatever the app has set. */
std::thread start_thread(const char *name, const std::function<void()> &body);
