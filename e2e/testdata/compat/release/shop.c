// The program of the compatibility tests. It never calls refund().
#include <math.h>
#include <stdint.h>

#define KEPT __attribute__((noipa))

KEPT int price(const char *item, int count, double each) { return each > 0 ? count * each : 0; }
KEPT int64_t depth(int n) { return n ? depth(n - 1) - 1 : 0; }
KEPT int refund(int count) { return -count; }
KEPT int discount(int percent) { return percent; }

KEPT int order(const char *item, uint64_t id) {
    depth(2);
    discount(5);
    return price(item, -3, id ? 1.5 : NAN);
}

int main(void) {
    order("tea", UINT64_MAX);
    order("caf\xc3\xa9 \"au\"\nlait", 7);
    order(0, 0);
    return 0;
}
