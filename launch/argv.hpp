#pragma once

#include <string>
#include <vector>

namespace weft::launch {

// A null-terminated array of pointers into the words, as execve() wants its arguments and its
// environment.
inline std::vector<char *> pointers_to(std::vector<std::string> &words) {
  std::vector<char *> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string &word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

} // namespace weft::launch
