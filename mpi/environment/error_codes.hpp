// What error codes mean. There are three ranges:
//
//   up to 1018                        the standard's classes
//   2048 to MPI_ERR_LASTCODE          detailed codes: a class, with the text of one failure
//   above MPI_ERR_LASTCODE            classes and codes that the program has added
#pragma once

#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace weft::mpi {

// A code of the class `code` whose string names the call and the cause. Each class has some two
// hundred such codes, which are reused in turn. Codes that are no plain class come back unchanged.
int detailed_code(int code, std::string_view call, std::string_view message);

// Whether `code` is a detailed one, whose string names a call.
bool is_detailed(int code);
bool is_error_code(int code);

// The value of the attribute MPI_LASTUSEDCODE, which stays current.
const int &last_used_class();

int error_class(int errorcode);
std::string error_string(int errorcode);
int add_error_class();
int add_error_code(int errorclass);
void add_error_string(int errorcode, std::string_view string);
void remove_error_class(int errorclass);
void remove_error_code(int errorcode);
void remove_error_string(int errorcode);

} // namespace weft::mpi
#pragma GCC visibility pop
