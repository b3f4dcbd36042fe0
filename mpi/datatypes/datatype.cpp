// A datatype's life, name and attributes.
#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/derived.hpp"
#include "mpi/datatypes/named.hpp"
#include "mpi/environment/attributes.hpp"
#include "mpi/environment/object_name.hpp"

#include <bit>

namespace weft::mpi {

struct Labels {
  std::string name;
  Attributes attributes;
};

namespace {

constexpr std::uint32_t bytes_form = 1;

// Signs and languages make no difference, and a complex number is two reals.
std::uint32_t form_of(const BasicType &scalar) {
  constexpr unsigned first_real_form = 5;
  const bool is_real = scalar.family == floating_point || scalar.family == complex_number;
  const unsigned size = scalar.family == complex_number ? scalar.size / 2 : scalar.size;
  return std::bit_floor(size) << (is_real ? first_real_form : 0);
}

std::uint32_t representation_of(std::uint32_t forms) {
  constexpr std::uint32_t single_forms = 10, mixtures = 21;
  if (forms == 0 || (forms & bytes_form) != 0) return 0;
  return std::has_single_bit(forms) ? std::countr_zero(forms) : single_forms + forms % mixtures;
}

} // namespace

decltype(detail::plain_sizes) detail::plain_sizes;

Datatype::Datatype() : Object(kind) {}
Datatype::~Datatype() = default;

const weft_layout &Datatype::device_layout() const {
  if (!device_layout_)
    device_layout_ = std::make_unique<layout::Layout>(layout::on_device(map_.layout));
  return *device_layout_;
}

void Datatype::define(const TypeMap &map, std::span<const Member> members, const BasicType *basic) {
  map_ = map;
  members_ = members;
  basic_ = basic;
  if (members.empty() && size() > 0) {
    scalar_count_ = 1;
    external_size_ = basic->external_size;
    signature_ = SignatureHash::of_scalar(std::hash<std::string_view>()(basic->name));
    scalar_forms_ = form_of(*basic);
  }
  element_ = members.empty() ? nullptr : members.front().type->element();
  for (const Member &member : members) {
    scalar_count_ += member.count * member.type->scalar_count();
    external_size_ += member.count * member.type->external_size();
    signature_.append(member.type->signature_, member.count);
    scalar_forms_ |= member.type->scalar_forms_;
    if (member.type->element() != element_) element_ = nullptr;
  }
  representation_ = representation_of(scalar_forms_);
  if (basic == nullptr) return;
  element_ = basic;
  short_name_ = basic->name;
}

// Whole elements come first, and then those of the member in which the rest ends.
SignatureHash Datatype::signature(Count size) const {
  SignatureHash hash;
  for (const Datatype *type = this; type != nullptr && type->size() != 0;) {
    hash.append(type->signature_, size / type->size());
    size %= type->size();
    const std::span<const Member> members = size != 0 ? type->members() : std::span<const Member>();
    type = nullptr;
    for (const Member &member : members) {
      const Count members_size = member.count * member.type->size();
      if (size < members_size) {
        type = member.type;
        break;
      }
      hash.append(member.type->signature_, member.count);
      size -= members_size;
    }
  }
  return hash;
}

Labels &Datatype::labels() {
  if (!labels_) {
    labels_ = std::make_unique<Labels>();
    if (is_predefined()) labels_->name = basic_->name;
  }
  return *labels_;
}

Ref<Datatype> type_dup(Datatype &old) {
  Ref<Datatype> copy = make<EquivalentType>(old, Recipe(MPI_COMBINER_DUP).add_type(old));
  old.labels().attributes.copy_to(old, copy->labels().attributes, *copy);
  return copy;
}

void type_free(Datatype &type) {
  if (is_permanent(type)) fail(MPI_ERR_TYPE, "datatype is predefined, and cannot be freed");
  type.labels().attributes.clear(type);
}

std::string_view type_get_name(Datatype *type) {
  return type != nullptr ? std::string_view(type->labels().name) : "MPI_DATATYPE_NULL";
}

void type_set_name(Datatype &type, std::string_view name) {
  type.labels().name = object_name(name);
}

int type_create_keyval(AttributeCopy copy, AttributeDelete remove, void *extra_state) {
  return create_keyval(Kind::datatype, copy, remove, extra_state);
}

void type_free_keyval(int &keyval) { free_keyval(Kind::datatype, keyval); }

void type_set_attr(Datatype &type, int keyval, void *value) {
  type.labels().attributes.set(type, keyval, value);
}

std::optional<void *> type_get_attr(Datatype &type, int keyval) {
  return type.labels().attributes.get(type, keyval);
}

void type_delete_attr(Datatype &type, int keyval) { type.labels().attributes.erase(type, keyval); }

} // namespace weft::mpi
