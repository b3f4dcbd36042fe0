// What the user said about which components of one kind to use.
#pragma once

#include "framework/loader/catalog.hpp"

namespace weft::loader {

// Decides from names and marks alone, so that nothing it leaves out is ever loaded.
class Selection {
public:
  // Throws std::runtime_error if the parameter makes no sense, or asks for what does not exist.
  explicit Selection(std::string_view kind);

  bool allows(const Candidate &candidate) const;
  bool asks_for(const Candidate &candidate) const;

  // The names after ^, which need not exist.
  params::Texts excluded_names() const { return excludes_ ? names_ : params::Texts{}; }

  // "btl=^tcp from run.yaml:2"
  const std::string &description() const { return description_; }

private:
  bool lists_any(const params::Texts &names) const;

  params::Texts names_;
  bool excludes_ = false;
  std::string description_;
};

} // namespace weft::loader
