/* Has three waiting threads, and then does what its first argument names. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t started;
static struct sigaction earlier;

static void *wait_for_work(void *unused) {
  pthread_barrier_wait(&started);
  sleep(120);
  return unused;
}

static void *write_to_null(void *password) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference)
  *(volatile char *)NULL = 1; /* the crash */
  return password;
}

static int recurse(int depth) { return depth < 0 ? 0 : recurse(depth + 1) + 1; }

static void flush_and_pass_on(int number) {
  puts("flushed");
  sigaction(number, &earlier, NULL);
  raise(number);
}

int main(int count, char **words) {
  pthread_t thread;
  pthread_barrier_init(&started, NULL, 4);
  for (int i = 0; i < 3; i++) pthread_create(&thread, NULL, wait_for_work, NULL);
  pthread_barrier_wait(&started);
  usleep(50000);

  const char *mode = words[count - 1];
  if (!strcmp(mode, "crash")) {
    pthread_create(&thread, NULL, write_to_null, getenv("WORD"));
    usleep(200000); /* over long before gdb is, and then the exit code would be 0 */
  } else if (!strcmp(mode, "overflow")) {
    return recurse(0);
  } else if (!strcmp(mode, "flush")) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = flush_and_pass_on}, &earlier);
    write_to_null(NULL);
  } else if (!strcmp(mode, "death-test")) {
    int status = 0;
    if (!fork()) abort();
    waitpid(-1, &status, WUNTRACED);
    return !WIFSIGNALED(status);
  } else if (!strcmp(mode, "hang")) {
    pthread_join(thread, NULL);
  }
  return 0;
}
