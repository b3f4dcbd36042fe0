// Small operations on the texts that users type.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace weft::params {

using Texts = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

// The trimmed items between any of the separators. Empty ones are dropped.
Texts split(std::string_view text, std::string_view separators = ",");
std::string join(const Texts &items, std::string_view separator = ",");
// "a, b or c". There must be at least one item.
std::string join_as_prose(Texts items, std::string_view conjunction);
bool contains(const Texts &items, std::string_view item);

// The start of a user's text, fit for one line of a message.
std::string excerpt(std::string_view text);

// `lead` and then the text, as lines that fit 80 columns unless a word is too long. Later lines
// begin with `margin`, padded to at least the length of `lead`.
std::string wrap(std::string_view lead, std::string_view text, std::string_view margin = "");

// The end of a message about an unknown name: "; did you mean sm?", or empty if none is near.
std::string did_you_mean(std::string_view unknown, const Texts &known);

// The same, but if none is near it says so, and names the nearest.
std::string suggest(std::string_view unknown, const Texts &known);

} // namespace weft::params
#pragma GCC visibility pop
