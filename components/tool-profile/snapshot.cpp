#include "snapshot.hpp"

#include <algorithm>
#include <type_traits>

namespace weft::profile {
namespace {

// All ranks run one build of Weft on one kind of processor, so plain structs travel as they are.
struct Encoder {
  std::string bytes;

  template <class Plain> void operator()(const Plain &value) {
    static_assert(std::is_trivially_copyable_v<Plain>);
    bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
  }
  void operator()(const std::string &text) {
    (*this)(text.size());
    bytes += text;
  }
  template <class Item> void operator()(const std::vector<Item> &items) {
    (*this)(items.size());
    for (const Item &item : items) (*this)(item);
  }
};

struct Decoder {
  std::string_view rest;

  template <class Plain> void operator()(Plain &value) {
    rest.remove_prefix(rest.copy(reinterpret_cast<char *>(&value), sizeof value));
  }
  void operator()(std::string &text) {
    const std::size_t size = read_size();
    text = rest.substr(0, size);
    rest.remove_prefix(text.size());
  }
  template <class Item> void operator()(std::vector<Item> &items) {
    items.resize(read_size());
    for (Item &item : items) (*this)(item);
  }

  std::size_t read_size() {
    std::size_t size = 0;
    (*this)(size);
    return size;
  }
};

template <class Coder> void code(Coder &coder, auto &snapshot) {
  auto &[totals, texts, sites, slots, traffic, transports, algorithms, counters, trace,
         open_calls] = snapshot;
  [&](auto &...members) { (coder(members), ...); }(totals, texts, sites, slots, traffic, transports,
                                                   algorithms, counters, trace, open_calls);
}

} // namespace

TextId Snapshot::add_text(std::string_view text) {
  const auto id = static_cast<TextId>(std::ranges::find(texts, text) - texts.begin());
  if (id == texts.size()) texts.emplace_back(text);
  return id;
}

std::string Snapshot::encode() const {
  Encoder encoder;
  code(encoder, *this);
  return std::move(encoder.bytes);
}

Snapshot Snapshot::decode(std::string_view bytes) {
  Snapshot snapshot;
  Decoder decoder{bytes};
  code(decoder, snapshot);
  return snapshot;
}

} // namespace weft::profile
