/* check.star explains the comments. Each way to instrument code calls one of these hooks. */
#define HOOK __attribute__((no_instrument_function))
#ifdef __clang__
#define UNCOVERED __attribute__((no_sanitize("coverage")))
#else
#define UNCOVERED __attribute__((no_sanitize_coverage))
#endif

volatile long sink;
HOOK UNCOVERED void __cyg_profile_func_enter(void *function, void *site) { sink = 1; }
HOOK UNCOVERED void __cyg_profile_func_enter_bare(void) { sink = 1; }
HOOK UNCOVERED void __cyg_profile_func_exit(void *function, void *site) { sink = 2; }
HOOK UNCOVERED void __sanitizer_cov_trace_pc(void) { sink = 3; }
HOOK UNCOVERED void __sanitizer_cov_trace_pc_guard(unsigned *guard) { sink = 4; }
HOOK UNCOVERED void __sanitizer_cov_trace_pc_guard_init(unsigned *first, unsigned *end) {}
HOOK UNCOVERED void __sanitizer_cov_bool_flag_init(char *first, char *end) {}

struct mixed { float f; int i; long l; };
struct big { long w[4]; };

//: scale {"n": [1, 2], "by": [20, 30], "retval": [-80, -40]}
__attribute__((noinline)) int scale(int n, long by) { n *= by; return n - 100; }

//: mix {"c": [-3], "m.i": [5], "m.l": [6], "b.w[3]": [10], "s": ["text"]}
//? mix {"d": [0.5], "m.f": [1.5]}
__attribute__((noinline)) void mix(signed char c, double d, struct mixed m, struct big b, const char *s) {
    sink = c + d + m.f + m.i + m.l + b.w[3] + *s; //? @ {"c": [-3], "m.l": [6]}
}

int main(int argc, char **argv) {
    for (int i = 1; i <= 2; i++) sink = scale(i * argc, 10 * i + 10);
    mix(-3 * argc, 0.5, (struct mixed){1.5, 5, 6}, (struct big){{7, 8, 9, 10}}, "text");
}
