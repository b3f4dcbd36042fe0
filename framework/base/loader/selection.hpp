// What the user said about which components of one kind to use.
#pragma once

#include "framework/base/loader/catalog.hpp"
#include "framework/base/params/params.hpp"

namespace weft::loader {

// Decides from names and marks alone, so that nothing it leaves out is ever loaded.
class Selection {
public:
  // Throws std::runtime_error with the first of `faults`.
  explicit Selection(std::string_view kind);
  // Takes the kind's parameter as it is, faults and all.
  explicit Selection(const params::Parameter &parameter);

  bool allows(const Candidate &candidate) const;
  bool asks_for(const Candidate &candidate) const;
  // Whether the job must fail if the candidate is unusable. Open MPI skips the unusable components
  // of a list, and so does Weft if the list was written for Open MPI.
  bool insists_on(const Candidate &candidate) const;

  // Messages: why no job can run with this selection, and which names after ^ seem mistaken.
  params::Texts faults() const;
  params::Texts warnings() const;

  // The names after ^, which need not exist.
  params::Texts excluded_names() const { return excludes_ ? names_ : params::Texts{}; }

  // "btl=^tcp from run.yaml:2"
  std::string description() const;

private:
  bool is_advisory() const;
  bool leaves_a_transport() const;
  bool lists_any(const params::Texts &names) const;

  const params::Parameter *parameter_;
  params::Texts names_;
  bool excludes_;
};

} // namespace weft::loader
