// Cases for test_io.py, which supplies their surroundings. Link with -rdynamic: the program stands
// between Weft and some system calls, to count them and to make them misbehave.
#include "../../mpi/harness.h"

#include "../../mpi/io_files.h"

#include <errno.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

static int reads, writes, file_syncs, folder_syncs;
static bool grudging;
static int write_error, sync_error;

static bool plays_nfs, plays_lustre;
enum { LUSTRE_MAGIC = 0x0BD00BD0, STRIPE = 1 << 16 };
static unsigned targets_written; // A bit for each of four.
static int locked_calls;

int fstatfs(int fd, struct statfs *status) {
  const int result = (int)syscall(SYS_fstatfs, fd, status);
  if (plays_nfs) status->f_type = NFS_SUPER_MAGIC;
  if (plays_lustre) status->f_type = LUSTRE_MAGIC;
  return result;
}

int statfs(const char *path, struct statfs *status) {
  const int result = (int)syscall(SYS_statfs, path, status);
  if (plays_lustre) status->f_type = LUSTRE_MAGIC;
  return result;
}

// The layout of the one file on Lustre, which only rank 0 sets and gets.
static uint32_t layout[64];
static size_t layout_size;

int setxattr(const char *path, const char *name, const void *value, size_t size, int flags) {
  CHECK(access(path, F_OK) == 0 && strcmp(name, "lustre.lov") == 0 && size == 32 && flags == 0);
  memcpy(layout, value, layout_size = size);
  return 0;
}

ssize_t fgetxattr(int fd, const char *name, void *value, size_t size) {
  CHECK(fd >= 0 && strcmp(name, "lustre.lov") == 0 && size >= layout_size);
  memcpy(value, layout, layout_size);
  return (ssize_t)layout_size;
}

// An NFS client is sure to be up to date only under a lock.
static void check_lock(int fd, off_t offset, size_t size) {
  if (!plays_nfs) return;
  struct flock range = {.l_type = F_WRLCK, .l_start = offset, .l_len = (off_t)size};
  CHECK_EQ(fcntl(fd, F_GETLK, &range), 0);
  CHECK_NE(range.l_type, F_UNLCK);
  ++locked_calls;
}

off_t lseek(int fd, off_t offset, int whence) {
  if (whence == SEEK_END) check_lock(fd, 0, 0);
  return syscall(SYS_lseek, fd, offset, whence);
}

// Every other call is interrupted, and the rest move at most a third.
static long move(long call, int count, int fd, const void *bytes, size_t size, off_t offset) {
  check_lock(fd, offset, size);
  if (grudging && count % 2 == 1) return errno = EINTR, -1;
  return syscall(call, fd, bytes, grudging ? (size + 2) / 3 : size, offset);
}

ssize_t pread(int fd, void *to, size_t size, off_t offset) {
  return move(SYS_pread64, ++reads, fd, to, size, offset);
}

ssize_t pwrite(int fd, const void *from, size_t size, off_t offset) {
  if (write_error != 0) return errno = write_error, -1;
  for (size_t at = offset; plays_lustre && at < offset + size; at += STRIPE - at % STRIPE)
    targets_written |= 1U << at / STRIPE % 4;
  return move(SYS_pwrite64, ++writes, fd, from, size, offset);
}

int fsync(int fd) {
  if (sync_error != 0) return errno = sync_error, -1;
  struct stat status;
  fstat(fd, &status);
  ++*(S_ISDIR(status.st_mode) ? &folder_syncs : &file_syncs);
  return (int)syscall(SYS_fsync, fd);
}

