// One benchmark in standard MPI, so that every library runs the same source.
#pragma once

#include <mpi.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern int world_rank;
extern int world_size;

__attribute__((noreturn)) void fail(const char *reason);
double clock_s(int clock);

// The state of a pattern at one size. Each buffer holds `blocks` messages, `stride` words apart.
struct trial {
  int bytes;
  int blocks;
  size_t stride;
  uint64_t *outgoing;
  uint64_t *incoming;
  MPI_Request *requests;
  MPI_Datatype type;
  MPI_Win window;
  MPI_File file;
  bool by_alloc_mem; // The buffers come from MPI_Alloc_mem.
  int batch;         // Seeds the data, so that what an earlier batch left behind is wrong.
};

// A way to communicate. Only `repeat` is timed; `fill` comes before each batch and `verify` after.
struct pattern {
  const char *name;
  void (*shape)(struct trial *); // Optional: changes blocks or stride, or opens a handle.
  void (*fill)(struct trial *);
  long (*repeat)(struct trial *, long times); // Returns how many operations it timed.
  void (*verify)(struct trial *);
  void (*close)(struct trial *); // Optional: frees what `shape` has made.
};

// Each list ends with a pattern that has no name.
extern const struct pattern basic_patterns[], application_patterns[], collective_patterns[],
    overlap_patterns[], window_patterns[], file_patterns[], bare_patterns[];

// The other rank of a job of two.
int peer(void);
void nothing(struct trial *trial);

// What `rank` has at a position of its outgoing buffer, once `fill_words` has filled it.
uint64_t word_of(const struct trial *trial, int rank, size_t position);
void fill_words(struct trial *trial);
uint64_t *block(const struct trial *trial, uint64_t *buffer, int index);
// Checks that an incoming block holds one of the sender's outgoing ones.
void expect_block(struct trial *trial, int index, int sender, int senders_index);
// Each checks all blocks: on both ranks of a pair, or on rank 1.
void verify_from_peer(struct trial *trial);
void verify_at_receiver(struct trial *trial);

// How many messages a stream of this size sends before it waits.
int messages_in_flight(const struct trial *trial);

// What a program does to a message: writes a word in each cache line, or reads and checks those.
void write_lines(uint64_t *words, size_t bytes, uint64_t stamp);
void read_lines(const uint64_t *words, size_t bytes, uint64_t stamp);

// Runs a scenario, which measures something once and prints it, if `name` names one.
int run_scenario(const char *name);
void talk_among_sleepers(void);
void stream_from_threads(void);
void wait_for_busy_partner(void);

// Maps a file that both ranks of a job name. It is created if need be.
void *map_shared_file(const char *path, size_t bytes);

// The time of one cache-line transfer between the two ranks of a job, through a page of the file.
void open_bounce(const char *path);
double bounce_ns(void);
