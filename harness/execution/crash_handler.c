/* Stops a process that is about to die of a crash, and tells its worker, which takes a backtrace and lets it die.

   It is preloaded, exports nothing, and starts before every other library. So a tracer's own handler replaces this
   one, runs first, and passes the signal on to it. That early, sanitizers and tracers are not ready for a call of a
   function that they wrap, so the start uses only `syscall` and `__sigaction`, which none of them does. */
#define _GNU_SOURCE
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* glibc's other name for sigaction. It is weak, so that a program with another C library still starts. */
extern int set_action(int, const struct sigaction *, struct sigaction *) __asm__("__sigaction") __attribute__((weak));

static pid_t worker;
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static size_t address_length = 1;     /* the first byte stays 0, which makes it an abstract address */
static char handler_stack[256 << 10]; /* the main thread's own stack may have overflowed */

/* A program whose own copy crashes often expects that, as in a death test. */
static int is_copy_of_parent(void) {
  static char own[PATH_MAX], parents[PATH_MAX];
  if (getppid() == worker) return 0;
  char link[32];
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling): glibc has no snprintf_s
  (void)snprintf(link, sizeof link, "/proc/%d/exe", getppid());
  const ssize_t length = readlink("/proc/self/exe", own, sizeof own);
  return length > 0 && readlink(link, parents, sizeof parents) == length && memcmp(own, parents, length) == 0;
}

/* Returns whether the worker has the message. If it has not, nobody would wake a stopped process. */
static int tell_worker(int number) {
  const int message[] = {number, (int)syscall(SYS_gettid)};
  const int channel = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (channel < 0) return 0;
  const socklen_t size = offsetof(struct sockaddr_un, sun_path) + address_length;
  return sendto(channel, message, sizeof message, MSG_DONTWAIT, (struct sockaddr *)&address, size) > 0;
}

static void on_crash(int number) {
  static atomic_int crashed_process;
  if (atomic_exchange(&crashed_process, getpid()) == getpid()) {
    for (;;) pause(); /* another thread crashed first, and will end the process */
  }
  const int is_awaited = !is_copy_of_parent() && tell_worker(number);
  set_action(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  if (is_awaited) (void)raise(SIGSTOP);

  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, NULL);
  (void)raise(number);
  _exit(128 + number); /* the first process of a container ignores its own signals */
}

/* The rest of the text if it starts with the prefix, or else NULL. */
static const char *after(const char *prefix, const char *text) {
  for (; *prefix; prefix++, text++) {
    if (*prefix != *text) return NULL;
  }
  return text;
}

/* The setting is the worker's process id, and then the name of its socket. */
static void read_setting(const char *setting) {
  for (; *setting >= '0' && *setting <= '9'; setting++) worker = 10 * worker + (*setting - '0');
  while (*setting && address_length < sizeof address.sun_path) address.sun_path[address_length++] = *setting++;
}

__attribute__((constructor)) static void install(int count, char **arguments, char **variables) {
  (void)count, (void)arguments;
  if (!set_action) return;
  for (; variables && *variables && !worker; variables++) {
    const char *setting = after("GPU_HARNESS_WORKER=", *variables);
    if (setting) read_setting(setting);
  }
  if (!worker) return;

  syscall(SYS_prctl, PR_SET_PTRACER, (long)worker, 0L, 0L, 0L); /* under Yama, this lets the worker's gdb attach */
  static const stack_t stack = {.ss_sp = handler_stack, .ss_size = sizeof handler_stack};
  syscall(SYS_sigaltstack, &stack, NULL);

  static const struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK};
  static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++) {
    struct sigaction old;
    if (!set_action(crashes[i], NULL, &old) && old.sa_handler == SIG_DFL) set_action(crashes[i], &action, NULL);
  }
}
