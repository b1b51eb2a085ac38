static int helper(int n) { return n + 6; }
int more(int n) { return helper(n); }
