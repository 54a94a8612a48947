/* Usage: rounds ROUNDS. In each round one worker runs slow_part and the other fast_part, which does half as much.
 * A round lasts as long as slow_part, so only speeding that up can speed the program up. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define VISIBLE_TO_PROFILERS __attribute__((noinline))

enum { STEPS = 2000000 };

static int (*push_region)(const char *), (*pop_region)(const char *), (*progress)(const char *);
static pthread_barrier_t end_of_round;
static int rounds;

/* A function of its own, because some builds of rocprof-sys lose a sample's innermost frame. */
VISIBLE_TO_PROFILERS void spin(long steps) {
  for (volatile long step = 0; step < steps; step++) continue;
}

VISIBLE_TO_PROFILERS void slow_part(void) { spin(2 * STEPS); }

VISIBLE_TO_PROFILERS void fast_part(void) { spin(STEPS); }

VISIBLE_TO_PROFILERS void *work(void *is_slow) {
  const char *region = is_slow ? "slow" : "fast";
  push_region("worker");
  for (int round = 0; round < rounds; round++) {
    push_region(region);
    is_slow ? slow_part() : fast_part();
    pop_region(region);
    pthread_barrier_wait(&end_of_round);
    if (is_slow) progress("round");
  }
  pop_region("worker");
  return NULL;
}

/* The functions are looked up at run time, so that the app builds without rocprof-sys, whose header is not valid C.
 * Release 1.9 has no user library, and the library that it preloads has them under shorter names. */
static void *find_function(const char *name) {
  void *library = dlopen("librocprof-sys-user.so", RTLD_NOW);
  char symbol[64];
  snprintf(symbol, sizeof symbol, "rocprofsys_%s%s", library ? "user_" : "", name);
  void *function = dlsym(library ? library : dlopen(NULL, RTLD_NOW), symbol);
  if (!function) {
    fprintf(stderr, "%s was not found; run this under rocprof-sys\n", symbol);
    exit(1);
  }
  return function;
}

int main(int count, char **words) {
  if (count != 2) return fprintf(stderr, "usage: rounds ROUNDS\n"), 1;
  push_region = find_function("push_region");
  pop_region = find_function("pop_region");
  progress = find_function("progress");
  rounds = atoi(words[1]);

  pthread_t workers[2];
  pthread_barrier_init(&end_of_round, NULL, 2);
  for (long at = 0; at < 2; at++) pthread_create(&workers[at], NULL, work, (void *)at);
  for (int at = 0; at < 2; at++) pthread_join(workers[at], NULL);
  printf("%d rounds done\n", rounds);
}
