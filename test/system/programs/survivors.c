// usage: survivors SEED [WORK [VICTIMS]]
// Self-checking work, during which timers kill some ranks at random moments. The others recover
// with ULFM until all victims are dead. Each then prints a line, which must be the same on all.
//
// WORK has a letter for each kind of step: allreduce, large allreduce, bcast, alltoall (x), ring,
// nonblocking, communicators, halves, windows, files. With "s", the dead are replaced by spawning.
// VICTIMS is a mask of ranks, in place of the seed's own choice.
#include <mpi.h>

#include <mpi-ext.h>

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { most_ranks = 64, most_ints = 1 << 18, steps_per_round = 12, canary = -7 };

static MPI_Comm comm, half; // Only a round with steps in halves has the second.
static int rank, size;
static uint64_t seed, trail; // `trail` is a hash of all that has been agreed.
static int *out, *in;
static char what = '-';

static void require(bool holds, const char *promise) {
  if (holds) return;
  fprintf(stderr, "rank %d of %d, in step %c: broken promise: %s\n", rank, size, what, promise);
  MPI_Abort(MPI_COMM_WORLD, 99);
}

static bool succeeded(int code) {
  int class = MPI_SUCCESS;
  MPI_Error_class(code, &class);
  if (class == MPI_SUCCESS || class == MPIX_ERR_PROC_FAILED || class == MPIX_ERR_REVOKED ||
      class == MPI_ERR_IN_STATUS || (what == 's' && class == MPI_ERR_SPAWN))
    return class == MPI_SUCCESS;
  char text[MPI_MAX_ERROR_STRING];
  MPI_Error_string(code, text, &(int){0});
  require(false, text);
  return false;
}

static uint64_t mix(uint64_t one, uint64_t other) {
  uint64_t bits = (one ^ (one >> 31)) * 0x9E3779B97F4A7C15 + other + 1;
  bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9;
  return bits ^ (bits >> 32);
}

static void die_within(long microseconds) {
  const long delay_us = 1 + (long)(mix(seed, 1000 + rank) % microseconds);
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  const struct itimerspec when = {.it_value = {delay_us / 1000000, delay_us % 1000000 * 1000}};
  timer_settime(timer, 0, &when, NULL);
}

// ---- Steps. Each returns whether all its calls have succeeded. ----

static int value_of(int owner, int index, int salt) {
  return (owner + 1) * 3 + index % 1009 + salt;
}

static void fill(int count, int salt) {
  for (int index = 0; index < count; ++index) out[index] = value_of(rank, index, salt);
}

static bool holds_values_of(int owner, const int *values, int first, int count, int salt) {
  for (int index = 0; index < count; ++index)
    require(values[index] == value_of(owner, first + index, salt), "right data");
  return true;
}

static bool sum(int count, int salt, bool blocks) {
  fill(count, salt);
  MPI_Request request;
  if (blocks ? !succeeded(MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, comm))
             : !succeeded(MPI_Iallreduce(out, in, count, MPI_INT, MPI_SUM, comm, &request)) ||
                   !succeeded(MPI_Wait(&request, MPI_STATUS_IGNORE)))
    return false;
  for (int index = 0; index < count; ++index)
    require(in[index] == 3 * size * (size + 1) / 2 + size * (index % 1009 + salt), "a right sum");
  return true;
}

static bool broadcast(int count, int salt) {
  const int root = salt % size;
  fill(count, salt);
  int *buffer = rank == root ? out : in;
  return succeeded(MPI_Bcast(buffer, count, MPI_INT, root, comm)) &&
         holds_values_of(root, buffer, 0, count, salt);
}

static bool transpose(int count, int salt) {
  const int each = count / size;
  fill(count, salt);
  if (!succeeded(MPI_Alltoall(out, each, MPI_INT, in, each, MPI_INT, comm))) return false;
  for (int from = 0; from < size; ++from)
    holds_values_of(from, in + from * each, rank * each, each, salt);
  return true;
}

