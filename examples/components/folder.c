/* A boot component: ranks that a plain shell loop has started meet in an empty folder, which only
 * their user may read.
 *
 *   cc -shared -fPIC folder.c -o weft_boot_folder.so $(pkg-config --cflags --libs weft-sdk)
 *   export WEFT_MCA_component_path=$PWD JOB_FOLDER=$(mktemp -d) JOB_SIZE=3
 *   for rank in 0 1 2; do JOB_RANK=$rank ./app & done; wait
 */
#define _GNU_SOURCE
#include <weft/boot.h>
#include <weft/component.h>
#include <weft/report.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static weft_job job;
static const char *folder;

/* Valid until the next call. Weft's lock keeps two threads from being here at once. */
static const char *path_of(int32_t rank, const char *key) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/%d.%s", folder, rank, key);
  return path;
}

static weft_result failure(const char *path) {
  return weft_because(WEFT_FAILED, "%s: %s", path, strerror(errno));
}

/* Nobody reads a value before the next fence, so nobody sees a part of one. */
static weft_result put(const char *key, const void *value, size_t size) {
  const char *path = path_of(job.rank, key);
  FILE *file = fopen(path, "we");
  if (!file) return failure(path);
  const bool is_written = fwrite(value, 1, size, file) == size;
  return fclose(file) == 0 && is_written ? WEFT_OK : failure(path);
}

static weft_result get(int32_t rank, const char *key, const void **value, size_t *size) {
  static void *bytes;
  const char *path = path_of(rank, key);
  FILE *file = fopen(path, "re");
  if (!file) return failure(path);
  struct stat status = {0};
  fstat(fileno(file), &status);
  free(bytes);
  *value = bytes = malloc((size_t)status.st_size + 1);
  *size = bytes ? fread(bytes, 1, (size_t)status.st_size, file) : 0;
  fclose(file);
  return *size == (size_t)status.st_size ? WEFT_OK : failure(path);
}

/* ---- A fence: each rank leaves a file, and looks for the others' every millisecond ---- */

static char fence_key[32];
static weft_task *after_fence;

static void look_for_others(weft_task *timer) {
  for (int32_t rank = 0; rank < job.size; ++rank)
    if (access(path_of(rank, fence_key), F_OK) != 0) {
      weft_timer_start(timer, 1000000);
      weft_found_nothing();
      return;
    }
  weft_defer(after_fence);
}

static weft_result fence(weft_task *done) {
  static int fences;
  static weft_task timer = {.run = look_for_others};
  snprintf(fence_key, sizeof fence_key, "fence-%d", ++fences);
  if (put(fence_key, "", 0) != WEFT_OK) return WEFT_FAILED;
  after_fence = done;
  weft_timer_start(&timer, 0);
  return WEFT_OK;
}

/* No launcher ends the other ranks. They watch each other, since the job is not `supervised`. */
static void abort_job(int status, const char *line) {
  (void)status;
  fprintf(stderr, "%s\n", line);
}

static int number_in(const char *variable) {
  const char *text = getenv(variable);
  char *end = NULL;
  const long number = text ? strtol(text, &end, 10) : -1;
  return text && end != text && *end == '\0' && number <= INT32_MAX ? (int)number : -1;
}

static weft_result query(void) {
  folder = getenv("JOB_FOLDER");
  if (!folder) return weft_because(WEFT_DECLINED, "JOB_FOLDER is not set");
  return WEFT_OK;
}

static weft_result open_job(void) {
  job = (weft_job){.struct_size = sizeof job,
                   .name = strrchr(folder, '/') ? strrchr(folder, '/') + 1 : folder,
                   .rank = number_in("JOB_RANK"),
                   .size = number_in("JOB_SIZE"),
                   .app_number = -1,
                   .universe_size = -1};
  if (job.rank >= 0 && job.rank < job.size) return WEFT_OK;
  return weft_because(WEFT_FAILED, "set JOB_SIZE, and JOB_RANK to a lower number from 0");
}

static const weft_job *the_job(void) { return &job; }

static const weft_boot boot = {.struct_size = sizeof boot,
                               .job = the_job,
                               .put = put,
                               .fence = fence,
                               .get = get,
                               .abort = abort_job};

WEFT_LOAD_ONLY_IF("env:JOB_FOLDER");

const weft_component *weft_component_v1(void) {
  static const weft_component component = {.struct_size = sizeof component,
                                           .kind = "boot",
                                           .name = "folder",
                                           .version = "1.0",
                                           .summary = "An example: ranks meet in a folder",
                                           .priority = 60, /* Above all of Weft's own. */
                                           .interface = &boot,
                                           .query = query,
                                           .open = open_job};
  return &component;
}
