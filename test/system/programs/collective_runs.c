// Runs of the collective that KIND names, each checked against the model.
#include "../../mpi/harness.h"

#include "../../mpi/collective_model.h"

static enum kind chosen_kind(void) {
  const char *name = getenv("KIND");
  for (int kind = 0; name && kind < KIND_COUNT; ++kind)
    if (strcmp(name, kind_names[kind]) == 0) return kind;
  FAIL("KIND must name a collective");
}

// With DEAL=N, neighbours in a team are N apart in the world, so that hosts hold no runs of ranks.
static MPI_Comm team_of(int size) {
  const char *deal = getenv("DEAL");
  const int step = deal ? (int)strtol(deal, NULL, 10) : 1;
  const int place = world_rank % step * (world_size / step) + world_rank / step;
  MPI_Comm team;
  MPI_Comm_split(MPI_COMM_WORLD, place < size ? 0 : MPI_UNDEFINED, place, &team);
  return team;
}

TEST(in_teams_of_every_size) {
  static const int lengths[] = {0, 1, 5, 12, 13, 130, 1031};
  const enum kind kind = chosen_kind();
  for (int size = 1; size <= world_size; ++size) {
    MPI_Comm team = team_of(size);
    if (team == MPI_COMM_NULL) continue;
    // Blocking and nonblocking calls each get shared memory in a call that synchronises anyway.
    MPI_Request request;
    MPI_Barrier(team);
    MPI_Ibarrier(team, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int length = 0; length < 7; ++length)
      run_variants(kind, (length + size) % FORM_COUNT, lengths[length], team);
    for (int root = 0; root < size; ++root)
      run_trial((struct trial){kind, NONBLOCKING, root % FLAVOUR_COUNT, false, 6, 2 * root}, team);
    MPI_Comm_free(&team);
  }
}

TEST(once_with_a_mebibyte) {
  MPI_Comm team = team_of(world_size);
  run_trial((struct trial){chosen_kind(), .words = 1 << 18}, team);
  MPI_Comm_free(&team);
}

TEST(short_then_long) {
  run_trial((struct trial){chosen_kind(), .words = 256}, MPI_COMM_WORLD);
  run_trial((struct trial){chosen_kind(), .words = 257}, MPI_COMM_WORLD);
}

// Rank 1 is alone in wanting no more shared memory, since it has some for another team.
TEST(in_two_teams_that_overlap) {
  for (int left_out = 2; left_out >= 0; left_out -= 2) {
    MPI_Comm team;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank == left_out, 0, &team);
    for (int words = 0; words < 10; ++words) run_variants(chosen_kind(), words % 2, words, team);
  }
}