// Two messages with one tag, so that a lost one would show as the wrong one.
static bool pass_round_ring(int count, int salt) {
  const int ahead = (rank + 1) % size, behind = (rank + size - 1) % size,
            first = count - count / 64;
  fill(count, salt);
  MPI_Request requests[4];
  MPI_Irecv(in, first, MPI_INT, behind, 0, comm, &requests[0]);
  MPI_Irecv(in + first, count - first, MPI_INT, behind, 0, comm, &requests[1]);
  MPI_Isend(out, first, MPI_INT, ahead, 0, comm, &requests[2]);
  MPI_Issend(out + first, count - first, MPI_INT, ahead, 0, comm, &requests[3]);
  return succeeded(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE)) &&
         holds_values_of(behind, in, 0, count, salt);
}

static bool split_in_two(void) {
  MPI_Comm part = MPI_COMM_NULL;
  const bool made = succeeded(MPI_Comm_split(comm, rank % 2, rank, &part));
  int part_size = 0;
  if (made) MPI_Comm_size(part, &part_size);
  require(!made || part_size == (size + 1 - rank % 2) / 2, "a right split");
  if (made) MPI_Comm_free(&part);
  return made;
}

static bool has_lost_ranks(void) {
  return !succeeded(MPI_Iprobe(MPI_ANY_SOURCE, 1, comm, &(int){0}, MPI_STATUS_IGNORE));
}

// The halves make an intercommunicator. Then each makes windows and opens files, and may be revoked
// amid that although none of its own ranks has died.
static bool work_in_halves(void) {
  MPI_Comm both;
  bool worked = succeeded(MPI_Intercomm_create(half, 0, comm, 1 - rank % 2, 0, &both));
  if (worked) MPI_Comm_free(&both);
  for (int turn = 0; worked && turn < 3; ++turn) {
    MPI_Win win;
    MPI_File file;
    worked = succeeded(MPI_Win_create(in, 4, 1, MPI_INFO_NULL, half, &win));
    if (worked) MPI_Win_free(&win);
    worked = worked &&
             succeeded(MPI_File_open(half, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file)) &&
             succeeded(MPI_File_close(&file)) && !has_lost_ranks();
  }
  return worked;
}

static bool count_under_locks(MPI_Win win, int *own) {
  const int one = 1, turns = 20;
  bool worked = true;
  for (int turn = 0; worked && turn < turns; ++turn) {
    if (!succeeded(MPI_Win_lock(turn % 2 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, win)))
      return false;
    worked = succeeded(MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win));
    worked &= succeeded(MPI_Win_unlock(0, win));
  }
  if (!worked || !succeeded(MPI_Win_fence(MPI_MODE_NOSUCCEED, win))) return false;
  require(rank != 0 || own[0] == turns * size, "a right count");
  return true;
}

static bool use_window(int count, int salt) {
  MPI_Win win;
  int *own = in;
  const MPI_Aint bytes = (count + 1) * (MPI_Aint)sizeof(int);
  if (!succeeded(salt % 2 ? MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, comm, &own, &win)
                          : MPI_Win_create(own, bytes, sizeof(int), MPI_INFO_NULL, comm, &win)))
    return false;
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  own[0] = 0;
  fill(count, salt);
  const int ahead = (rank + 1) % size;
  bool worked = succeeded(MPI_Win_fence(0, win)) &&
                succeeded(MPI_Put(out, count, MPI_INT, ahead, 1, count, MPI_INT, win)) &&
                succeeded(MPI_Win_fence(0, win)) &&
                holds_values_of((rank + size - 1) % size, own + 1, 0, count, salt);
  if (worked) memset(out, 0, count * sizeof(int));
  worked = worked && succeeded(MPI_Get(out, count, MPI_INT, ahead, 1, count, MPI_INT, win)) &&
           succeeded(MPI_Win_fence(MPI_MODE_NOSUCCEED, win)) &&
           holds_values_of(rank, out, 0, count, salt) && count_under_locks(win, own);
  require(MPI_Win_free(&win) == MPI_SUCCESS, "a window can be freed");
  return worked;
}