static int total(int *count) {
  int sum = 0;
  MPI_Allreduce(count, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  *count = 0;
  return sum;
}

enum { COUNT = 1 << 16 };
static int out[COUNT], in[COUNT];

static MPI_File interleaved(const char *name, int length, const char *const *hints) {
  for (int index = 0; index < COUNT; ++index) out[index] = index * world_size + world_rank;
  MPI_File file = open_file(name, NEW_FILE, hints);
  interleave(file, length, MPI_INT, "native");
  reads = writes = 0;
  return file;
}

static void check_read(MPI_File file, bool collective) {
  memset(in, 0, sizeof in);
  OK((collective ? MPI_File_read_at_all : MPI_File_read_at)(file, 0, in, COUNT, MPI_INT,
                                                            MPI_STATUS_IGNORE));
  CHECK_EQ(memcmp(in, out, sizeof in), 0);
}

TEST(few_calls) {
  MPI_File file = interleaved("a", 2, HINTS("cb_buffer_size", "131072"));
  const int chunks = 2 * world_size;
  OK(MPI_File_write_all(file, out, COUNT, MPI_INT, MPI_STATUS_IGNORE));
  CHECK(total(&writes) == chunks && total(&reads) == 0);
  check_read(file, true);
  CHECK_EQ(total(&reads), chunks);
  check_read(file, false);
  CHECK_LE(reads, 2);
  OK(MPI_File_close(&file));
}

static int number_in_hint(MPI_File file, const char *key) {
  MPI_Info info;
  char value[32] = "0";
  MPI_File_get_info(file, &info);
  MPI_Info_get_string(info, key, &(int){sizeof value}, value, &(int){0});
  MPI_Info_free(&info);
  return atoi(value);
}

TEST(on_lustre) {
  plays_lustre = true;
  MPI_File file = interleaved("a", 2, HINTS("striping_unit", "65536", "striping_factor", "4"));
  CHECK(world_rank != 0 ||
        (layout[0] == 0x0BD10BD0 && layout[6] == STRIPE && layout[7] == 0xffff0004));
  OK(MPI_File_write_all(file, out, COUNT, MPI_INT, MPI_STATUS_IGNORE));
  // Of three ranks, two aggregate, and no target has two writers.
  int targets = __builtin_popcount(targets_written);
  CHECK(number_in_hint(file, "cb_nodes") == 2 && total(&targets) == 4);
  check_read(file, true);
  OK(MPI_File_close(&file));

  // A file in two parts, with stripes of 1 MiB on one target and then of 4 MiB on nine.
  const uint32_t composite[] = {
      0x0BD60BD0, [3] = 2 << 16,     [14] = 128,     [26] = 160, [32] = 0x0BD10BD0, [38] = 1 << 20,
      1,          [40] = 0x0BD30BD0, [46] = 4 << 20, 9};
  memcpy(layout, composite, layout_size = sizeof composite);
  file = open_file("a", MPI_MODE_CREATE | MPI_MODE_RDWR, HINTS("striping_factor", "2"));
  CHECK(number_in_hint(file, "striping_factor") == 9 && number_in_hint(file, "cb_nodes") == 3);
  CHECK(number_in_hint(file, "striping_unit") == 4 << 20 &&
        number_in_hint(file, "cb_buffer_size") == 4 << 20);
  OK(MPI_File_close(&file));
}

TEST(long_runs) {
  MPI_File file = interleaved("a", COUNT / 4, HINTS("cb_nodes", "1"));
  OK(MPI_File_write_all(file, out, COUNT, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_EQ(writes, 4);
  OK(MPI_File_close(&file));
}

TEST(interruptions) {
  grudging = true;
  for (int length = 2; length <= COUNT; length += COUNT - 2) {
    MPI_File file = interleaved(numbered("a", length), length, NULL);
    OK(MPI_File_write_all(file, out, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_GT(total(&writes), 20);
    check_read(file, true);
    check_read(file, false);
    OK(MPI_File_close(&file));
  }
}

TEST(syncs) {
  MPI_File file = interleaved("a", COUNT, NULL);
  OK(MPI_File_write(file, out, 1, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_sync(file));
  CHECK(file_syncs == 1 && total(&folder_syncs) == 1);
  OK(MPI_File_close(&file));
  printf("syncs: %d\n", file_syncs);
}

static void check_failure(int code, int error_class, const char *name) {
  CHECK_ERROR(code, error_class);
  CHECK_CONTAINS(text_of(code), name);
}

TEST(lost_data) {
  MPI_File file = interleaved("ledger", COUNT, NULL);
  sync_error = world_rank == 1 ? ENOSPC : 0;
  check_failure(MPI_File_sync(file), MPI_ERR_NO_SPACE, "ledger");
  sync_error = 0;
  check_failure(MPI_File_sync(file), MPI_ERR_NO_SPACE, "ledger");
  check_failure(MPI_File_close(&file), MPI_ERR_NO_SPACE, "ledger");
}

// The folder "small" is on a file system that cannot allocate without writing.
TEST(preallocation) {
  MPI_File file = open_file("small/a", MPI_MODE_CREATE | MPI_MODE_WRONLY, NULL);
  OK(MPI_File_write_all(file, out, 5000, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_preallocate(file, 50000));
  CHECK_EQ(contents("small/a", in, sizeof in), 50000);
  OK(MPI_File_close(&file));
}

// Only the last rank is over its quota, and the first has nothing to write.
TEST(quota) {
  for (int length = 2; length <= COUNT; length += COUNT - 2) {
    MPI_File file = interleaved("ledger", length, HINTS("cb_buffer_size", "4096"));
    write_error = world_rank == world_size - 1 ? EDQUOT : 0;
    check_failure(MPI_File_write_all(file, out, world_rank ? COUNT : 0, MPI_INT, MPI_STATUS_IGNORE),
                  MPI_ERR_QUOTA, "ledger");
    CHECK_ERROR(MPI_File_write(file, out, 1, MPI_INT, MPI_STATUS_IGNORE),
                write_error ? MPI_ERR_QUOTA : MPI_SUCCESS);
    OK(MPI_File_close(&file));
  }
}

// The folder "small" has room for less than one rank's data.
TEST(full_disk) {
  MPI_File file = interleaved("small/results", 2, NULL);
  MPI_Status status;
  check_failure(MPI_File_write_at_all(file, 0, out, COUNT, MPI_INT, &status), MPI_ERR_NO_SPACE,
                "small/results");
  CHECK_LT(count_of(&status, MPI_BYTE), sizeof out);
  OK(MPI_File_write_at_all_begin(file, 0, out, COUNT, MPI_INT));
  check_failure(MPI_File_write_at_all_end(file, out, &status), MPI_ERR_NO_SPACE, "small/results");
  check_failure(MPI_File_write(file, out, COUNT, MPI_INT, &status), MPI_ERR_NO_SPACE, "results");
  check_failure(MPI_File_preallocate(file, 1 << 20), MPI_ERR_NO_SPACE, "small/results");

  OK(MPI_File_set_size(file, 0));
  OK(MPI_File_write_at_all(file, 0, out, 100, MPI_INT, &status));
  OK(MPI_File_close(&file));
}

static int try_open(const char *name, int mode) {
  MPI_File file;
  return MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file);
}

// Nobody may write to the folder "locked" or to its file "data", nor read "secret".
TEST(permissions) {
  check_failure(try_open("locked/new", NEW_FILE), MPI_ERR_ACCESS, "locked/new");
  check_failure(try_open("locked/data", MPI_MODE_WRONLY), MPI_ERR_ACCESS, "locked/data");
  check_failure(try_open("secret", MPI_MODE_RDONLY), MPI_ERR_ACCESS, "secret");
  check_failure(MPI_File_delete("locked/data", MPI_INFO_NULL), MPI_ERR_ACCESS, "locked/data");

  MPI_File file = open_file("locked/data", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, NULL);
  char letter = 0;
  OK(MPI_File_read_ordered(file, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_EQ(letter, 'a' + world_rank);
  check_failure(MPI_File_close(&file), MPI_ERR_ACCESS, "locked/data");
  OK(MPI_File_close(&file));
}

TEST(read_only_disk) {
  check_failure(try_open("small/new", NEW_FILE), MPI_ERR_READ_ONLY, "small/new");
}

TEST(killed) {
  MPI_File file = open_file("results/log", NEW_FILE, NULL);
  OK(MPI_File_set_atomicity(file, 1));
  OK(MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
  MPI_Barrier(MPI_COMM_WORLD);
  raise(SIGKILL);
}

TEST(alone_on_nfs) {
  plays_nfs = true;
  for (int reads_too = 0; reads_too < 2; ++reads_too) {
    MPI_File file;
    const int mode =
        MPI_MODE_APPEND | (reads_too ? MPI_MODE_RDWR : MPI_MODE_CREATE | MPI_MODE_WRONLY);
    OK(MPI_File_open(MPI_COMM_SELF, "a", mode, MPI_INFO_NULL, &file));
    OK(MPI_File_write(file, out, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_seek(file, -4, MPI_SEEK_END));
    if (reads_too) OK(MPI_File_read(file, in, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
  }
  CHECK_EQ(locked_calls, 7);
}

TEST(close_fails) {
  MPI_File file = interleaved("ledger", COUNT, NULL);
  OK(MPI_File_write(file, out, 1, MPI_INT, MPI_STATUS_IGNORE));
  sync_error = world_rank == 1 ? ENOSPC : 0;
  check_failure(MPI_File_close(&file), MPI_ERR_NO_SPACE, "ledger");
}

// The write is still under way, or has not begun, when the program finalizes.
static void leave_open(void) {
  MPI_File file = interleaved("ledger", 2, NULL);
  MPI_Request request;
  OK(MPI_File_iwrite_all(file, out, COUNT, MPI_INT, &request));
  MPI_Request_free(&request);
}

TEST(left_open) { leave_open(); }

TEST(left_open_and_write_fails) {
  write_error = ENOSPC;
  leave_open();
}

TEST(left_open_and_sync_fails) {
  leave_open();
  sync_error = world_rank == 1 ? ENOSPC : 0;
}

// This prefix makes every access take a lock.
TEST(as_on_nfs) {
  MPI_File file = interleaved("nfs:a", 2, HINTS("cb_buffer_size", "50000"));
  OK(MPI_File_write_all(file, out, COUNT, MPI_INT, MPI_STATUS_IGNORE));
  check_read(file, true);
  check_read(file, false);
  OK(MPI_File_close(&file));
}
