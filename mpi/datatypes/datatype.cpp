// A datatype's life, name and attributes.
#include "mpi/datatypes/api.hpp"
#include "mpi/datatypes/derived.hpp"
#include "mpi/datatypes/named.hpp"
#include "mpi/environment/attributes.hpp"
#include "mpi/environment/object_name.hpp"

namespace weft::mpi {

struct Labels {
  std::string name;
  Attributes attributes;
};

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
  }
  element_ = members.empty() ? nullptr : members.front().type->element();
  for (const Member &member : members) {
    scalar_count_ += member.count * member.type->scalar_count();
    external_size_ += member.count * member.type->external_size();
    if (member.type->element() != element_) element_ = nullptr;
  }
  if (basic != nullptr) element_ = basic;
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
