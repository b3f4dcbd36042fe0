// What the tests of the tool interface share.
#pragma once

#include "harness.h"

#include <stdint.h>

#define OK(call) CHECK_EQ(call, MPI_SUCCESS)

static inline void start_tools(int level) {
  int provided = -1;
  OK(MPI_T_init_thread(level, &provided));
  CHECK_GE(provided, level);
}

static inline int control_index(const char *name) {
  int index = -1;
  OK(MPI_T_cvar_get_index(name, &index));
  return index;
}

static inline MPI_T_cvar_handle control(const char *name) {
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  int count = 0;
  OK(MPI_T_cvar_handle_alloc(control_index(name), NULL, &handle, &count));
  return handle;
}

static inline MPI_T_pvar_session new_pvar_session(void) {
  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  OK(MPI_T_pvar_session_create(&session));
  return session;
}

static inline MPI_T_pvar_handle meter(MPI_T_pvar_session session, const char *name, int var_class) {
  int index = -1;
  int count = 0;
  MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
  OK(MPI_T_pvar_get_index(name, var_class, &index));
  OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
  CHECK_EQ(count, 1);
  return handle;
}

static inline unsigned long long reading(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  unsigned long long value = 0;
  OK(MPI_T_pvar_read(session, handle, &value));
  return value;
}

// Returns once messages of 4 bytes, tagged 0 to count - 1, wait here for their receives.
static inline void pile_up(int count, MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  for (int tag = 0; tag < count; ++tag) MPI_Send(&tag, 1, MPI_INT, rank, tag, comm);
  MPI_Probe(rank, count - 1, comm, MPI_STATUS_IGNORE);
}

static inline void clear_pile(int count, MPI_Comm comm) {
  for (int value = 0; count > 0; --count)
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
}
