// Preloaded into the harness, this drops every SIGKILL that it sends. Its target then looks like a process that is
// stuck in a driver, which a test has no other way to make.
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAUSE_MICROSECONDS = 100000 };

int kill(pid_t pid, int sig) {
  if (sig == SIGKILL) {
    usleep(PAUSE_MICROSECONDS);  // or the harness would use a whole core while it tries again
    return 0;
  }
  return (int)syscall(SYS_kill, pid, sig);
}
