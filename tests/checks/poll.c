/* Polls a signal that a thread lowers after a varying time. With an argument, it does not poll. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "sample.h"

static void *lower(void *signal) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  usleep(now.tv_nsec / 1000 % 5000);
  hsa_signal_store_screlease(*(hsa_signal_t *)signal, 0);
  return NULL;
}

int main(int count, char **words) {
  (void)words;
  start();
  hsa_signal_t signal = new_signal(1);
  pthread_t thread;
  pthread_create(&thread, NULL, lower, &signal);
  while (count == 1 && hsa_signal_load_scacquire(signal) != 0) usleep(20);
  pthread_join(thread, NULL);
  OK(hsa_signal_destroy(signal));
  finish();
}
