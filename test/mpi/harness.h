// The harness of the multi-rank tests. It uses standard MPI only, so that any mpicc compiles them.
// Include it first, in one file: it supplies main, which runs the case that its argument names.
//
//   TEST(ring_carries_a_token, .ranks = "2 5") { ... CHECK_EQ(token, world_size); }
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <mpi.h>

#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The runner reads these options from the source text, so their values must be literals.
struct test_case {
  const char *ranks;      // The job sizes, as "2 5": one run for each, on each transport.
  const char *transports; // Only these, as "sm"; by default all.
  const char *params;     // Run-time parameters, as "name=value name=value".
  const char *warning;    // Text that stderr must contain; by default it must be empty.
  const char *mistakes;   // What --check must find, as "type-mismatch freed-receive".
  int timeout_s;          // By default 60.
  int memory_mib;         // A cap on the private memory of each process.
  int network_divisor;    // Divides scaled() counts where each message costs a system call.
  int thread_level;       // Required of MPI_Init_thread.
  bool manual_init;       // The case starts and finalizes MPI itself.

  const char *name;
  void (*body)(void);
  const struct test_case *next;
};

static const struct test_case *test_cases;
static int world_rank;
static int world_size;

#define TEST(case_name, ...)                                                                       \
  static void case_name(void);                                                                     \
  __attribute__((constructor)) static void register_##case_name(void) {                            \
    static struct test_case entry = {.name = #case_name, .body = case_name, __VA_ARGS__};          \
    entry.next = test_cases;                                                                       \
    test_cases = &entry;                                                                           \
  }                                                                                                \
  static void case_name(void)

__attribute__((noreturn, format(printf, 3, 4))) static inline void
fail_at(const char *file, int line, const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fflush(stdout);
  fprintf(stderr, "%s:%d: rank %d: %s\n", file, line, world_rank, text);
  _Exit(EXIT_FAILURE);
}

#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("expected %s", #condition))

#define CHECK_THAT(type, format, left, right, holds, text)                                         \
  do {                                                                                             \
    type left_ = (type)(left);                                                                     \
    type right_ = (type)(right);                                                                   \
    if (!(holds)) FAIL("expected %s, but got " format " and " format, text, left_, right_);        \
  } while (0)

// For integers, pointers and handles.
#define CHECK_EQ(a, b) CHECK_THAT(long long, "%lld", a, b, left_ == right_, #a " == " #b)
#define CHECK_NE(a, b) CHECK_THAT(long long, "%lld", a, b, left_ != right_, #a " != " #b)
#define CHECK_LT(a, b) CHECK_THAT(long long, "%lld", a, b, left_ < right_, #a " < " #b)
#define CHECK_LE(a, b) CHECK_THAT(long long, "%lld", a, b, left_ <= right_, #a " <= " #b)
#define CHECK_GT(a, b) CHECK_THAT(long long, "%lld", a, b, left_ > right_, #a " > " #b)
#define CHECK_GE(a, b) CHECK_THAT(long long, "%lld", a, b, left_ >= right_, #a " >= " #b)

