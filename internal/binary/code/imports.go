package code

import (
	"slices"
	"strings"
)

// What some functions of the C and C++ libraries are known to do. The names are as
// Callee.isAmong spells them.
var (
	neverReturning = strings.Fields("abort stack_chk_fail chk_fail assert_fail exit _exit _Exit pthread_exit " +
		"_Unwind_Resume cxa_throw cxa_rethrow longjmp _longjmp siglongjmp")
	// slow functions wait or print, so a trap adds little to them, in any process.
	slow = strings.Fields("sleep usleep nanosleep clock_nanosleep pause select pselect fsync fdatasync connect " +
		"wait waitpid system pthread_join pthread_barrier_wait sem_timedwait printf puts perror syslog")
)

// isAmong takes the fortified and large-file variants of a function for the plain one.
func (c Callee) isAmong(names []string) bool {
	name := strings.TrimPrefix(c.Name, "__")
	name = strings.TrimSuffix(strings.TrimSuffix(name, "_chk"), "64")
	return slices.Contains(names, name)
}

// NeverReturns reports whether it is one of the library's functions that end the process or unwind.
func (c Callee) NeverReturns() bool { return c.isAmong(neverReturning) }

// LongJumps returns the names of longjmp and its variants.
func LongJumps() []string { return []string{"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"} }

// FirstArgumentReturners returns the names of the C library's functions whose result is their first argument.
func FirstArgumentReturners() []string {
	return []string{"memset", "memcpy", "memmove", "strcpy", "strncpy", "strcat", "__memset_chk", "__memcpy_chk"}
}

// IsSlow reports whether it is one of the C library's functions that take far longer than a probe does.
func (c Callee) IsSlow() bool { return c.isAmong(slow) }
