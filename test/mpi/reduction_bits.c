// A reduction gives the same bits on every call and on every rank, in each of its forms.
#include "harness.h"

#include <math.h>

enum kind { ALLREDUCE, REDUCE, SCAN, EXSCAN, REDUCE_SCATTER, KIND_COUNT };
enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORM_COUNT };

// Of such different sizes that a sum depends on where its brackets are.
static double spread(int index) {
  const unsigned noise = (index * 64U + world_rank + 1) * 2654435761U;
  return ((int)(noise >> 8U) - (1 << 23)) / 3.0 * (double)(1LL << noise % 41);
}

// The sum of two of these has the sign of one operand, so it shows whether they were swapped.
static double signed_nan(int index) { return (index + world_rank) % 2 ? NAN : -NAN; }

#define IN_FORM(Blocking, Nonblocking, ...)                                                        \
  (form == BLOCKING      ? MPI_##Blocking(__VA_ARGS__)                                             \
   : form == NONBLOCKING ? MPI_##Nonblocking(__VA_ARGS__, &request)                                \
                         : MPI_##Blocking##_init(__VA_ARGS__, MPI_INFO_NULL, &request))

static void sum(enum kind kind, enum form form, const double *in, double *out, int count,
                MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  memset(out, 0, count * sizeof *out);
  switch (kind) {
  case ALLREDUCE: IN_FORM(Allreduce, Iallreduce, in, out, count, MPI_DOUBLE, MPI_SUM, comm); break;
  case REDUCE: IN_FORM(Reduce, Ireduce, in, out, count, MPI_DOUBLE, MPI_SUM, 1, comm); break;
  case SCAN: IN_FORM(Scan, Iscan, in, out, count, MPI_DOUBLE, MPI_SUM, comm); break;
  case EXSCAN: IN_FORM(Exscan, Iexscan, in, out, count, MPI_DOUBLE, MPI_SUM, comm); break;
  default:
    IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, in, out, count / world_size, MPI_DOUBLE,
            MPI_SUM, comm);
  }
  if (form == PERSISTENT) MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (form == PERSISTENT) MPI_Request_free(&request);
}

// A new communicator uses messages, and a busy one uses shared memory.
static void compare_new_with_busy(double (*operand)(int), int count) {
  const size_t size = count * sizeof(double);
  double *in = malloc(size);
  double *first = malloc(size);
  double *again = malloc(size);
  for (int index = 0; index < count; ++index) in[index] = operand(index);
  MPI_Comm fresh;
  MPI_Comm_dup(MPI_COMM_WORLD, &fresh);
  for (int kind = 0; kind < KIND_COUNT; ++kind) {
    sum(kind, BLOCKING, in, first, count, fresh);
    for (int form = 0; form < FORM_COUNT; ++form) {
      sum(kind, form, in, again, count, MPI_COMM_WORLD);
      if (memcmp(first, again, size) != 0)
        FAIL("kind %d in form %d has changed its answer for %d elements", kind, form, count);
    }
    if (kind != ALLREDUCE) continue;
    MPI_Bcast(again, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    CHECK(memcmp(first, again, size) == 0);
  }
  MPI_Comm_free(&fresh);
  free(in);
  free(first);
  free(again);
}

static void make_the_world_busy(void) {
  for (int call = 0; call < 20; ++call) MPI_Barrier(MPI_COMM_WORLD);
}

TEST(a_sum_has_the_same_bits_in_every_call_and_form, .ranks = "3 6 7") {
  make_the_world_busy();
  const int counts[] = {7, 300, 5000, 140000};
  for (int each = 0; each < 4; ++each) compare_new_with_busy(spread, counts[each]);
}

TEST(so_has_a_sum_of_nans, .ranks = "2 3") {
  make_the_world_busy();
  const int counts[] = {7, 301, 5003};
  for (int each = 0; each < 3; ++each) compare_new_with_busy(signed_nan, counts[each]);
}