#define CHECK_NEAR(a, b, tolerance)                                                                \
  CHECK_THAT(double, "%.17g", a, b, __builtin_fabs(left_ - right_) <= (tolerance), #a " near " #b)
#define CHECK_STREQ(a, b)                                                                          \
  CHECK_THAT(const char *, "\"%s\"", a, b, strcmp(left_, right_) == 0, #a " == " #b)
#define CHECK_CONTAINS(text, part)                                                                 \
  CHECK_THAT(const char *, "\"%s\"", text, part, strstr(left_, right_), #text " to contain " #part)

// For a call whose error handler is MPI_ERRORS_RETURN.
#define CHECK_ERROR(call, error_class)                                                             \
  CHECK_THAT(int, "%d", error_class_of(call), error_class, left_ == right_,                        \
             #call " to give " #error_class)

static inline int error_class_of(int code) {
  int error_class = -1;
  MPI_Error_class(code, &error_class);
  return error_class;
}

// Every rank must skip, from the body of the case.
#define SKIP(reason)                                                                               \
  do {                                                                                             \
    printf("skipped: %s\n", reason);                                                               \
    return;                                                                                        \
  } while (0)

// A sanitizer ends a program that uses a freed handle, and its own memory drowns the program's.
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
enum { SANITIZED = true };
#else
enum { SANITIZED = false };
#endif

// Events order ranks without entering MPI. Each is a file, so it happens once and stays happened.
static inline void event_path(char path[PATH_MAX], const char *event) {
  const char *directory = getenv("TEST_DIRECTORY");
  if (!directory) FAIL("events need TEST_DIRECTORY to name an empty folder");
  snprintf(path, PATH_MAX, "%s/%s.event", directory, event);
}

static inline void signal_event(const char *event) {
  char path[PATH_MAX];
  event_path(path, event);
  FILE *file = fopen(path, "w");
  if (!file) FAIL("cannot create %s", path);
  fclose(file);
}

static inline bool event_happened(const char *event) {
  char path[PATH_MAX];
  event_path(path, event);
  return access(path, F_OK) == 0;
}

static inline void await_event(const char *event) {
  while (!event_happened(event)) usleep(1000);
}

// A send that has returned may still be on its way through the kernel or the device, of which no
// event can tell.
static inline void await_arrival(void) {
  const char *microseconds = getenv("TEST_WIRE_TIME_US");
  if (microseconds) usleep((useconds_t)strtol(microseconds, NULL, 10));
}

// Names one of a family of events, as in await_event(numbered("sent", peer)). The text lasts until
// the thread's next call.
static inline const char *numbered(const char *event, int number) {
  static _Thread_local char name[128];
  snprintf(name, sizeof name, "%s-%d", event, number);
  return name;
}

// Under a sanitizer or the checker it is zero, which leaves the bounds on memory and wake-ups to
// ordinary runs.
static inline long status_kib_in(const char *folder, const char *field) {
  if (SANITIZED || getenv("TEST_UNDER_CHECKER")) return 0;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/status", folder);
  FILE *status = fopen(path, "r");
  CHECK(status);
  char line[256];
  long kib = -1;
  while (fgets(line, sizeof line, status))
    if (strncmp(line, field, strlen(field)) == 0) kib = strtol(line + strlen(field), NULL, 10);
  fclose(status);
  CHECK_GE(kib, 0);
  return kib;
}

static inline long process_status_kib(const char *field) {
  return status_kib_in("/proc/self", field);
}
static inline long resident_kib(void) { return process_status_kib("VmRSS:"); }
static inline long peak_resident_kib(void) { return process_status_kib("VmHWM:"); }

// Shrinks a count of repetitions for slow settings, such as an emulator or a sanitizer.
static inline int scaled(int count) {
  const char *divisor = getenv("TEST_SCALE_DOWN");
  return divisor ? 1 + (count - 1) / (int)strtol(divisor, NULL, 10) : count;
}

static inline void run_case(const struct test_case *test) {
  if (test->manual_init) {
    const char *rank = getenv("PMI_RANK");
    const char *size = getenv("PMI_SIZE");
    world_rank = rank ? (int)strtol(rank, NULL, 10) : 0;
    world_size = size ? (int)strtol(size, NULL, 10) : 1;
    test->body();
    return;
  }
  int provided = -1;
  MPI_Init_thread(NULL, NULL, test->thread_level, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  CHECK_GE(provided, test->thread_level);
  test->body();
  MPI_Finalize();
}

int main(int argc, char **argv) {
  for (const struct test_case *test = test_cases; test; test = test->next) {
    if (argc != 2 || strcmp(argv[1], test->name) != 0) continue;
    run_case(test);
    printf("rank %d finished\n", world_rank);
    return EXIT_SUCCESS;
  }
  fprintf(stderr, "usage: %s CASE, where CASE is one of:\n", argv[0]);
  for (const struct test_case *test = test_cases; test; test = test->next)
    fprintf(stderr, "  %s\n", test->name);
  return EXIT_FAILURE;
}
