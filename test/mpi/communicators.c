// Groups, and every way to make a communicator.
#include "harness.h"

#include <sched.h>

enum { most_ranks = 16 };

static int rank_in(MPI_Comm comm) {
  int rank = -1;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static int size_of(MPI_Comm comm) {
  int size = -1;
  MPI_Comm_size(comm, &size);
  return size;
}

static int comparison(MPI_Comm one, MPI_Comm other) {
  int result = -1;
  MPI_Comm_compare(one, other, &result);
  return result;
}

static MPI_Group world_group(void) {
  MPI_Group group;
  MPI_Comm_group(MPI_COMM_WORLD, &group);
  return group;
}

// One digit for each of some world ranks, as in "310".
static MPI_Group group_of(const char *digits) {
  int ranks[most_ranks];
  int size = 0;
  for (; digits[size]; ++size) ranks[size] = digits[size] - '0';
  MPI_Group group;
  MPI_Group_incl(world_group(), size, ranks, &group);
  return group;
}

static const char *digits_of(MPI_Group group) {
  static char digits[most_ranks];
  int size = 0;
  MPI_Group_size(group, &size);
  for (int rank = 0; rank < size; ++rank) {
    int in_world = -1;
    MPI_Group_translate_ranks(group, 1, &rank, world_group(), &in_world);
    digits[rank] = (char)('0' + in_world);
  }
  digits[size] = '\0';
  return digits;
}

// Checks by groups, by a collective and by a message whom the ranks of `comm` address. Frees it.
static void check_addresses(MPI_Comm comm, const char *expected) {
  int inter = 0;
  MPI_Group group;
  MPI_Comm_test_inter(comm, &inter);
  (inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
  CHECK_STREQ(digits_of(group), expected);

  const char own = (char)('0' + world_rank);
  char heard[most_ranks] = "";
  MPI_Allgather(&own, 1, MPI_CHAR, heard, 1, MPI_CHAR, comm);
  CHECK_STREQ(heard, expected);

  MPI_Request send;
  MPI_Isend(&own, 1, MPI_CHAR, 0, 0, comm, &send);
  for (size_t i = 0; rank_in(comm) == 0 && i < strlen(expected); ++i) {
    char digit = 0;
    MPI_Status status;
    MPI_Recv(&digit, 1, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
    CHECK_EQ(digit, expected[status.MPI_SOURCE]);
  }
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  MPI_Comm_free(&comm);
  CHECK_EQ(comm, MPI_COMM_NULL);
}

// `expected` has an entry for each world rank: null if it should get no communicator.
static void check_each(MPI_Comm comm, const char *const expected[]) {
  if (expected[world_rank])
    check_addresses(comm, expected[world_rank]);
  else
    CHECK_EQ(comm, MPI_COMM_NULL);
}

TEST(group_algebra_keeps_the_order_of_the_first_group, .ranks = "5", .transports = "sm") {
  MPI_Group result;
  MPI_Group_union(group_of("410"), group_of("302"), &result);
  CHECK_STREQ(digits_of(result), "41032");
  MPI_Group_intersection(group_of("4102"), group_of("234"), &result);
  CHECK_STREQ(digits_of(result), "42");
  MPI_Group_difference(group_of("4102"), group_of("03"), &result);
  CHECK_STREQ(digits_of(result), "412");
  MPI_Group_excl(group_of("4102"), 2, (int[]){3, 0}, &result);
  CHECK_STREQ(digits_of(result), "10");
  int ranges[][3] = {{4, 1, -2}, {0, 1, INT_MAX}};
  MPI_Group_range_incl(world_group(), 2, ranges, &result);
  CHECK_STREQ(digits_of(result), "420");
  MPI_Group_range_excl(world_group(), 2, ranges, &result);
  CHECK_STREQ(digits_of(result), "13");

  MPI_Group_intersection(group_of("01"), group_of("23"), &result);
  CHECK_EQ(result, MPI_GROUP_EMPTY);
  MPI_Group_free(&result);
  CHECK_EQ(result, MPI_GROUP_NULL);

  int answer = -1;
  MPI_Group_compare(group_of("31"), group_of("31"), &answer);
  CHECK_EQ(answer, MPI_IDENT);
  MPI_Group_compare(group_of("31"), group_of("13"), &answer);
  CHECK_EQ(answer, MPI_SIMILAR);
  MPI_Group_compare(group_of("31"), group_of("32"), &answer);
  CHECK_EQ(answer, MPI_UNEQUAL);
  MPI_Group_rank(group_of("31"), &answer);
  CHECK_EQ(answer, world_rank == 3 ? 0 : world_rank == 1 ? 1 : MPI_UNDEFINED);

  int ranks[3];
  MPI_Group_translate_ranks(world_group(), 3, (int[]){1, MPI_PROC_NULL, 2}, group_of("31"), ranks);
  CHECK(ranks[0] == 1 && ranks[1] == MPI_PROC_NULL && ranks[2] == MPI_UNDEFINED);
}

TEST(split_orders_by_key_and_then_by_rank, .ranks = "5") {
  const int colors[] = {7, 0, 7, MPI_UNDEFINED, 7};
  const int keys[] = {5, 0, -1, 0, 5};
  MPI_Comm part;
  MPI_Comm_split(MPI_COMM_WORLD, colors[world_rank], keys[world_rank], &part);
  check_each(part, (const char *[]){"204", "1", "204", NULL, "204"});

  MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &part);
  CHECK_EQ(comparison(part, part), MPI_IDENT);
  CHECK_EQ(comparison(part, MPI_COMM_WORLD), MPI_CONGRUENT);
  CHECK_EQ(comparison(part, MPI_COMM_SELF), MPI_UNEQUAL);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &part);
  CHECK_EQ(comparison(part, MPI_COMM_WORLD), MPI_SIMILAR);
}

TEST(create_serves_disjoint_groups_at_once, .ranks = "5") {
  const char *const groups[] = {"30", "142", "142", "30", "142"};
  MPI_Comm part;
  MPI_Comm_create(MPI_COMM_WORLD, group_of(groups[world_rank]), &part);
  check_each(part, groups);
  MPI_Comm_create(MPI_COMM_WORLD, group_of("41"), &part);
  check_each(part, (const char *[]){NULL, "41", NULL, NULL, "41"});
}

TEST(create_group_needs_nothing_of_outsiders, .ranks = "4") {
  if (world_rank == 1) {
    await_event("made");
  } else {
    MPI_Comm part;
    MPI_Comm_create_group(MPI_COMM_WORLD, group_of("302"), 9, &part);
    check_addresses(part, "302");
    signal_event("made");
  }
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  check_addresses(copy, "0123");
}

static MPI_Comm split_by_resource(const char *resource) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_hw_resource_type", resource);
  MPI_Comm part;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &part);
  return part;
}

