// The procedures of bindings/api/environment.api.
#pragma once

#include "mpi/arguments.hpp"
#include "mpi/environment/errhandler.hpp"
#include "mpi/environment/error_codes.hpp"
#include "mpi/environment/info.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

class Comm;

// lifetime.cpp
void init(const int *argc, char **const *argv);
int init_thread(const int *argc, char **const *argv, int required);
void finalize();
bool initialized();
bool finalized();
int query_thread();
bool is_thread_main();
void abort_program(Later<Comm> comm, int errorcode);

// errhandler.cpp
inline void errhandler_free(Errhandler & /*errhandler*/) {}

// info.cpp
Ref<Info> info_create();
Ref<Info> info_create_env(int argc, char *const *argv);
Ref<Info> info_dup(Info &info);
void info_free(Info &info);
void info_set(Info &info, std::string_view key, std::string_view value);
void info_delete(Info &info, std::string_view key);
bool info_get(Info &info, std::string_view key, int valuelen, char *value);
bool info_get_string(Info &info, std::string_view key, int &buflen, char *value);
std::optional<int> info_get_valuelen(Info &info, std::string_view key);
int info_get_nkeys(Info &info);
std::string_view info_get_nthkey(Info &info, int n);

// services.cpp
double wtime();
double wtick();
std::string get_processor_name();
std::string get_library_version();
// What the key "mpi_minimum_memory_alignment" asks for, and at least a cache line.
std::size_t alignment_bytes(const Info *info);
void *alloc_mem(Count size, Info *info);
void free_mem(void *base);
// The standard leaves this call's meaning to profilers. Tool components are told of it.
void pcontrol(int level);

struct Version {
  int major_number, minor_number;
};
inline Version get_version() { return {MPI_VERSION, MPI_SUBVERSION}; }

// abi.cpp
inline Version abi_get_version() { return {MPI_ABI_VERSION, MPI_ABI_SUBVERSION}; }
Ref<Info> abi_get_info();
Ref<Info> abi_get_fortran_info();
void abi_set_fortran_info(Info &info);
bool abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false);
void abi_set_fortran_booleans(int logical_size, void *logical_true, void *logical_false);

// hardware.cpp
Ref<Info> get_hw_resource_info();

} // namespace weft::mpi
#pragma GCC visibility pop
