#include "mpi/environment/held_integers.hpp"

#include <bit>
#include <map>
#include <mutex>

namespace weft::mpi {
namespace {

struct HeldIntegers {
  std::mutex mutex;
  std::map<const void *, std::weak_ptr<Count>> by_address;
  std::map<const void *, std::shared_ptr<Count>> unclaimed;
};

HeldIntegers &held_integers() {
  static auto *const all = new HeldIntegers;
  return *all;
}

} // namespace

static_assert(std::endian::native == std::endian::little, "C reads MPI_ATTR_PUT's value as an int");

std::shared_ptr<Count> attribute_holding(Count integer) {
  std::shared_ptr<Count> held(new Count{integer}, [](const Count *unused) {
    const std::lock_guard lock(held_integers().mutex);
    held_integers().by_address.erase(unused);
    delete unused;
  });
  const std::lock_guard lock(held_integers().mutex);
  held_integers().by_address[held.get()] = held;
  return held;
}

void *attribute_to_be_held(Count integer) {
  const std::shared_ptr<Count> held = attribute_holding(integer);
  const std::lock_guard lock(held_integers().mutex);
  held_integers().unclaimed[held.get()] = held;
  return held.get();
}

std::shared_ptr<Count> integer_held_by(const void *value) {
  auto &[mutex, by_address, unclaimed] = held_integers();
  const std::lock_guard lock(mutex);
  if (auto claimed = unclaimed.extract(value)) return std::move(claimed.mapped());
  const auto found = by_address.find(value);
  return found != by_address.end() ? found->second.lock() : nullptr;
}

} // namespace weft::mpi