// The ranks' ints alternate in the file, so they are aggregated.
static bool use_file(int count, int salt) {
  MPI_File file;
  if (!succeeded(MPI_File_open(comm, "survivors.dat", MPI_MODE_CREATE | MPI_MODE_RDWR,
                               MPI_INFO_NULL, &file)))
    return false;
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_INT, 0, size * (MPI_Aint)sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  count = count / 16 + 1;
  fill(count, salt);
  const bool worked =
      succeeded(MPI_File_read_shared(file, in, 1, MPI_BYTE, MPI_STATUS_IGNORE)) &&
      succeeded(MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, spaced, "native",
                                  MPI_INFO_NULL)) &&
      succeeded(MPI_File_write_at_all(file, 0, out, count, MPI_INT, MPI_STATUS_IGNORE)) &&
      succeeded(MPI_File_read_at_all(file, 0, in, count, MPI_INT, MPI_STATUS_IGNORE)) &&
      holds_values_of(rank, in, 0, count, salt);
  MPI_Type_free(&spaced);
  if (!worked) MPIX_Comm_revoke(comm);
  return succeeded(MPI_File_close(&file)) && worked;
}

static bool take_step(uint64_t chance) {
  const int salt = (int)(chance >> 8 & 0xff);
  const int count = 1 + (int)((chance >> 16) % (most_ints >> (chance >> 48) % 10));
  switch (what) {
  case 'a':
    for (int repeat = 0; repeat < 20; ++repeat)
      if (!sum(1 + salt % 4, salt + repeat, true)) return false;
    return true;
  case 'l': return sum(count, salt, true);
  case 'n': return sum(count, salt, false);
  case 'b': return broadcast(count, salt);
  case 'x': return transpose(count, salt);
  case 'r': return pass_round_ring(count, salt);
  case 'c': return split_in_two();
  case 'h': return half == MPI_COMM_NULL || work_in_halves();
  case 'w': return use_window(count, salt);
  case 'f': return use_file(count, salt);
  default: return true;
  }
}

// ---- Recovery ----

static void adopt(MPI_Comm next) {
  comm = next;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
}

static void add_group_to_trail(MPI_Comm before) {
  MPI_Group old_group, new_group;
  MPI_Comm_group(before, &old_group);
  MPI_Comm_group(comm, &new_group);
  for (int each = 0; each < size; ++each) {
    int old_rank = 0;
    MPI_Group_translate_ranks(new_group, 1, &each, old_group, &old_rank);
    trail = mix(trail, old_rank);
  }
  MPI_Group_free(&old_group);
  MPI_Group_free(&new_group);
}

// The failed call has returned, so the buffers are the program's again. What a peer reads from them
// now, it must not take for data.
static void shrink(void) {
  for (int index = 0; index <= most_ints; ++index) out[index] = in[index] = canary;
  MPI_Comm before = comm, next;
  require(MPIX_Comm_shrink(before, &next) == MPI_SUCCESS, "shrink succeeds");
  adopt(next);
  add_group_to_trail(before);
  if (before != MPI_COMM_WORLD) MPI_Comm_free(&before);
  for (int index = 0; index <= most_ints; ++index)
    require(out[index] == canary && in[index] == canary, "nothing writes after a call's return");
}

static bool all_say(MPI_Comm among, bool yes) {
  int flag = yes;
  const bool is_whole = succeeded(MPIX_Comm_agree(among, &flag));
  return is_whole && flag;
}

// A communicator may come to be on some ranks only, so they agree before they use it.
static bool make_halves(void) {
  return size < 2 || all_say(comm, succeeded(MPI_Comm_split(comm, rank % 2, rank, &half)));
}

// Returns the parents and the children together, or MPI_COMM_NULL on all.
static MPI_Comm merge(MPI_Comm both, bool is_child) {
  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(both, MPI_ERRORS_RETURN);
  const bool has_merged = succeeded(MPI_Intercomm_merge(both, is_child, &merged));
  // Each group hears only the other, so it takes two rounds for both to know of both.
  const bool agreed = all_say(both, all_say(both, has_merged) && has_merged);
  if (has_merged && !agreed) MPI_Comm_free(&merged);
  MPI_Comm_free(&both);
  return agreed ? merged : MPI_COMM_NULL;
}

