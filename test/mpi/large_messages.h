// For the tests of long messages. Include it after harness.h.
#pragma once

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static inline unsigned char pattern(int index, int seed) {
  return (unsigned char)(index % 251 + seed);
}

static inline void fill(unsigned char *bytes, int size, int seed) {
  for (int index = 0; index < size; ++index) bytes[index] = pattern(index, seed);
}

static inline void verify(const unsigned char *bytes, int size, int seed) {
  for (int index = 0; index < size; ++index) CHECK_EQ(bytes[index], pattern(index, seed));
}

// As a container's default filter does.
static inline void deny_cross_process_copies(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}
