// A library to preload, which resets this process's TCP connections at seeded random bytes of what
// it sends and receives. What the kernel holds at that moment is lost, as in a real reset.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// Weft's lock guards these.
static unsigned seed;
static size_t bytes_left;

// As often below a kilobyte, which may be within a handshake, as above a hundred.
static void draw(void) {
  if (seed == 0) seed = 100 * atoi(getenv("CUT_SEED")) + atoi(getenv("PMI_RANK")) + 1;
  bytes_left = 1 + rand_r(&seed) % (16 << rand_r(&seed) % 19);
}

static int is_tcp(int fd) {
  int domain = 0;
  getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
  return domain == AF_INET || domain == AF_INET6;
}

static size_t allowed(int fd, size_t size) {
  if (!is_tcp(fd)) return size;
  if (bytes_left == 0) draw();
  return size < bytes_left ? size : bytes_left;
}

static ssize_t counted(int fd, ssize_t moved) {
  if (moved > 0 && is_tcp(fd) && (bytes_left -= moved) == 0)
    connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
  return moved;
}

ssize_t send(int fd, const void *bytes, size_t size, int flags) {
  return counted(fd, syscall(SYS_sendto, fd, bytes, allowed(fd, size), flags, NULL, 0));
}

ssize_t recv(int fd, void *bytes, size_t size, int flags) {
  return counted(fd, syscall(SYS_recvfrom, fd, bytes, allowed(fd, size), flags, NULL, NULL));
}

ssize_t splice(int from, loff_t *from_offset, int to, loff_t *to_offset, size_t size,
               unsigned flags) {
  return counted(to,
                 syscall(SYS_splice, from, from_offset, to, to_offset, allowed(to, size), flags));
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags) {
  struct iovec parts[message->msg_iovlen];
  struct msghdr shorter = *message;
  shorter.msg_iov = memcpy(parts, message->msg_iov, sizeof parts);
  size_t room = allowed(fd, -1);
  for (size_t index = 0; index < shorter.msg_iovlen; room -= parts[index++].iov_len)
    if (parts[index].iov_len > room) parts[index].iov_len = room;
  return counted(fd, syscall(SYS_sendmsg, fd, &shorter, flags));
}
