// Calls both of the functions that end by a jump.
#include <stdio.h>
int dispatch(int (*handler)(int), int id), naps(int);
static int add_hundred(int n) { return n + 100; }
int main(void) {
    for (int id = 0; id < 2; id++) printf("%d\n", dispatch(add_hundred, id));
    return naps(1);
}
