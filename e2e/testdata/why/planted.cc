// planted KIND [FRAMES]: a loop of frames, every tenth of which is slow for the reason that KIND names.
// For each of those it prints a line of JSON with what it has measured of itself: the time that the
// cause took, the guilty line, and the threads that it waited for, each with the line that it was at.
#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <thread>

#define APART __attribute__((noipa))
#define INLINED inline __attribute__((always_inline))
// AT runs a statement, and notes its line. It keeps the statement from being a tail call.
#define AT(where, ...) do { where = __LINE__; __VA_ARGS__; asm volatile(""); } while (0)

const long ms = 1000000, delay = 60 * ms;

// The culprits may be in another process.
struct Truth {
  std::atomic<int> line, tids[2], lines[2], started, done;
} *truth;

long now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1000 * ms + t.tv_nsec;
}

long used() { return now(CLOCK_THREAD_CPUTIME_ID); }

// BURN is one line that uses so much CPU time, nearly all of it in that very line.
#define BURN(ns) for (long end = used() + (ns); used() < end;) for (int i = 0; i < 100000; i++) asm volatile("")

APART void steady_work() { BURN(1 * ms); }
APART void await_vsync() { usleep(4000); asm volatile(""); }
APART void idle() { usleep(2000); asm volatile(""); }

INLINED void shape_text() { AT(truth->line, BURN(delay)); }
APART void layout() { shape_text(); }

APART void grow_buffer() {
  const long size = 16 << 20;
  for (long end = used() + delay; used() < end;) {
    char *memory = (char *)mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    AT(truth->line, for (long at = 0; at < size; at += 4096) *(volatile char *)(memory + at) = 1);
    munmap(memory, size);
  }
}

APART void read_noise() {
  static char noise[1 << 20];
  static int source = open("/dev/urandom", O_RDONLY);
  for (long end = used() + delay; used() < end;) AT(truth->line, read(source, noise, sizeof noise));
}

APART void back_off() { AT(truth->line, usleep(delay / 1000)); }

APART void write_journal() {
  static char block[1 << 20];
  static int journal = open("journal", O_WRONLY | O_CREAT | O_SYNC, 0600);
  for (long end = now() + delay; now() < end;) AT(truth->line, pwrite(journal, block, 4096, 0));
}

std::mutex glyphs, ready_lock;
std::condition_variable became_ready;
bool is_ready;
int results[2], inner[2];

APART void decode_image(int place) {
  truth->tids[place] = gettid();
  truth->started = 1;
  AT(truth->lines[place], BURN(delay));
}

void await(std::atomic<int> &flag) {
  while (!flag) sched_yield();
  flag = 0;
}

APART void lookup_glyph() { AT(truth->line, glyphs.lock()); glyphs.unlock(); }
APART void fetch_result() { char byte; AT(truth->line, read(results[0], &byte, 1)); }

APART void await_ready() {
  std::unique_lock<std::mutex> held(ready_lock);
  AT(truth->line, became_ready.wait(held, [] { return is_ready; }));
  is_ready = false;
}

APART void load_font() {
  char byte;
  truth->tids[0] = gettid();
  AT(truth->lines[0], read(inner[0], &byte, 1));
}

APART void await_child() {
  if (fork() == 0) decode_image(0), _exit(0);
  AT(truth->line, wait(nullptr));
}

// A helper does one job each time that it is asked to.
struct Helper {
  int asked[2];

  template <class Job> void start(const char *name, bool is_process, Job job) {
    pipe(asked);
    auto serve = [=] {
      prctl(PR_SET_NAME, name);
      for (char byte; read(asked[0], &byte, 1) == 1;) job();
    };
    if (!is_process) return std::thread(serve).detach();
    if (fork() == 0) close(asked[1]), serve(), _exit(0);
  }

  void ask() { write(asked[1], "", 1); }
} first, second;

void connect_over_loopback(int ends[2]) {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  bind(listener, (sockaddr *)&address, size), listen(listener, 1), getsockname(listener, (sockaddr *)&address, &size);
  connect(ends[1] = socket(AF_INET, SOCK_STREAM, 0), (sockaddr *)&address, size);
  ends[0] = accept(listener, nullptr, nullptr);
}

// The rival takes the one CPU that the process may use, at a priority that nothing ordinary has.
void start_rival(long pause) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  first.start("indexer", false, [pause] {
    sched_param urgent{1};
    sched_setscheduler(0, SCHED_FIFO, &urgent);
    if (pause) usleep(pause / 1000);
    if (truth->started) decode_image(0);
    truth->done = 1;
  });
  first.ask(), await(truth->done);
  truth->started = 1;
}

APART void paint() { AT(truth->line, write(first.asked[1], "", 1)); await(truth->done); }

APART void await_timer() { first.ask(); AT(truth->line, usleep(8000)); await(truth->done); }

void prepare(const std::string &kind) {
  auto answer = [] { decode_image(0), write(results[1], "", 1); };
  if (kind == "mutex") first.start("decoder", false, [] { glyphs.lock(), decode_image(0), glyphs.unlock(); });
  if (kind == "pipe") pipe(results), first.start("decoder", true, answer);
  if (kind == "socket") connect_over_loopback(results), first.start("decoder", true, answer);
  if (kind == "rival") start_rival(0);
  if (kind == "woken") start_rival(6 * ms);
  if (kind == "condition") {
    first.start("decoder", false, [] {
      decode_image(0);
      ready_lock.lock(), is_ready = true, ready_lock.unlock();
      became_ready.notify_one();
    });
  }
  if (kind == "chain") {
    pipe(inner);
    second.start("decoder", true, [] { decode_image(1), write(inner[1], "", 1); });
    first.start("loader", false, [] { glyphs.lock(), second.ask(), load_font(), glyphs.unlock(); });
  }
}

INLINED void be_slow(const std::string &kind) {
  if (kind == "loop" || kind == "quota") return layout();
  if (kind == "faults") return grow_buffer();
  if (kind == "syscall") return read_noise();
  if (kind == "sleep") return back_off();
  if (kind == "disk") return write_journal();
  if (kind == "child") return await_child();
  if (kind == "rival") return paint();
  if (kind == "woken") return await_timer();
  first.ask(), await(truth->started);
  if (kind == "mutex" || kind == "chain") return lookup_glyph();
  if (kind == "condition") return await_ready();
  fetch_result();
}

long spent, spent_running;

APART void frame(const std::string &kind, int number) {
  steady_work();
  if (number % 10 == 5) {
    long began = now(), ran = used();
    be_slow(kind);
    spent_running = used() - ran, spent = now() - began;
  }
  await_vsync();
  asm volatile("");
}

int main(int argc, char **argv) {
  std::string kind = argv[1];
  truth = (Truth *)mmap(nullptr, sizeof(Truth), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  prepare(kind);
  for (int number = 0; number < (argc > 2 ? atoi(argv[2]) : 30); number++) {
    idle();
    frame(kind, number);
    if (number % 10 != 5) continue;
    printf("{\"number\":%d,\"ns\":%ld,\"running\":%ld,\"line\":%d,\"tids\":[%d,%d],\"lines\":[%d,%d]}\n", number, spent,
           spent_running, +truth->line, +truth->tids[0], +truth->tids[1], +truth->lines[0], +truth->lines[1]);
  }
  idle();
}
