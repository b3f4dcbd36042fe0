#include "harness.h"

// Values point into this, and the callbacks note which letters they saw.
static char letters[] = "abcdefgh";
static char deleted[16];
static int delete_result = MPI_SUCCESS;

static int note_deletion(MPI_Comm comm, int keyval, void *value, void *extra) {
  (void)comm, (void)keyval, (void)extra;
  if (delete_result == MPI_SUCCESS) deleted[strlen(deleted)] = *(char *)value;
  return delete_result;
}

// The copy is the next letter. `extra`, unless null, is the code to return.
static int copy_next(MPI_Comm comm, int keyval, void *extra, void *value, void *copy, int *keep) {
  (void)comm, (void)keyval;
  *(char **)copy = (char *)value + 1;
  *keep = 1;
  return extra ? *(int *)extra : MPI_SUCCESS;
}

static int attach(MPI_Comm comm, char letter, MPI_Comm_copy_attr_function *copy,
                  MPI_Comm_delete_attr_function *remove, void *extra) {
  int keyval = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(copy, remove, &keyval, extra);
  MPI_Comm_set_attr(comm, keyval, strchr(letters, letter));
  return keyval;
}

static char letter_at(MPI_Comm comm, int keyval) {
  char *value = "-";
  int found = -1;
  MPI_Comm_get_attr(comm, keyval, &value, &found);
  CHECK_EQ(found, *value != '-');
  return *value;
}

static MPI_Comm lenient_comm(void) {
  MPI_Comm comm;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  return comm;
}

TEST(callbacks_decide_what_a_duplicate_gets, .ranks = "1") {
  MPI_Comm comm = lenient_comm();
  const int dropped = attach(comm, 'a', MPI_COMM_NULL_COPY_FN, note_deletion, NULL);
  const int shared = attach(comm, 'b', MPI_COMM_DUP_FN, note_deletion, NULL);
  const int changed = attach(comm, 'c', copy_next, note_deletion, NULL);

  MPI_Comm copy;
  MPI_Request request;
  MPI_Comm_idup(comm, &copy, &request);
  MPI_Comm_set_attr(comm, shared, strchr(letters, 'h'));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(letter_at(copy, dropped), '-');
  CHECK_EQ(letter_at(copy, shared), 'b');
  CHECK_EQ(letter_at(copy, changed), 'd');

  MPI_Comm_free_keyval(&(int){changed});
  MPI_Comm_free(&copy);
  MPI_Comm_free(&comm);
  CHECK_STREQ(deleted, "bdbhca");
  CHECK_ERROR(MPI_Comm_set_attr(MPI_COMM_WORLD, changed, NULL), MPI_ERR_KEYVAL);
}

TEST(a_failing_callback_fails_the_call_with_its_code, .ranks = "1") {
  MPI_Comm comm = lenient_comm();
  int own_class = 0;
  MPI_Add_error_class(&own_class);
  const int keyval = attach(comm, 'a', copy_next, note_deletion, NULL);
  attach(comm, 'e', copy_next, MPI_COMM_NULL_DELETE_FN, &own_class);
  MPI_Comm copy;
  CHECK_EQ(MPI_Comm_dup(comm, &copy), own_class);
  CHECK_STREQ(deleted, "b");

  delete_result = MPI_ERR_OTHER;
  CHECK_ERROR(MPI_Comm_set_attr(comm, keyval, NULL), MPI_ERR_OTHER);
  CHECK_ERROR(MPI_Comm_delete_attr(comm, keyval), MPI_ERR_OTHER);
  CHECK_ERROR(MPI_Comm_free(&comm), MPI_ERR_OTHER);
  CHECK_EQ(letter_at(comm, keyval), 'a');
  delete_result = MPI_SUCCESS;
  CHECK_EQ(MPI_Comm_free(&comm), MPI_SUCCESS);
  CHECK_STREQ(deleted, "ba");
}

static int delete_self_and_other(MPI_Comm comm, int keyval, void *value, void *other) {
  CHECK_EQ(letter_at(comm, keyval), *(char *)value);
  MPI_Comm_delete_attr(comm, keyval);
  MPI_Comm_delete_attr(comm, *(int *)other);
  MPI_Comm_free_keyval(&keyval);
  return note_deletion(comm, keyval, value, NULL);
}

TEST(a_delete_callback_may_change_the_attributes, .ranks = "1") {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  int first = attach(comm, 'a', MPI_COMM_NULL_COPY_FN, note_deletion, NULL);
  attach(comm, 'b', MPI_COMM_NULL_COPY_FN, note_deletion, NULL);
  attach(comm, 'c', MPI_COMM_NULL_COPY_FN, delete_self_and_other, &first);
  MPI_Comm_free(&comm);
  CHECK_STREQ(deleted, "acb");
}

static int communicate_at_the_end(MPI_Comm comm, int keyval, void *value, void *extra) {
  int finalized = 1;
  int total = 0;
  MPI_Finalized(&finalized);
  CHECK(!finalized);
  MPI_Allreduce(&(int){1}, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK_EQ(total, world_size);
  return note_deletion(comm, keyval, value, extra);
}

TEST(finalize_begins_with_the_attributes_of_comm_self, .ranks = "2", .manual_init = true) {
  MPI_Init(NULL, NULL);
  attach(MPI_COMM_SELF, 'a', MPI_COMM_NULL_COPY_FN, communicate_at_the_end, NULL);
  attach(MPI_COMM_SELF, 'b', MPI_COMM_NULL_COPY_FN, communicate_at_the_end, NULL);
  attach(MPI_COMM_WORLD, 'c', MPI_COMM_NULL_COPY_FN, note_deletion, NULL);
  MPI_Finalize();
  CHECK_STREQ(deleted, "bac");
}

TEST(predefined_attributes_are_true_and_read_only, .ranks = "1") {
  MPI_Comm comm = lenient_comm();
  int *largest_tag = NULL;
  int found = 0;
  MPI_Comm_get_attr(comm, MPI_TAG_UB, &largest_tag, &found);
  CHECK(found);
  MPI_Status status;
  MPI_Sendrecv(NULL, 0, MPI_INT, 0, *largest_tag, NULL, 0, MPI_INT, 0, MPI_ANY_TAG, comm, &status);
  CHECK_EQ(status.MPI_TAG, *largest_tag);

  CHECK_ERROR(MPI_Comm_set_attr(comm, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);
  CHECK_ERROR(MPI_Comm_delete_attr(comm, MPI_TAG_UB), MPI_ERR_KEYVAL);
  CHECK_ERROR(MPI_Comm_free_keyval(&(int){MPI_TAG_UB}), MPI_ERR_KEYVAL);
}

TEST(a_key_serves_one_kind_of_object, .ranks = "1") {
  MPI_Comm comm = lenient_comm();
  int keyval = MPI_KEYVAL_INVALID;
  CHECK_ERROR(MPI_Comm_set_attr(comm, keyval, NULL), MPI_ERR_KEYVAL);
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &keyval, NULL);
  CHECK_ERROR(MPI_Comm_set_attr(comm, keyval, NULL), MPI_ERR_KEYVAL);
  CHECK_ERROR(MPI_Comm_free_keyval(&keyval), MPI_ERR_KEYVAL);
}