TEST(split_type_finds_those_who_share_memory, .ranks = "3", .transports = "sm") {
  MPI_Comm part;
  MPI_Comm_split_type(MPI_COMM_WORLD, world_rank == 1 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED,
                      -world_rank, MPI_INFO_NULL, &part);
  check_each(part, (const char *[]){"20", NULL, "20"});
  check_addresses(split_by_resource("mpi_shared_memory"), "012");
  CHECK_EQ(split_by_resource("no such thing"), MPI_COMM_NULL);
}

TEST(hardware_splits_follow_the_binding, .ranks = "3", .transports = "sm") {
  cpu_set_t allowed;
  sched_getaffinity(getppid(), sizeof allowed, &allowed);
  if (CPU_COUNT(&allowed) < 2) SKIP("needs two CPUs");
  // Ranks 0 and 2 take the first CPU, and rank 1 the second.
  int cpu = -1;
  for (int found = 0; found <= world_rank % 2;) found += CPU_ISSET(++cpu, &allowed) ? 1 : 0;
  CPU_ZERO(&allowed);
  CPU_SET(cpu, &allowed);
  CHECK_EQ(sched_setaffinity(0, sizeof allowed, &allowed), 0);

  const char *const expected[] = {"02", "1", "02"};
  check_each(split_by_resource("hwloc://PU"), expected);

  MPI_Info chosen;
  MPI_Info_create(&chosen);
  MPI_Comm part;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, chosen, &part);
  check_each(part, expected);

  char resource[64] = "";
  char confined[8] = "";
  int found = 0;
  MPI_Info hardware;
  MPI_Info_get_string(chosen, "mpi_hw_resource_type", &(int){sizeof resource}, resource, &found);
  MPI_Get_hw_resource_info(&hardware);
  MPI_Info_get_string(hardware, resource, &(int){sizeof confined}, confined, &found);
  CHECK_STREQ(confined, "true");
}

