// libmpi_cxx.so.40. Up to version 4, Open MPI's mpi.h brings inline C++ classes into every C++
// program, whose virtual tables need these few functions even if the program calls only C's.

// These are defined in libmpi.so.40.
extern "C" {
extern char ompi_mpi_comm_null[];
int weft_MPI_Type_free(void **datatype);
int weft_MPI_Win_free(void **win);
}

#pragma GCC visibility push(default)
namespace MPI {

// The program has the virtual tables. An object is a pointer to one, and a handle.
struct Object {
  const void *virtual_table;
  void *handle;
};

struct Comm : Object {
  Comm();
};
struct Datatype : Object {
  void Free();
};
struct Win : Object {
  void Free();
};

// The class is abstract, so a derived one sets the virtual table.
Comm::Comm() { handle = ompi_mpi_comm_null; }
void Datatype::Free() { weft_MPI_Type_free(&handle); }
void Win::Free() { weft_MPI_Win_free(&handle); }

} // namespace MPI
#pragma GCC visibility pop
