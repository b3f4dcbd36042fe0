#include "mpi/dynamic/programs.hpp"

#include "framework/base/params/text.hpp"
#include "mpi/arguments.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <filesystem>

namespace weft::mpi {
namespace {

namespace fs = std::filesystem;
using params::split;
using params::Texts;

// Empty unless all parts are whole numbers.
std::vector<Count> numbers_in(const Texts &parts) {
  std::vector<Count> numbers;
  for (const std::string &part : parts) {
    int number = 0;
    const auto [stop, error] = std::from_chars(part.data(), part.data() + part.size(), number);
    if (error != std::errc() || *stop != '\0') return {};
    numbers.push_back(number);
  }
  return numbers;
}

// The largest number up to `maxprocs` in a list of a, a:b and a:b:stride; or -1.
Count largest_allowed(std::string_view soft, int maxprocs) {
  Count largest = -1;
  for (const std::string &item : split(soft)) {
    const std::vector<Count> range = numbers_in(split(item, ":"));
    if (range.empty() || range.size() > 3 || (range.size() == 3 && range[2] == 0))
      fail(MPI_ERR_INFO_VALUE, "soft has \"{}\", which is none of a, a:b and a:b:stride", item);
    const Count first = range[0], last = range.size() > 1 ? range[1] : first;
    const Count stride = range.size() > 2 ? range[2] : 1, step = std::abs(stride);
    const Count top = std::min<Count>(stride > 0 ? last : first, maxprocs);
    const Count candidate = top - ((top - first) % step + step) % step;
    if (candidate >= (stride > 0 ? first : last)) largest = std::max(largest, candidate);
  }
  return largest;
}

// Parses the hint "host". Only plain names pass, since launchers put them in lists and commands.
Texts hosts_in(std::string_view list, int ranks) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
  };
  Texts hosts;
  for (const std::string &item : split(list)) {
    const std::string name = item.substr(0, item.find(':'));
    const std::vector<Count> slots =
        name == item ? std::vector<Count>{1} : numbers_in({item.substr(name.size() + 1)});
    if (name.empty() || name[0] == '-' || !std::ranges::all_of(name, is_plain) || slots.empty() ||
        slots[0] < 1)
      fail(MPI_ERR_INFO_VALUE, "host has \"{}\", which is neither NAME nor NAME:SLOTS", item);
    hosts.insert(hosts.end(), std::min<Count>(slots[0], ranks), name);
  }
  return hosts;
}

fs::path working_directory(const Info *info) {
  const std::string_view wanted = hint(info, "wdir").value_or(".");
  std::error_code error;
  fs::path directory = fs::canonical(wanted, error);
  if (!fs::is_directory(directory, error))
    fail(MPI_ERR_SPAWN, "cannot start in {}: there is no such folder", wanted);
  return directory;
}

// A bare name is sought in the hint "path" and in PATH. Then, like any relative path, it is sought
// from the new processes' directory and from this one's.
std::string find_executable(const std::string &command, const Info *info,
                            const fs::path &directory) {
  Texts folders;
  if (command.find('/') == std::string::npos) {
    const char *search_path = std::getenv("PATH");
    folders = split(fmt::format("{}:{}", hint(info, "path").value_or(""),
                                search_path != nullptr ? search_path : ""),
                    ":");
  }
  folders.insert(folders.end(), {directory, "."});
  const char *fault = "there is no such program";
  for (const std::string &folder : folders) {
    std::error_code error;
    const fs::path path = fs::absolute(fs::path(folder) / command, error);
    if (!fs::is_regular_file(path, error)) continue;
    if (access(path.c_str(), X_OK) == 0) return path;
    fault = "it is not executable";
  }
  fail(MPI_ERR_SPAWN, "cannot run {}: {}", command, fault);
}

Texts variables_for(const Info *info, int number) {
  const std::string handler =
      params::lower_case(hint(info, "mpi_initial_errhandler").value_or("mpi_errors_are_fatal"));
  if (!params::contains({"mpi_errors_are_fatal", "mpi_errors_abort", "mpi_errors_return"}, handler))
    fail(MPI_ERR_INFO_VALUE, "mpi_initial_errhandler is \"{}\", which is no predefined handler",
         handler);
  Texts variables = split(hint(info, "env").value_or(""), "\n");
  for (const std::string &variable : variables)
    if (variable.find('=') == std::string::npos || variable[0] == '=')
      fail(MPI_ERR_INFO_VALUE, "env has the line \"{}\", which is not NAME=VALUE", variable);
  variables.push_back("WEFT_INITIAL_ERRHANDLER=" + handler);
  variables.push_back(
      fmt::format("WEFT_APP_NUMBER={}", number_hint(info, "appnum", INT_MAX).value_or(number)));
  return variables;
}

} // namespace

launch::spawn::Program program_for(const std::string &command, char *const *argv, int maxprocs,
                                   const Info *info, int number) {
  launch::spawn::Program program{.ranks = maxprocs, .arguments = {command}};
  if (const auto soft = hint(info, "soft")) {
    program.ranks = static_cast<int>(largest_allowed(*soft, maxprocs));
    if (program.ranks < 0)
      fail(MPI_ERR_SPAWN, "soft is \"{}\", which allows no number up to {}", *soft, maxprocs);
  }
  for (; argv != nullptr && *argv != nullptr; ++argv) program.arguments.emplace_back(*argv);
  program.directory = working_directory(info);
  program.executable = find_executable(command, info, program.directory);
  program.variables = variables_for(info, number);
  program.hosts =
      hosts_in(hint(info, "host").value_or(hint(info, "hosts").value_or("")), program.ranks);
  return program;
}

} // namespace weft::mpi
