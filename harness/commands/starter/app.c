/* Usage: app COUNT. Put your own program in its place. */
#include <stdio.h>
#include <stdlib.h>

int main(int words, char **word) {
  long count = words == 2 ? atol(word[1]) : 0, sum = 0;
  for (long number = 1; number <= count; number++) sum += number;

  FILE *result = fopen("sum.txt", "w");
  if (!result || fprintf(result, "%ld\n", sum) < 0 || fclose(result)) return 1;
  if (sum == count * (count + 1) / 2) printf("sum of %ld verified\n", count);
}
