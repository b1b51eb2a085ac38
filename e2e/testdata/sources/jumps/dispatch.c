// Functions that end by a jump.
#include <unistd.h>
int dispatch(int (*handler)(int), int id) { return handler(id); }
int naps(int microseconds) { return usleep(microseconds); }
