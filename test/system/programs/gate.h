// Files in the working folder, by which ranks and their test take turns.
#pragma once

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static inline void say(const char *name) {
  const int file = creat(name, 0600);
  assert(file >= 0);
  close(file);
}

// Makes the file "ready-RANK".
static inline void say_ready(int rank) {
  char name[32];
  snprintf(name, sizeof name, "ready-%d", rank);
  say(name);
}

// Stays outside MPI until the file exists.
static inline void compute_until(const char *name) {
  while (access(name, F_OK) != 0) usleep(1000);
}

static inline void compute_until_go(void) { compute_until("go"); }
