// The functions of ticker.c, for when it is built with -DLIBRARY.
#ifdef PADDED
int padding(int n) { return n * n * n + 12345; }
#endif
int tick(int n) { return 2 * n; }
int unused(int n) { return 3 * n; }
