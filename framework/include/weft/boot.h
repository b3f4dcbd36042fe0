/* Kind "boot": how a process learns its place from a launcher. The best usable one is opened. */
#ifndef WEFT_BOOT_H
#define WEFT_BOOT_H

#include <weft/progress.h>

typedef struct weft_job {
  size_t struct_size;
  const char *name;
  int32_t rank, size;
  int32_t app_number, universe_size; /* -1 if unknown. */
  const int32_t *host_of_rank;       /* Hosts numbered from 0, or NULL if unknown. */
  bool supervised;                   /* The launcher ends and explains a job whose rank has died. */
  int32_t launcher_pid;              /* An ancestor of all ranks on this host, or 0 if unknown. */
} weft_job;

typedef struct weft_boot {
  size_t struct_size;
  /* Valid from open to close. */
  const weft_job *(*job)(void);

  /* Offers a value of any length, under a short alphanumeric key, to gets after the next fence.
   * A rank uses a key once between open and close. */
  weft_result (*put)(const char *key, const void *value, size_t size);

  /* Starts a barrier of the whole job and returns; defers `done` when all ranks have entered. */
  weft_result (*fence)(weft_task *done);

  /* What `rank` put; valid until the next call. Blocks only for the launcher's answer. May be
   * called on the service thread, and while a fence is under way. */
  weft_result (*get)(int32_t rank, const char *key, const void **value, size_t *size);

  /* May be NULL. Has the launcher print a line once per job; declines if it cannot. Any thread. */
  weft_result (*tell)(const char *line);

  /* Prints the line and asks the launcher to end the job with this status. Where ranks do so at
   * once, a launcher that can prints only the first one's line. The caller then exits. Any thread.
   */
  void (*abort)(int status, const char *line);
} weft_boot;

#endif
