/* A file component: every rank reads and writes its own runs of bytes, one system call for each.
 * Collective calls only agree on their outcome. Atomic mode and the shared pointer rest on the file
 * system's locks. Unlike Weft's own component, it keeps other threads out of MPI during a transfer.
 *
 *   cc -shared -fPIC direct.c -o weft_io_direct.so $(pkg-config --cflags --libs weft-sdk)
 *   mpiexec -n 4 --mca component_path . --mca io_base_verbose 2 ./app
 */
#define _GNU_SOURCE
#include "await.h"

#include <weft/component.h>
#include <weft/io.h>
#include <weft/report.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct weft_file {
  weft_team *team;
  int32_t tag;
  int descriptor;
  int pointer;          /* A second file, which holds the shared pointer. */
  char *path_to_delete; /* At the close, or NULL. */
};

static void *zeroed(size_t size) {
  void *memory = calloc(1, size);
  if (!memory) weft_fatal("direct: out of memory");
  return memory;
}

static int error_if(bool has_failed) { return has_failed ? errno : 0; }

/* ---- Agreeing on an outcome: every member learns every other's ---- */

struct vote {
  int32_t error, more;
};

/* `votes` has one entry for each rank, and then this rank's own. */
static weft_coll_call poll_of(const weft_file *file, int32_t tag, struct vote *votes) {
  return (weft_coll_call){.struct_size = sizeof(weft_coll_call),
                          .team = file->team,
                          .kind = WEFT_COLL_ALLGATHER,
                          .tag = tag,
                          .send = bytes_at(&votes[file->team->size], sizeof *votes),
                          .receive = bytes_at(votes, sizeof *votes)};
}

static struct vote *cast_vote(const weft_file *file, struct vote own) {
  struct vote *votes = zeroed((size_t)(file->team->size + 1) * sizeof *votes);
  votes[file->team->size] = own;
  return votes;
}

/* Returns the lowest rank's error, and frees the votes. */
static weft_io_error count_votes(const weft_file *file, struct vote *votes, bool *more) {
  weft_io_error error = {0, 0};
  for (int32_t rank = file->team->size - 1; rank >= 0; --rank) {
    if (votes[rank].error != 0) error = (weft_io_error){votes[rank].error, rank};
    if (votes[rank].more) *more = true;
  }
  free(votes);
  return error;
}

static weft_io_error agree(const weft_file *file, int error) {
  struct vote *votes = cast_vote(file, (struct vote){error, false});
  await_call(poll_of(file, file->tag, votes));
  return count_votes(file, votes, &(bool){false});
}

/* ---- Opening and closing ---- */

static weft_io_error release(weft_file *file, weft_io_error error) {
  if (file->descriptor >= 0) close(file->descriptor);
  if (file->pointer >= 0) close(file->pointer);
  free(file->path_to_delete);
  free(file);
  return error;
}

static weft_io_error open_file(const weft_io_opening *opening, weft_file **opened) {
  weft_file *file = zeroed(sizeof *file);
  const uint32_t mode = opening->mode;
  *file = (weft_file){opening->team, opening->tag, -1, -1, NULL};
  char pointer_name[4096];
  snprintf(pointer_name, sizeof pointer_name, "%s.pointer-%d-%llx", opening->name,
           weft_team_peer(file->team, 0), (unsigned long long)file->team->context->id);

  /* Rank 0 goes first, since only one can create the file exclusively. */
  const bool is_first = file->team->rank == 0;
  int flags = O_CLOEXEC | (!(mode & WEFT_IO_WRITE) ? O_RDONLY
                           : mode & WEFT_IO_READ   ? O_RDWR
                                                   : O_WRONLY);
  if (is_first)
    flags |= (mode & WEFT_IO_CREATE ? O_CREAT : 0) | (mode & WEFT_IO_EXCLUSIVE ? O_EXCL : 0);
  weft_io_error error = {0, 0};
  for (int turn = 0; turn < 2 && error.number == 0; ++turn) {
    const bool opens = is_first == (turn == 0);
    if (opens) file->descriptor = open(opening->name, flags, 0666);
    const int own_error = error_if(opens && file->descriptor < 0);
    /* Where the folder takes no new file, only the shared pointer fails. */
    if (opens)
      file->pointer =
          open(pointer_name, O_RDWR | O_CLOEXEC | (is_first ? O_CREAT | O_EXCL : 0), 0600);
    error = agree(file, own_error);
  }
  if (is_first && file->pointer >= 0) unlink(pointer_name);
  if (error.number != 0) return release(file, error);
  if (mode & WEFT_IO_DELETE_ON_CLOSE) file->path_to_delete = realpath(opening->name, NULL);
  weft_log("io", 2, "direct: has opened %s", opening->name);
  *opened = file;
  return error;
}

static weft_io_error sync_file(weft_file *file) {
  return agree(file, error_if(fsync(file->descriptor) != 0 && errno != EINVAL));
}

static weft_io_error close_file(weft_file *file) {
  weft_io_error error = sync_file(file);
  const bool deletes = file->team->rank == 0 && file->path_to_delete;
  if (error.number == 0)
    error = agree(file, error_if(deletes && unlink(file->path_to_delete) != 0));
  return release(file, error);
}

static weft_io_error remove_file(const char *name) {
  return (weft_io_error){error_if(unlink(name) != 0), 0};
}

/* ---- Transfers ---- */

