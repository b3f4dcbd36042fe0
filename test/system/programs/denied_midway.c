// Rank 0 sends large messages to rank 1, and stays outside MPI so that rank 1 copies alone. The
// kernel allows one more process_vm_readv, which moves a part of a message, and denies the rest.
#include <mpi.h>

#include <assert.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COUNT = 1 << 20 };
static int numbers[COUNT];
static int calls_to_judge;

static void call_sender_back(void) { mkdir("come-back", 0700); }

static void *judge(void *unused) {
  for (int calls = 0;; ++calls) {
    struct seccomp_notif call = {0};
    if (ioctl(calls_to_judge, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return unused;
    struct seccomp_notif_resp verdict = {.id = call.id,
                                         .error = calls == 0 ? 0 : -EPERM,
                                         .flags =
                                             calls == 0 ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0};
    ioctl(calls_to_judge, SECCOMP_IOCTL_NOTIF_SEND, &verdict);
    if (calls != 0) call_sender_back();
  }
}

static void allow_one_more_call(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
  };
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  calls_to_judge =
      (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
  assert(calls_to_judge >= 0);
  pthread_t thread;
  pthread_create(&thread, NULL, judge, NULL);
  pthread_detach(thread);
}

static void transfer(int rank, int round) {
  if (rank == 0) {
    for (int index = 0; index < COUNT; ++index) numbers[index] = index + round;
    MPI_Request request;
    MPI_Isend(numbers, COUNT, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    while (round != 0 && access("come-back", F_OK) != 0) usleep(1000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(numbers, COUNT, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (round != 0) call_sender_back(); // On a crowded host one call has moved it all.
    for (int index = 0; index < COUNT; ++index) assert(numbers[index] == index + round);
  }
}

int main(void) {
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  transfer(rank, 0);
  allow_one_more_call();
  transfer(rank, 1);
  transfer(rank, 2);
  return MPI_Finalize();
}