static void replace_dead(char **argv, int full_size) {
  what = 's';
  char size_text[16];
  snprintf(size_text, sizeof size_text, "%d", full_size);
  char *arguments[] = {argv[1], argv[2], size_text, NULL};
  MPI_Comm both = MPI_COMM_NULL;
  const bool has_spawned = succeeded(MPI_Comm_spawn(
      argv[0], arguments, full_size - size, MPI_INFO_NULL, 0, comm, &both, MPI_ERRCODES_IGNORE));
  if (!has_spawned) MPIX_Comm_revoke(comm);
  if (!all_say(comm, has_spawned)) {
    if (!has_spawned) return;
    MPIX_Comm_revoke(both);
    MPI_Comm_free(&both);
    return;
  }
  MPI_Barrier(both);
  MPI_Comm merged = merge(both, false);
  if (merged == MPI_COMM_NULL) return;
  MPI_Comm_free(&comm);
  adopt(merged);
  trail = 0;
}

// ---- The run ----

static uint64_t choose_victims(void) {
  uint64_t victims = 0;
  const int wanted = 1 + (int)(mix(seed, 1) % (size - 1));
  for (int draw = 0; __builtin_popcountll(victims) < wanted; ++draw)
    victims |= UINT64_C(1) << mix(seed, 2 + draw) % size;
  return victims;
}

static MPI_Comm comm_without(uint64_t victims) {
  int dead[most_ranks], count = 0;
  for (int each = 0; each < size; ++each)
    if (victims >> each & 1) dead[count++] = each;
  MPI_Group all, safe;
  MPI_Comm_group(comm, &all);
  MPI_Group_excl(all, count, dead, &safe);
  MPI_Comm made;
  require(MPI_Comm_create_from_group(safe, "safe", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made) ==
              MPI_SUCCESS,
          "the living can meet");
  return made;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  seed = strtoull(argv[1], NULL, 10);
  const char *work = argc > 2 ? argv[2] : "aalbxrrnchwf";
  out = malloc((most_ints + 1) * sizeof(int));
  in = malloc((most_ints + 1) * sizeof(int));
  MPI_Comm parent, safe = MPI_COMM_NULL;
  half = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  adopt(MPI_COMM_WORLD);
  const int full_size = parent != MPI_COMM_NULL ? atoi(argv[3]) : size;
  bool is_doomed = false;

  if (parent != MPI_COMM_NULL) {
    is_doomed = getpid() % 8 == 0;
    if (is_doomed) die_within(3000);
    // The parents revoke this if only some of them have it, and then take no part in agreements.
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    if (MPI_Barrier(parent) != MPI_SUCCESS) MPI_Abort(MPI_COMM_SELF, 1);
    MPI_Comm merged = merge(parent, true);
    if (merged == MPI_COMM_NULL) return MPI_Finalize();
    adopt(merged);
  } else {
    const uint64_t victims = argc > 3 ? strtoull(argv[3], NULL, 0) : choose_victims();
    // The deaths come all at once, or within a recovery of each other, or far apart.
    const long spreads_us[] = {200, 3000, 10000, 30000, 100000};
    is_doomed = victims >> rank & 1;
    if (is_doomed)
      die_within(spreads_us[mix(seed, 0) % 5]);
    else
      safe = comm_without(victims);
  }

  for (bool is_over = false; !is_over;) {
    bool worked = strchr(work, 'h') == NULL || make_halves();
    for (int step = 0; worked && step < steps_per_round; ++step) {
      const uint64_t chance = mix(mix(seed, trail), step);
      what = work[chance % strlen(work)];
      worked = take_step(chance);
    }
    if (!worked) MPIX_Comm_revoke(comm);
    if (!worked && half != MPI_COMM_NULL) MPIX_Comm_revoke(half);
    if (half != MPI_COMM_NULL) MPI_Comm_free(&half);
    const bool is_short = strchr(work, 's') != NULL && size < full_size;
    int flag = worked | (!is_doomed && !is_short) << 1;
    const bool is_whole = succeeded(MPIX_Comm_agree(comm, &flag));
    trail = mix(trail, 2 * flag + is_whole);
    is_over = is_whole && flag == 3;
    if (!is_whole || (flag & 1) == 0) shrink();
    if (strchr(work, 's') != NULL && size < full_size) replace_dead(argv, full_size);
    require(safe == MPI_COMM_NULL || MPI_Barrier(safe) == MPI_SUCCESS, "the living go on");
  }
  printf("%d ranks, trail %016llx\n", size, (unsigned long long)trail);
  free(out);
  free(in);
  return MPI_Finalize();
}
