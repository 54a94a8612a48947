/* Usage: histogram SAMPLES. Stands for a project's own program: it sorts samples into bins, and writes bins.csv. */
#include <stdio.h>
#include <stdlib.h>

enum { BINS = 8 };

int main(int count, char **words) {
  if (count != 2) return 2;
  FILE *table = fopen("bins.csv", "w");
  if (!table) return 2;
  long bins[BINS] = {0}, samples = atol(words[1]);
  for (long sample = 0; sample < samples; sample++) bins[sample * sample % BINS]++;
  for (int bin = 0; bin < BINS; bin++) fprintf(table, "%d,%ld\n", bin, bins[bin]);
  printf("binned %ld samples\n", samples);
  return fclose(table) != 0;
}