/* Moves one piece between the buffer and the file. Returns whether all of it has moved. */
static bool move_piece(weft_io_transfer *transfer, off_t offset, char *piece, size_t size) {
  const int descriptor = transfer->file->descriptor;
  const size_t start = (size_t)transfer->moved;
  if (transfer->writes) weft_pack(&transfer->buffer, start, piece, size);
  size_t done = 0;
  for (ssize_t count = 1; done < size && count > 0; done += count > 0 ? (size_t)count : 0) {
    count = transfer->writes ? pwrite(descriptor, piece + done, size - done, offset + (off_t)done)
                             : pread(descriptor, piece + done, size - done, offset + (off_t)done);
    transfer->error.number = error_if(count < 0);
  }
  if (!transfer->writes) weft_unpack(&transfer->buffer, start, piece, done);
  transfer->moved += (int64_t)done;
  return done == size;
}

struct walk {
  weft_io_transfer *transfer;
  bool goes_on; /* No error and no end of the file has stopped it. */
};

static void move_runs(void *context, uintptr_t first, size_t size, ptrdiff_t stride, size_t count) {
  struct walk *walk = context;
  char piece[16384];
  for (size_t run = 0; run < count && walk->goes_on; ++run)
    for (size_t at = 0; at < size && walk->goes_on; at += sizeof piece)
      walk->goes_on = move_piece(walk->transfer, (off_t)(first + at) + (off_t)run * stride, piece,
                                 size - at < sizeof piece ? size - at : sizeof piece);
}

static void move(weft_io_transfer *transfer) {
  const int descriptor = transfer->file->descriptor;
  const size_t size = weft_buffer_size(&transfer->buffer);
  transfer->moved = 0;
  transfer->error = (weft_io_error){0, transfer->file->team->rank};
  if (size == 0) return;
  if (transfer->atomic && flock(descriptor, transfer->writes ? LOCK_EX : LOCK_SH) != 0) {
    transfer->error.number = errno;
    return;
  }
  const weft_buffer view = weft_view_buffer(&transfer->view, transfer->position + (int64_t)size);
  weft_visit_runs(&view, (size_t)transfer->position, size, move_runs,
                  &(struct walk){transfer, true});
  if (transfer->atomic) flock(descriptor, LOCK_UN);
}

/* The agreement at the end of a collective transfer whose caller does not wait. */
struct pending_poll {
  weft_coll_call call;
  struct vote *votes;
};

static void needs(const weft_io_transfer *transfer, weft_need_visitor visit, void *context) {
  const weft_coll_call *call = transfer->component_state;
  call->needs(call, visit, context);
}

static weft_io_transfer *end_poll(struct pending_poll *poll) {
  weft_io_transfer *transfer = poll->call.caller_state;
  transfer->error = count_votes(transfer->file, poll->votes, &transfer->more);
  free(poll);
  return transfer;
}

static void report_end(weft_coll_call *call) {
  weft_io_transfer *transfer = end_poll((struct pending_poll *)call);
  transfer->done(transfer);
}

static weft_result start_transfer(weft_io_transfer *transfer) {
  move(transfer);
  if (!transfer->collective) return WEFT_OK;
  struct pending_poll *poll = transfer->component_state = zeroed(sizeof *poll);
  poll->votes = cast_vote(transfer->file, (struct vote){transfer->error.number, transfer->more});
  poll->call = poll_of(transfer->file, transfer->tags[0], poll->votes);
  poll->call.done = report_end;
  poll->call.caller_state = transfer;
  transfer->needs = needs;
  if (!transfer->done)
    await_call(poll->call);
  else if (weft_coll_start(&poll->call) == WEFT_PENDING)
    return WEFT_PENDING;
  end_poll(poll);
  return WEFT_OK;
}

/* ---- The shared pointer, sizes and hints ---- */

static weft_io_error add_to_shared(weft_file *file, int64_t amount, int64_t *before) {
  *before = 0; /* Until the first write, the read finds nothing. */
  bool has_failed =
      flock(file->pointer, LOCK_EX) != 0 || pread(file->pointer, before, sizeof *before, 0) < 0;
  has_failed =
      has_failed || pwrite(file->pointer, &(int64_t){*before + amount}, sizeof amount, 0) < 0;
  const weft_io_error error = {error_if(has_failed), file->team->rank};
  flock(file->pointer, LOCK_UN);
  return error;
}

static weft_io_error get_size(weft_file *file, int64_t *size) {
  struct stat status = {0};
  const int error = error_if(fstat(file->descriptor, &status) != 0);
  *size = status.st_size;
  return (weft_io_error){error, file->team->rank};
}

/* In these two, the first agreement lets every member's earlier writes end. */
static weft_io_error resize(weft_file *file, int64_t size) {
  agree(file, 0);
  return agree(file, error_if(file->team->rank == 0 && ftruncate(file->descriptor, size) != 0));
}

static weft_io_error reserve(weft_file *file, int64_t size) {
  agree(file, 0);
  const bool acts = file->team->rank == 0 && size > 0;
  return agree(file, acts ? posix_fallocate(file->descriptor, 0, size) : 0);
}

static void set_hints(weft_file *file, const weft_hint *hints, size_t count) {
  (void)file, (void)hints, (void)count; /* It understands none. */
}

static void get_hints(weft_file *file, void (*visit)(void *, weft_hint), void *context) {
  (void)file, (void)visit, (void)context;
}

static const weft_io io = {.struct_size = sizeof io,
                           .open = open_file,
                           .close = close_file,
                           .remove = remove_file,
                           .set_hints = set_hints,
                           .get_hints = get_hints,
                           .transfer = start_transfer,
                           .add_to_shared = add_to_shared,
                           .get_size = get_size,
                           .resize = resize,
                           .reserve = reserve,
                           .sync = sync_file};

const weft_component *weft_component_v1(void) {
  static const weft_component component = {.struct_size = sizeof component,
                                           .kind = "io",
                                           .name = "direct",
                                           .version = "1.0",
                                           .summary =
                                               "An example: each rank accesses the file itself",
                                           .priority = 20, /* Above Weft's own. */
                                           .interface = &io};
  return &component;
}
