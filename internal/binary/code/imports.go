package code

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// behaviour is what a function of the C or C++ library is known to do, as far
// as a replaced return address is concerned.
type behaviour uint8

const (
	pure               behaviour = iota // neither unwinds nor calls back
	aborts                              // ends the process
	blocks                              // unwinds only if its thread is cancelled
	cannotThrow                         // runs unknown code, but lets no exception out
	throws                              // always unwinds
	readsReturnAddress                  // saves it, or learns its caller from it
	unknown
)

// Each list has a space on both sides of every name.
const (
	pureNames = " memcpy memmove memset memcmp memchr memrchr mempcpy memmem rawmemchr bcmp bzero explicit_bzero" +
		" strlen strnlen strcmp strncmp strcasecmp strncasecmp strcoll strchr strchrnul strrchr strstr" +
		" strspn strcspn strpbrk strcpy strncpy stpcpy stpncpy strcat strncat strdup strndup strtok strtok_r" +
		" strerror strerror_r wcslen wcsnlen wcscmp wcsncmp wcschr wcsrchr wcscpy wmemchr wmemcmp wmemcpy" +
		" wmemmove wmemset strtol strtoul strtoll strtoull strtod strtof atoi atol atof tolower toupper abs" +
		" labs rand rand_r random srand sprintf snprintf vsprintf vsnprintf sscanf getenv errno_location" +
		" tls_get_addr ctype_b_loc malloc calloc realloc free posix_memalign aligned_alloc mmap munmap" +
		" mprotect madvise _ZdlPv _ZdlPvm _ZdaPv _ZdaPvm _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t time" +
		" clock clock_gettime gettimeofday _ZNSt6chrono3_V212steady_clock3nowEv" +
		" _ZNSt6chrono3_V212system_clock3nowEv getpid getppid gettid getuid geteuid sched_yield pthread_self" +
		" pthread_getspecific pthread_setspecific pthread_mutex_lock pthread_mutex_trylock" +
		" pthread_mutex_unlock pthread_spin_lock pthread_spin_unlock pthread_mutex_init" +
		" pthread_mutex_destroy pthread_cond_init pthread_cond_destroy" +
		" _ZNSt18condition_variable10notify_allEv _ZNSt18condition_variable10notify_oneEv cxa_atexit" +
		" cxa_thread_atexit cxa_guard_release" +
		" _ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE10_M_disposeEv pthread_rwlock_rdlock" +
		" pthread_rwlock_wrlock pthread_rwlock_unlock pthread_cond_signal pthread_cond_broadcast sem_post "
	// These come with the suffixes f and l too.
	mathNames = " sqrt cbrt hypot pow exp exp2 expm1 log log2 log10 log1p sin cos tan sincos asin acos atan atan2" +
		" sinh cosh tanh floor ceil round lround trunc rint lrint nearbyint fmod fma fmin fmax ldexp frexp" +
		" modf "
	abortingNames = " abort stack_chk_fail chk_fail assert_fail _exit _Exit "
	blockingNames = " sleep usleep nanosleep clock_nanosleep pause poll ppoll select pselect epoll_wait syscall ioctl" +
		" fcntl open openat close read write pread pwrite readv writev lseek fsync stat fstat lstat access" +
		" unlink kill accept connect send sendto sendmsg recv recvfrom recvmsg wait waitpid system" +
		" pthread_join pthread_cond_wait pthread_cond_timedwait pthread_barrier_wait sem_wait sem_timedwait" +
		" printf fprintf dprintf vprintf vfprintf puts fputs putchar putc fputc perror syslog fopen fclose" +
		" fflush fread fwrite fgets fgetc getc getchar getline fseek "
	throwingNames = " _Unwind_Resume cxa_throw cxa_rethrow pthread_exit exit longjmp _longjmp siglongjmp "
	readingNames  = " setjmp _setjmp sigsetjmp getcontext setcontext swapcontext vfork clone" +
		" dlopen dlmopen dlsym dlvsym dl_iterate_phdr backtrace _Unwind_Backtrace mcount _mcount "
)

func (c Callee) behaviour() behaviour {
	// Fortified and large-file variants behave like the plain function.
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(c.Name, "__"), "_chk"), "64")
	listed := func(list, name string) bool { return name != "" && strings.Contains(list, " "+name+" ") }
	switch {
	case listed(pureNames, name), listed(mathNames, name),
		listed(mathNames, strings.TrimSuffix(name, "f")), listed(mathNames, strings.TrimSuffix(name, "l")):
		return pure
	case listed(abortingNames, name):
		return aborts
	case listed(blockingNames, name):
		return blocks
	case listed(throwingNames, name):
		return throws
	case listed(readingNames, name):
		return readsReturnAddress
	case isDestructor(name):
		return cannotThrow
	}
	return unknown
}

// isDestructor recognises the mangled name of a C++ destructor, which is
// noexcept unless it goes out of its way.
func isDestructor(name string) bool {
	kind, ok := strings.CutSuffix(name, "Ev")
	if !ok || !strings.HasPrefix(name, "_ZN") || !strings.HasSuffix(strings.TrimRight(kind, "012"), "D") {
		return false
	}
	// A method's own name may end in the same letters.
	return strings.Contains(demangle.Filter(name, demangle.NoTemplateParams), "::~")
}

// NeverReturns reports whether it is one of the library's functions that end the process or unwind.
func (c Callee) NeverReturns() bool { return c.behaviour() == aborts || c.behaviour() == throws }

// ReadsReturnAddress reports whether it is one of the C library's functions
// that save their return address, or learn their caller from it.
func (c Callee) ReadsReturnAddress() bool { return c.behaviour() == readsReturnAddress }
