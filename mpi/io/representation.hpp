// How scalars are written in a file.
#pragma once

#include "mpi/callbacks.hpp"
#include "mpi/datatypes/named.hpp"

#include <map>
#include <string>

namespace weft::mpi {

// A data representation: one of the standard's three, or one that the program has registered. It is
// never destroyed.
class Representation {
public:
  enum class Form : std::uint8_t { native, external32, programs };
  struct Functions {
    DatarepConversion read, write;
    DatarepExtent extent;
    void *extra_state;
  };

  Representation(std::string name, Form form, const Functions &functions = {})
      : name_(std::move(name)), form_(form), functions_(functions) {}

  // Fails if no representation has that name.
  static Representation &named(std::string_view name);

  const std::string &name() const { return name_; }
  Form form() const { return form_; }
  const Functions &functions() const { return functions_; }

  // Whether data change on their way to, or from, the file.
  bool converts(bool writes) const;

  // The size in the file, in bytes. Both may call the program's extent function.
  Count size_of(const BasicType &scalar);
  Count size_of(const Datatype &type);

private:
  std::string name_;
  Form form_;
  Functions functions_;
  std::map<const BasicType *, Count> known_sizes_;
};

} // namespace weft::mpi
