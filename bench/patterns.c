// The basic point-to-point patterns, each with a check of the data that it moved.
#include "benchmark.h"

#include <string.h>

enum { words_per_line = 8, deep_receives = 10000 };

int peer(void) {
  if (world_size != 2) fail("this pattern needs exactly two ranks");
  return 1 - world_rank;
}

uint64_t *block(const struct trial *trial, uint64_t *buffer, int index) {
  return buffer + index * trial->stride;
}

uint64_t word_of(const struct trial *trial, int rank, size_t position) {
  return (position + 7919 * (uint64_t)trial->batch + 104729 * (uint64_t)rank) * 0x9e3779b97f4a7c15;
}

void fill_words(struct trial *trial) {
  for (size_t word = 0; word < trial->blocks * trial->stride; word++)
    trial->outgoing[word] = word_of(trial, world_rank, word);
}

void expect_block(struct trial *trial, int index, int sender, int senders_index) {
  const uint64_t *words = block(trial, trial->incoming, index);
  size_t first = senders_index * trial->stride;
  size_t whole = trial->bytes / sizeof *words;
  uint64_t difference = 0;
  for (size_t word = 0; word < whole; word++)
    difference |= words[word] ^ word_of(trial, sender, first + word);
  uint64_t last = word_of(trial, sender, first + whole);
  if (difference || memcmp(words + whole, &last, trial->bytes % sizeof last) != 0)
    fail("received wrong data");
}

void write_lines(uint64_t *words, size_t bytes, uint64_t stamp) {
  for (size_t word = 0; word < bytes / sizeof *words; word += words_per_line)
    words[word] = stamp + word;
}

void read_lines(const uint64_t *words, size_t bytes, uint64_t stamp) {
  for (size_t word = 0; word < bytes / sizeof *words; word += words_per_line)
    if (words[word] != stamp + word) fail("received wrong data");
}

void verify_from_peer(struct trial *trial) {
  for (int index = 0; index < trial->blocks; index++) expect_block(trial, index, peer(), index);
}

void verify_at_receiver(struct trial *trial) {
  if (world_rank == 1) verify_from_peer(trial);
}

void nothing(struct trial *trial) { (void)trial; }

static long ping_pong(struct trial *trial, long times) {
  int other = peer();
  int count = trial->type == MPI_BYTE ? trial->bytes : 1;
  for (long turn = 0; turn < 2 * times; turn++) {
    if (turn % 2 == world_rank)
      MPI_Send(trial->outgoing, count, trial->type, other, 0, MPI_COMM_WORLD);
    else
      MPI_Recv(trial->incoming, count, trial->type, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return 2 * times;
}

static void every_other_double(struct trial *trial) {
  MPI_Type_vector(trial->bytes / (int)sizeof(double), 1, 2, MPI_DOUBLE, &trial->type);
  MPI_Type_commit(&trial->type);
  trial->stride = 2 * (trial->bytes / sizeof(double));
}

static void verify_every_other(struct trial *trial) {
  int other = peer();
  for (size_t word = 0; word < trial->stride; word++)
    if (trial->incoming[word] != (word % 2 ? 0 : word_of(trial, other, word)))
      fail("received wrong data");
}

int messages_in_flight(const struct trial *trial) {
  return trial->bytes <= 128 << 10 ? 64 : trial->bytes <= 8 << 20 ? 8 : 2;
}

static void window_of_messages(struct trial *trial) { trial->blocks = messages_in_flight(trial); }

static void signal_from_receiver(void) {
  if (world_rank == 1)
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  else
    MPI_Recv(NULL, 0, MPI_BYTE, peer(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static long stream(struct trial *trial, long times) {
  for (long time = 0; time < times; time++) {
    for (int index = 0; index < trial->blocks; index++) {
      if (world_rank == 0)
        MPI_Isend(block(trial, trial->outgoing, index), trial->bytes, MPI_BYTE, 1, 0,
                  MPI_COMM_WORLD, &trial->requests[index]);
      else
        MPI_Irecv(block(trial, trial->incoming, index), trial->bytes, MPI_BYTE, 0, 0,
                  MPI_COMM_WORLD, &trial->requests[index]);
    }
    MPI_Waitall(trial->blocks, trial->requests, MPI_STATUSES_IGNORE);
    signal_from_receiver();
  }
  return times * trial->blocks;
}

static void many_messages(struct trial *trial) { trial->blocks = deep_receives; }

// Each message matches the receive that was posted last: the worst case for a list.
static long match_in_reverse(struct trial *trial, long times) {
  for (long time = 0; time < times; time++) {
    if (world_rank == 1) {
      for (int tag = 0; tag < trial->blocks; tag++)
        MPI_Irecv(block(trial, trial->incoming, tag), trial->bytes, MPI_BYTE, 0, tag,
                  MPI_COMM_WORLD, &trial->requests[tag]);
      signal_from_receiver();
      MPI_Waitall(trial->blocks, trial->requests, MPI_STATUSES_IGNORE);
    } else {
      signal_from_receiver();
      for (int tag = trial->blocks - 1; tag >= 0; tag--)
        MPI_Send(block(trial, trial->outgoing, tag), trial->bytes, MPI_BYTE, 1, tag,
                 MPI_COMM_WORLD);
    }
  }
  return times * trial->blocks;
}

const struct pattern basic_patterns[] = {
    {"latency", NULL, fill_words, ping_pong, verify_from_peer},
    {"stream", window_of_messages, fill_words, stream, verify_at_receiver},
    {"deep", many_messages, fill_words, match_in_reverse, verify_at_receiver},
    {"vector", every_other_double, fill_words, ping_pong, verify_every_other},
    {NULL},
};