// Joins world ranks 1 0 to 4 3 2, through leaders that are not rank 0 of their sides.
static MPI_Comm two_sides(void) {
  const bool low = world_rank < 2;
  MPI_Comm side;
  MPI_Comm inter;
  MPI_Comm_split(MPI_COMM_WORLD, low, -world_rank, &side);
  MPI_Intercomm_create(side, 1, MPI_COMM_WORLD, low ? 3 : 0, 5, &inter);
  MPI_Comm_free(&side);
  return inter;
}

TEST(intercommunicators_can_be_copied_split_and_merged, .ranks = "5") {
  const bool low = world_rank < 2;
  MPI_Comm inter = two_sides();
  int remote_size = 0;
  MPI_Comm_remote_size(inter, &remote_size);
  CHECK_EQ(remote_size, low ? 3 : 2);
  CHECK_EQ(size_of(inter), low ? 2 : 3);

  // Copies of copies soon run out of spare ids, and must agree on more across both sides.
  MPI_Comm made = inter;
  for (int depth = 0; depth < 9; ++depth) MPI_Comm_dup(made, &made);
  CHECK_EQ(comparison(made, inter), MPI_CONGRUENT);
  check_addresses(made, low ? "432" : "10");

  MPI_Comm_split(inter, (int[]){0, 1, 0, 2, 0}[world_rank], world_rank, &made);
  check_each(made, (const char *[]){"24", NULL, "0", NULL, "0"});
  MPI_Comm_create(inter, group_of(low ? "01" : "3"), &made);
  check_each(made, (const char *[]){"3", "3", NULL, "01", NULL});

  MPI_Intercomm_merge(inter, low, &made);
  check_addresses(made, "43210");
  MPI_Intercomm_merge(inter, !low, &made);
  check_addresses(made, "10432");
  MPI_Intercomm_merge(inter, 1, &made);
  check_addresses(made, "10432");
  MPI_Comm_disconnect(&inter);
  CHECK_EQ(inter, MPI_COMM_NULL);
}

TEST(a_wildcard_receive_does_not_disturb_intercomm_create, .ranks = "5") {
  int value = -1;
  MPI_Request receive;
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &receive);
  check_addresses(two_sides(), world_rank < 2 ? "432" : "10");
  MPI_Send(&world_rank, 1, MPI_INT, world_rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&receive, MPI_STATUS_IGNORE);
  CHECK_EQ(value, world_rank);
}

static const char *hint(MPI_Comm comm, const char *key) {
  static char value[MPI_MAX_INFO_VAL];
  int found = 0;
  MPI_Info info;
  MPI_Comm_get_info(comm, &info);
  MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
  MPI_Info_free(&info);
  return found ? value : "absent";
}

TEST(a_duplicate_inherits_the_error_handler_but_no_name_or_hint, .ranks = "1") {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
  MPI_Info_set(info, "colour", "blue");
  MPI_Comm parent;
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &parent);
  MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
  MPI_Comm_set_name(parent, " solver  ");
  CHECK_STREQ(hint(parent, "mpi_assert_no_any_tag"), "true");
  CHECK_STREQ(hint(parent, "colour"), "absent");

  MPI_Comm child;
  MPI_Comm_dup(parent, &child);
  CHECK_STREQ(hint(child, "mpi_assert_no_any_tag"), "false");
  MPI_Errhandler handler;
  MPI_Comm_get_errhandler(child, &handler);
  CHECK_EQ(handler, MPI_ERRORS_RETURN);

  char name[MPI_MAX_OBJECT_NAME];
  int length = -1;
  MPI_Comm_get_name(MPI_COMM_WORLD, name, &length);
  CHECK_STREQ(name, "MPI_COMM_WORLD");
  MPI_Comm_get_name(parent, name, &length);
  CHECK_STREQ(name, " solver");
  MPI_Comm_get_name(child, name, &length);
  CHECK_EQ(length, 0);
}

