#include <stdio.h>

int main(void) { return printf("answer %d\n", ANSWER) < 0; }
