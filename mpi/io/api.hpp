// The procedures of the I/O chapter. An offset counts etypes of the view; a displacement, bytes.
#pragma once

#include "mpi/data.hpp"
#include "mpi/environment/info.hpp"
#include "mpi/io/file.hpp"
#include "mpi/io/refusal.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

// management.cpp
Ref<File> file_open(Comm &comm, const char *name, int mode, Info *info);
void file_close(File &file);
void file_delete(const char *name, Info *info);
void file_set_size(File &file, Count size);
void file_preallocate(File &file, Count size);
Count file_get_size(File &file);
inline Ref<Group> file_get_group(File &file) { return file.comm().group(); }
inline int file_get_amode(File &file) { return file.mode(); }
void file_set_info(File &file, Info *info);
Ref<Info> file_get_info(File &file);
void file_set_atomicity(File &file, bool atomic);
inline bool file_get_atomicity(File &file) { return file.atomic; }
void file_sync(File &file);

struct ViewArguments {
  Count displacement;
  Ref<Datatype> etype, filetype;
  std::string_view representation;
};

void file_set_view(File &file, Count displacement, Datatype &etype, Datatype &filetype,
                   std::string_view representation, Info *info);
ViewArguments file_get_view(File &file);
Count file_get_type_extent(File &file, Datatype &type);

inline ErrorSource &error_source(File *file) { return file != nullptr ? *file : no_file(); }
inline void file_set_errhandler(File *file, Errhandler &errhandler) {
  set_errhandler(error_source(file), errhandler);
}
inline Ref<Errhandler> file_get_errhandler(File *file) { return error_source(file).errhandler; }
inline void file_call_errhandler(File *file, int code) {
  call_errhandler(error_source(file), code);
}

// representation.cpp
void register_datarep(std::string_view name, DatarepConversion read, DatarepConversion write,
                      DatarepExtent extent, void *extra_state);

// pointers.cpp
void file_seek(File &file, Count offset, int whence);
Count file_get_position(File &file);
Count file_get_byte_offset(File &file, Count offset);
void file_seek_shared(File &file, Count offset, int whence);
Count file_get_position_shared(File &file);

// access.cpp. An access through a pointer ignores `offset`.
void access_file(File &file, Access access, Count offset, const Data &data, MPI_Status *status);
Ref<Request> start_access(File &file, Access access, Count offset, const Data &data);
void begin_split_access(File &file, Access access, Count offset, const Data &data);
void end_split_access(File &file, Access access, MPI_Status *status);

template <Access access>
void file_access(File &file, Count offset, const Data &data, MPI_Status *status) {
  access_file(file, access, offset, data, status);
}
template <Access access> void file_access(File &file, const Data &data, MPI_Status *status) {
  access_file(file, access, 0, data, status);
}

template <Access access> Ref<Request> file_start(File &file, Count offset, const Data &data) {
  return start_access(file, access, offset, data);
}
template <Access access> Ref<Request> file_start(File &file, const Data &data) {
  return start_access(file, access, 0, data);
}

template <Access access> void file_begin(File &file, Count offset, const Data &data) {
  begin_split_access(file, access, offset, data);
}
template <Access access> void file_begin(File &file, const Data &data) {
  begin_split_access(file, access, 0, data);
}
template <Access access> void file_end(File &file, const void * /*buffer*/, MPI_Status *status) {
  end_split_access(file, access, status);
}

} // namespace weft::mpi
#pragma GCC visibility pop