TEST(mistakes_get_their_error_class, .ranks = "2", .transports = "sm") {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Group group;
  CHECK_ERROR(MPI_Group_incl(world_group(), 1, (int[]){2}, &group), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Group_excl(world_group(), 2, (int[]){1, 1}, &group), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Group_range_incl(world_group(), 1, (int[][3]){{0, 1, 0}}, &group), MPI_ERR_ARG);

  MPI_Comm comm = MPI_COMM_WORLD;
  CHECK_ERROR(MPI_Comm_free(&comm), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Comm_remote_group(MPI_COMM_WORLD, &group), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &comm), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Comm_split(MPI_COMM_WORLD, -5, 0, &comm), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Comm_split_type(MPI_COMM_WORLD, 0, 0, MPI_INFO_NULL, &comm), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Comm_create(MPI_COMM_SELF, world_group(), &comm), MPI_ERR_GROUP);
  CHECK_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, 0, 1, &comm), MPI_ERR_COMM);
}

// The ranks of MPI_COMM_WORLD that have this parity, last first.
static MPI_Group ranks_of_parity(int parity) {
  const int last = world_size - 1 - (world_size - 1 + parity) % 2;
  MPI_Group group;
  MPI_Group_range_incl(world_group(), 1, (int[][3]){{last, parity, -2}}, &group);
  return group;
}

TEST(a_group_alone_makes_a_communicator, .ranks = "1 5") {
  const int parity = world_rank % 2;
  MPI_Comm comm;
  MPI_Comm_create_from_group(ranks_of_parity(parity), "halves", MPI_INFO_NULL, MPI_ERRORS_RETURN,
                             &comm);
  CHECK_EQ(size_of(comm), (world_size + 1 - parity) / 2);
  CHECK_EQ(rank_in(comm), size_of(comm) - 1 - world_rank / 2);
  int lowest = -1;
  MPI_Allreduce(&world_rank, &lowest, 1, MPI_INT, MPI_MIN, comm);
  CHECK_EQ(lowest, parity);
  CHECK_ERROR(MPI_Send(NULL, 0, MPI_INT, world_size, 0, comm), MPI_ERR_RANK);
  MPI_Comm_free(&comm);

  comm = MPI_COMM_WORLD;
  MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "nobody", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  CHECK(comm == MPI_COMM_NULL);
}

TEST(two_groups_alone_make_an_intercommunicator, .ranks = "2 5") {
  const int parity = world_rank % 2;
  MPI_Group ours = ranks_of_parity(parity);
  MPI_Group theirs = ranks_of_parity(1 - parity);
  MPI_Comm comm;
  // The error goes to the handler that the call is given.
  CHECK_ERROR(MPI_Intercomm_create_from_groups(ours, world_size, theirs, 0, "sides", MPI_INFO_NULL,
                                               MPI_ERRORS_RETURN, &comm),
              MPI_ERR_RANK);
  MPI_Intercomm_create_from_groups(ours, 0, theirs, 0, "sides", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                                   &comm);
  int lowest = -1;
  MPI_Allreduce(&world_rank, &lowest, 1, MPI_INT, MPI_MIN, comm);
  CHECK_EQ(lowest, 1 - parity);
  MPI_Comm_free(&comm);
}

TEST(null_handles_have_names, .ranks = "1") {
  char name[MPI_MAX_OBJECT_NAME];
  int length = 0;
  MPI_Comm_get_name(MPI_COMM_NULL, name, &length);
  CHECK_STREQ(name, "MPI_COMM_NULL");
  MPI_Type_get_name(MPI_DATATYPE_NULL, name, &length);
  CHECK_STREQ(name, "MPI_DATATYPE_NULL");
}

TEST(an_empty_remote_group_gives_no_intercommunicator, .ranks = "2", .transports = "sm") {
  MPI_Group all;
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  MPI_Intercomm_create_from_groups(all, 0, MPI_GROUP_EMPTY, 0, "alone", MPI_INFO_NULL,
                                   MPI_ERRORS_ARE_FATAL, &comm);
  CHECK_EQ(comm, MPI_COMM_NULL);
}
