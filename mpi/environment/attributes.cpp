#include "mpi/environment/attributes.hpp"

#include "mpi/error.hpp"

#include <algorithm>
#include <climits>
#include <vector>

namespace weft::mpi {

// An attribute key. It lives until the program has freed it and no attribute uses it.
struct Keyval {
  int number;
  Kind target;
  AttributeCopy copy;
  AttributeDelete remove;
  void *extra_state;
  std::shared_ptr<Keyval> held_by_program;
};

namespace {

// The standard ABI's predefined keys lie below this.
constexpr int first_keyval = 1024;

// Never destroyed, since exit handlers may still free keys.
std::unordered_map<int, std::weak_ptr<Keyval>> &keyvals() {
  static auto *const all = new std::unordered_map<int, std::weak_ptr<Keyval>>;
  return *all;
}

std::shared_ptr<Keyval> keyval_numbered(int number) {
  if (number == MPI_KEYVAL_INVALID) fail(MPI_ERR_KEYVAL, "keyval is MPI_KEYVAL_INVALID");
  const auto found = keyvals().find(number);
  if (found == keyvals().end())
    fail(MPI_ERR_KEYVAL, "keyval is {}, which is predefined, freed or no key at all", number);
  return found->second.lock();
}

[[noreturn]] void fail_other_kind(int number) {
  fail(MPI_ERR_KEYVAL, "keyval is {}, which was made for another kind of object", number);
}

std::shared_ptr<Keyval> keyval_for(const Object &owner, int number) {
  std::shared_ptr<Keyval> key = keyval_numbered(number);
  if (!owner.is(key->target)) fail_other_kind(number);
  return key;
}

// Counts upwards and wraps around, so that a freed key stays invalid for as long as possible.
int unused_number() {
  static int latest = INT_MAX;
  do latest = latest == INT_MAX ? first_keyval : latest + 1;
  while (keyvals().contains(latest));
  return latest;
}

} // namespace

int create_keyval(Kind target, AttributeCopy copy, AttributeDelete remove, void *extra_state) {
  const std::shared_ptr<Keyval> key(
      new Keyval{unused_number(), target, copy, remove, extra_state, nullptr}, [](Keyval *unused) {
        keyvals().erase(unused->number);
        delete unused;
      });
  key->held_by_program = key;
  keyvals()[key->number] = key;
  return key->number;
}

void free_keyval(Kind target, int &keyval) {
  const std::shared_ptr<Keyval> key = keyval_numbered(keyval);
  if (key->target != target) fail_other_kind(keyval);
  key->held_by_program.reset();
  keyval = MPI_KEYVAL_INVALID;
}

Attributes::Entry *Attributes::find(const Keyval &key) const {
  const auto found = by_keyval_.find(key.number);
  return found != by_keyval_.end() ? &*found->second : nullptr;
}

void Attributes::append(const std::shared_ptr<Keyval> &key, void *value) {
  by_keyval_[key->number] = entries_.insert(entries_.end(), {key, value});
}

void Attributes::unlink(const Keyval &key) {
  if (const auto node = by_keyval_.extract(key.number)) entries_.erase(node.mapped());
}

std::optional<void *> Attributes::get(const Object &owner, int keyval) const {
  const Entry *entry = find(*keyval_for(owner, keyval));
  if (entry == nullptr) return std::nullopt;
  return entry->value;
}

void Attributes::set(Object &owner, int keyval, void *value) {
  const std::shared_ptr<Keyval> key = keyval_for(owner, keyval);
  remove(owner, key);
  // The entry is still there if this call comes from its own delete callback.
  unlink(*key);
  append(key, value);
}

void Attributes::erase(Object &owner, int keyval) { remove(owner, keyval_for(owner, keyval)); }

void Attributes::clear(Object &owner) {
  for (;;) {
    const auto latest = std::find_if(entries_.rbegin(), entries_.rend(),
                                     [](const Entry &entry) { return !entry.being_deleted; });
    if (latest == entries_.rend()) return;
    const std::shared_ptr<Keyval> key = latest->key;
    remove(owner, key);
  }
}

void Attributes::remove(Object &owner, const std::shared_ptr<Keyval> &key) {
  Entry *entry = find(*key);
  if (entry == nullptr || entry->being_deleted) return;

  const Ref<Object> kept_alive(owner);
  entry->being_deleted = true;
  const int code =
      key->remove ? key->remove(owner, key->number, entry->value, key->extra_state) : MPI_SUCCESS;

  if (code == MPI_SUCCESS) return unlink(*key);

  // The callback may have replaced or deleted the entry.
  entry = find(*key);
  if (entry != nullptr) entry->being_deleted = false;
  fail(code, "the delete callback of keyval {} failed", key->number);
}

void Attributes::copy_to(Object &owner, Attributes &copies, Object &duplicate) {
  const std::vector<Entry> originals(entries_.begin(), entries_.end());
  for (const Entry &original : originals) {
    // An earlier callback may have changed or deleted the entry.
    const Entry *entry = find(*original.key);
    const Keyval &key = *original.key;
    if (entry == nullptr || !key.copy) continue;

    void *copy = nullptr;
    bool keep = false;
    const int code = key.copy(owner, key.number, key.extra_state, entry->value, copy, keep);
    if (code != MPI_SUCCESS) {
      copies.clear(duplicate);
      fail(code, "the copy callback of keyval {} failed", key.number);
    }
    if (keep) copies.append(original.key, copy);
  }
}

} // namespace weft::mpi
