// Many objects of one kind, and many entries in one object. Each is made, used and freed.
#include "growth.h"

#include <stdio.h>

CASE(attributes, .size = 5000) {
  int *keys = allocate(size, sizeof(int));
  MPI_Comm comm, copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  start_clock();
  for (int index = 0; index < size; ++index) {
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keys[index], NULL);
    MPI_Comm_set_attr(comm, keys[index], &keys[index]);
  }
  MPI_Comm_dup(comm, &copy);
  for (int index = 0; index < size; ++index) {
    int *value = NULL, found = 0;
    MPI_Comm_get_attr(copy, keys[index], (void *)&value, &found);
    require(found && value == &keys[index], "the attribute's value");
    MPI_Comm_delete_attr(comm, keys[index]);
    MPI_Comm_free_keyval(&keys[index]);
  }
  MPI_Comm_free(&copy);
  MPI_Comm_free(&comm);
  return elapsed_ms();
}

CASE(info_keys, .size = 3000) {
  char key[MPI_MAX_INFO_KEY + 1];
  MPI_Info info, copy;
  start_clock();
  MPI_Info_create(&info);
  for (int index = 0; index < size; ++index) {
    snprintf(key, sizeof key, "key%d", index);
    MPI_Info_set(info, key, "value");
  }
  MPI_Info_dup(info, &copy);
  for (int index = 0; index < size; ++index) {
    MPI_Info_get_nthkey(info, index, key);
    MPI_Info_set(copy, key, "another");
    MPI_Info_get_nthkey(copy, index / 2, key);
    if (index % 2 == 0) MPI_Info_delete(copy, key);
  }
  MPI_Info_free(&copy);
  MPI_Info_free(&info);
  return elapsed_ms();
}

CASE(communicators, .size = 2000, .ranks = 2) {
  MPI_Comm *comms = allocate(size, sizeof(MPI_Comm));
  start_clock();
  for (int index = 0; index < size; ++index) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]);
    MPI_Comm_set_name(comms[index], "one of many");
    MPI_Sendrecv(NULL, 0, MPI_INT, 1 - world_rank, 0, NULL, 0, MPI_INT, 1 - world_rank, 0,
                 comms[index], MPI_STATUS_IGNORE);
  }
  for (int index = 0; index < size; ++index) MPI_Comm_free(&comms[index]);
  return elapsed_ms();
}

CASE(groups, .size = 20000) {
  MPI_Group *groups = allocate(size, sizeof(MPI_Group));
  MPI_Group world;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  start_clock();
  for (int index = 0; index < size; ++index) MPI_Group_incl(world, 1, &(int){0}, &groups[index]);
  for (int index = 0; index < size; ++index) MPI_Group_free(&groups[index]);
  MPI_Group_free(&world);
  return elapsed_ms();
}

CASE(allocations, .size = 10000) {
  void **blocks = allocate(size, sizeof(void *));
  start_clock();
  for (int index = 0; index < size; ++index)
    MPI_Alloc_mem(64, MPI_INFO_NULL, (void *)&blocks[index]);
  for (int index = 0; index < size; ++index) MPI_Free_mem(blocks[index]);
  return elapsed_ms();
}

#if MPI_VERSION >= 5
CASE(error_classes, .size = 3000) {
  int *classes = allocate(size, sizeof(int));
  start_clock();
  for (int index = 0; index < size; ++index) MPI_Add_error_class(&classes[index]);
  for (int index = 0; index < size; ++index) MPI_Remove_error_class(classes[index]);
  return elapsed_ms();
}
#endif
