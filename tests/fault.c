/* Misbehaves in the way that its first argument names. It never flushes stdout, and ends itself after two minutes. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void hang(void) {
  alarm(120);
  for (;;) pause();
}

static void complain(int number) {
  static const char line[] = "### ERROR ### signal=15 (SIGTERM)\n";
  _exit(write(1, line, sizeof line - 1) < 0 ? 1 : 128 + number);
}

static void daemonise(void) {
  if (fork()) return;
  setsid();
  if (fork()) _exit(0);
  signal(SIGTERM, SIG_IGN);
  hang();
}

static void flood(long mebibytes, int with_newlines) {
  static char block[1 << 20];
  for (size_t i = 0; i < sizeof block; i++) block[i] = with_newlines && i % 64 == 63 ? '\n' : 'a' + i % 23;
  puts("the head");
  while (mebibytes--) fwrite(block, 1, sizeof block, stdout);
  puts("the tail");
}

int main(int count, char **words) {
  const char *mode = words[1];
  if (!strcmp(mode, "hang")) {
    puts("waiting");
    hang();
  } else if (!strcmp(mode, "spin")) {
    for (alarm(120);;) continue;
  } else if (!strcmp(mode, "ignore-term")) {
    signal(SIGTERM, SIG_IGN);
    hang();
  } else if (!strcmp(mode, "complain-on-term")) {
    signal(SIGTERM, complain);
    hang();
  } else if (!strcmp(mode, "daemon")) {
    daemonise();
  } else if (!strcmp(mode, "daemon-and-hang")) {
    daemonise();
    hang();
  } else if (!strcmp(mode, "abort-and-hang")) {
    puts("starting\nMemory access fault by GPU node-1 (Agent handle: 0x1) on address (nil).");
    hang();
  } else if (!strcmp(mode, "flood") && count == 4) {
    flood(atol(words[2]), !strcmp(words[3], "lines"));
  } else if (!strcmp(mode, "segv")) {
    raise(SIGSEGV);
  } else {
    return 2;
  }
  return 0;
}
