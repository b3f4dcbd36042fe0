// Walks over a datatype that was built by adding one field at a time.
#include "growth.h"

// The gaps are uneven, so that no stride describes them.
static MPI_Datatype nested(int levels, MPI_Datatype every_other) {
  MPI_Datatype type = MPI_INT;
  for (long level = 1; level < levels; ++level) {
    MPI_Datatype inner = type;
    MPI_Type_create_struct(2, (int[]){1, 1},
                           (MPI_Aint[]){0, 4 * (3 * level + (level * level % 7 < 3))},
                           (MPI_Datatype[]){inner, level % 2 ? every_other : MPI_INT}, &type);
    MPI_Type_commit(&type);
    if (level > 1) MPI_Type_free(&inner);
  }
  return type;
}

static void *room_for(int levels) { return allocate(3 * (size_t)levels, sizeof(int)); }

CASE(type_build_and_free, .size = 20000) {
  start_clock();
  MPI_Datatype type = nested(size, MPI_FLOAT);
  MPI_Type_free(&type);
  return elapsed_ms();
}

CASE(type_pack_external, .size = 20000) {
  MPI_Datatype type = nested(size, MPI_FLOAT);
  void *from = room_for(size), *to = room_for(size);
  MPI_Aint bytes = 0;
  start_clock();
  MPI_Pack_external_size("external32", 1, type, &bytes);
  MPI_Pack_external("external32", from, 1, type, to, bytes, &(MPI_Aint){0});
  return elapsed_ms();
}

// Each level has the one before twice, so the type's size doubles.
CASE(type_external_size_shared, .size = 5) {
  MPI_Datatype type = MPI_INT;
  for (int level = 0; level < size; ++level)
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){0, 0, 0},
                           (MPI_Datatype[]){type, MPI_FLOAT, type}, &type);
  MPI_Type_commit(&type);
  MPI_Aint bytes = 0;
  start_clock();
  for (int call = 0; call < 100000; ++call) MPI_Pack_external_size("external32", 1, type, &bytes);
  require(bytes == (8LL << size) - 4, "the size is right");
  return elapsed_ms();
}

CASE(type_accumulate, .size = 20000) {
  MPI_Datatype type = nested(size, MPI_INT);
  void *from = room_for(size);
  MPI_Win window;
  MPI_Win_create(room_for(size), 12L * size, 1, MPI_INFO_NULL, MPI_COMM_SELF, &window);
  MPI_Win_fence(0, window);
  start_clock();
  for (int call = 0; call < 10; ++call)
    MPI_Accumulate(from, 1, type, 0, 0, 1, type, MPI_SUM, window);
  MPI_Win_fence(0, window);
  const double cost = elapsed_ms();
  MPI_Win_free(&window);
  return cost;
}

CASE(type_file_view, .size = 20000) {
  MPI_Datatype type = nested(size, MPI_FLOAT);
  void *to = room_for(size);
  MPI_File file;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_SELF, "/dev/zero", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  start_clock();
  MPI_File_set_view(file, 0, MPI_BYTE, type, "external32", MPI_INFO_NULL);
  MPI_File_read(file, to, 1, type, MPI_STATUS_IGNORE);
  const double cost = elapsed_ms();
  MPI_File_close(&file);
  return cost;
}
