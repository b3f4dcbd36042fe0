// Prints each mistake once, however many ranks or iterations meet it, and keeps the JSON file.
#pragma once

#include "events.hpp"
#include "json_file.hpp"

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace weft::check {

// One of the calls that a mistake involves.
struct Party {
  weft_peer rank;
  CallId call;
  std::string detail; // "10 x MPI_INT to rank 1, tag 7"
};

class Findings {
public:
  // Throws std::runtime_error if the file, unless empty, cannot be written.
  explicit Findings(const std::string &json_file);

  void define(weft_peer rank, const DefineCall &call) { dictionaries_[rank].calls.push_back(call); }
  void define(weft_peer rank, const DefineText &text) {
    dictionaries_[rank].texts.emplace_back(text.text.data());
  }
  const std::string &text(weft_peer rank, TextId id) const {
    return dictionaries_[rank].texts.at(id);
  }
  // "10 x MPI_INT"
  std::string in_words(weft_peer rank, const Amount &amount) const;

  void add(Check check, const std::string &problem, const std::vector<Party> &parties);
  std::size_t errors() const { return errors_; }

private:
  struct Dictionary {
    std::vector<DefineCall> calls;
    std::vector<std::string> texts{""};
  };

  std::optional<JsonFile> json_file_;
  std::vector<Dictionary> dictionaries_; // By rank.
  std::set<std::pair<Check, std::set<std::string>>> seen_;
  std::size_t errors_ = 0;
};

} // namespace weft::check
