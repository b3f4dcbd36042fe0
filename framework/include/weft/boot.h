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
  const char *parent; /* From the job's weft_launch; NULL to read WEFT_PARENT_VARIABLE. */
  /* WEFT_SEED_SIZE random bytes that all ranks get and nobody else does, or NULL. */
  const uint8_t *seed;
} weft_job;

#define WEFT_SEED_SIZE 24

/* What the launcher knows of a rank. */
typedef enum weft_stage {
  WEFT_STAGE_UNKNOWN,   /* It has announced nothing, and may not even have started. */
  WEFT_STAGE_ANNOUNCED, /* Other ranks can get what it has put. */
  WEFT_STAGE_GONE /* It has left the job or its process is ending, which the launcher judges. */
} weft_stage;

#define WEFT_PARENT_VARIABLE "WEFT_PARENT_PORT"

/* A new job. No text in it holds a space or a newline, but for the first word of the command. */
typedef struct weft_launch {
  size_t struct_size;
  int32_t size;
  char *const *command; /* For every rank: an absolute path, its arguments, and NULL. */
  const char *hosts;    /* One for each rank, comma-separated; empty to leave it to the launcher. */
  /* The port of the spawning job, which every rank must get in its weft_job or in
   * WEFT_PARENT_VARIABLE. It is secret: no command line may show it. */
  const char *parent;
} weft_launch;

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

  /* These may be NULL, or decline if the launcher lacks the service. Each blocks only for the
   * launcher's answer. */

  /* Has the launcher start a job. Where it does not, Weft runs an mpiexec of its own. */
  weft_result (*spawn)(const weft_launch *launch);

  /* The launcher's name service, for any texts. Publishing a name that is taken fails, and so does
   * looking up one that is not. The value is valid until the next call. */
  weft_result (*publish)(const char *service, const char *value);
  weft_result (*unpublish)(const char *service);
  weft_result (*look_up)(const char *service, const char **value);

  /* These let ranks join and leave the job independently, without a fence. They are called only if
   * the job has a `seed`, and may otherwise be NULL. Each blocks only for the launcher's answer. */

  /* Offers all that this rank has put to the others at once. From now on, the fences of ranks that
   * have not announced do not wait for this one. Its own next fence is its last, and ends when
   * every rank has entered such a fence or is gone. While the latest call has said `may_exit`, it
   * is no failure if the process ends without a close. */
  weft_result (*announce)(bool may_exit);
  weft_result (*stage_of)(int32_t rank, weft_stage *stage);
  /* Whether all ranks entered the latest fence, and none had announced instead. */
  bool (*fence_was_whole)(void);
} weft_boot;

#endif
