// Datatypes that the program makes.
#pragma once

#include "mpi/arguments.hpp"
#include "mpi/datatypes/type_map.hpp"

#include <optional>
#include <vector>

namespace weft::mpi {

// A constructor's arguments, as MPI_Type_get_contents returns them. Those that the _c form widens
// are all kept among the large counts if that form was called.
struct Recipe {
  explicit Recipe(int combiner, bool large = false) : combiner(combiner), large(large) {}

  Recipe &add_integers(std::span<const int> values);
  Recipe &add_integer(int value) { return add_integers({&value, 1}); }
  Recipe &add_count(Count value);
  Recipe &add_counts(const Numbers &values);
  Recipe &add_address(Count value);
  Recipe &add_addresses(const Numbers &values);
  Recipe &add_type(Datatype &type);

  int combiner;
  bool large;
  std::vector<int> integers;
  std::vector<MPI_Aint> addresses;
  std::vector<Count> large_counts;
  std::vector<Ref<Datatype>> types;
};

class DerivedType final : public Datatype {
public:
  // `compose` takes a TypeMapStorage and returns the type map. `members` lists a struct's fields;
  // any other type consists of the recipe's one type alone.
  template <class Compose>
  DerivedType(Recipe &recipe, Compose compose, std::span<const Member> members = {})
      : recipe_(std::move(recipe)) {
    try {
      finish(compose(storage_), members);
    } catch (const std::overflow_error &error) {
      fail(MPI_ERR_VALUE_TOO_LARGE, "in the new datatype, {}", error.what());
    }
  }

  ~DerivedType() override;

  const Recipe *recipe() const override { return &recipe_; }

private:
  void finish(TypeMap map, std::span<const Member> members);
  void add_member(Member member);

  Recipe recipe_;
  TypeMapStorage storage_;
  std::vector<Member> members_;
};

// Another type with the same meaning, and with a name and attributes of its own.
class EquivalentType final : public Datatype {
public:
  // Without a recipe, MPI_Type_get_contents shows that of the original.
  explicit EquivalentType(Datatype &original, std::optional<Recipe> recipe = {});
  ~EquivalentType() override;

  const Recipe *recipe() const override { return recipe_; }

private:
  Ref<Datatype> original_;
  std::optional<Recipe> own_recipe_;
  const Recipe *recipe_;
};

// Whether the type is named, or one of Fortran's parameterised kinds. Neither may be freed.
bool is_permanent(const Datatype &type);

// Returns a copy of `type` that the program can free without touching the original's attributes.
Ref<Datatype> handed_out(Datatype &type);

} // namespace weft::mpi
