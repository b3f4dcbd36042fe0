#include "mpi/bindings/fortran/selection.hpp"

#include "framework/memory/walk.hpp"
#include "mpi/bindings/fortran/handles.hpp"
#include "mpi/datatypes/api.hpp"

namespace weft::mpi::fortran {
namespace {

// The common case: the data are the whole section, and no item has a gap in it.
bool fills(const Section &section, const Data &data) {
  const weft_layout &layout = data.type.layout();
  return layout.dense && layout.true_lower == 0 && section.run_bytes() % layout.size == 0 &&
         data.buffer.count * layout.size == section.size_bytes();
}

Ref<Datatype> whole(const Section &section, Datatype &item) {
  Ref<Datatype> type = type_contiguous(section.run_bytes() / item.size(), item, true);
  for (const Section::Loop &loop : section.loops())
    type = type_create_hvector(loop.count, 1, loop.stride_bytes, *type, true);
  return type;
}

// Cuts the data into blocks, each of one scalar type and within one run of the section.
class Blocks {
public:
  Blocks(const Section &section, const Data &data, const char *name)
      : section_(section), name_(name) {
    append_signature(data.type, data.buffer.count);
  }

  // Takes the next bytes of the data, which the program's datatype puts at `position`.
  void add(Count position, Count size_bytes) {
    if (position < 0 || position + size_bytes > section_.size_bytes())
      fail(MPI_ERR_BUFFER, "{} is an array section of {} bytes, but its data reach beyond that",
           name_, section_.size_bytes());
    for (const Count end = position + size_bytes; position < end;) {
      Member &stretch = signature_[next_];
      const Count room = section_.run_bytes() - position % section_.run_bytes();
      const Count length =
          std::min(stretch.count, std::min(room, end - position) / stretch.type->size());
      if (length == 0)
        fail(MPI_ERR_TYPE, "{} is an array section whose gaps split the datatype's items", name_);
      lengths_.push_back(length);
      displacements_.push_back(section_.displacement(position));
      types_.push_back(const_cast<Datatype *>(stretch.type)->handle());
      position += length * stretch.type->size();
      if ((stretch.count -= length) == 0) ++next_;
    }
  }

  Ref<Datatype> type() const {
    const auto count = static_cast<Count>(types_.size());
    return type_create_struct({lengths_.data(), count, name_},
                              {displacements_.data(), count, name_},
                              {HandleArray{types_.data()}, count, name_}, true);
  }

private:
  // A pair stays whole if the section's runs allow, since MPI_MAXLOC needs it so.
  bool is_item(const Datatype &type) const {
    return type.members().empty() || (type.basic() != nullptr && type.layout().dense &&
                                      section_.run_bytes() % type.size() == 0);
  }

  void append_signature(const Datatype &outermost, Count elements) {
    std::vector<Member> rest{{&outermost, elements}}; // In reverse order.
    while (!rest.empty()) {
      const auto [type, count] = rest.back();
      rest.pop_back();
      const std::span<const Member> members = type->members();
      if (is_item(*type) && !signature_.empty() && signature_.back().type == type) {
        signature_.back().count += count;
      } else if (is_item(*type)) {
        signature_.push_back({type, count});
      } else if (members.size() == 1) {
        rest.push_back({members.front().type, count * members.front().count});
      } else {
        if (count > 1) rest.push_back({type, count - 1});
        rest.insert(rest.end(), members.rbegin(), members.rend());
      }
    }
  }

  const Section &section_;
  const char *name_;
  std::vector<Member> signature_;
  std::size_t next_ = 0;
  std::vector<Count> lengths_, displacements_;
  std::vector<void *> types_;
};

Ref<Datatype> piecewise(const Section &section, const Data &data, const char *name) {
  // The walk starts from a null base, so the addresses that it visits are positions in the section.
  struct Visitor {
    Blocks *blocks;
    void run(const char *address, std::size_t size) const { runs(address, size, 0, 1); }
    void runs(const char *address, std::size_t size, std::ptrdiff_t stride,
              std::size_t count) const {
      for (Count position = reinterpret_cast<std::intptr_t>(address); count > 0; --count) {
        blocks->add(position, static_cast<Count>(size));
        position += stride;
      }
    }
  };
  Blocks blocks(section, data, name);
  const weft_buffer positions = data.type.buffer(nullptr, data.buffer.count);
  layout::walk(positions, 0, weft_buffer_size(&positions), Visitor{&blocks});
  return blocks.type();
}

} // namespace

bool SelectingType::select(const Array &array, Count count, const char *name) {
  const progress::Locked lock("an array section");
  auto *item = find<Datatype>(core::handle<Kind::datatype>(datatype));
  if (item == nullptr || !item->committed() || item->size() == 0 || count <= 0) return false;

  const Data data = checked_data(array.base, count, *item, {name, "count", "datatype"});
  const Section section(array);
  const Ref<Datatype> type =
      fills(section, data) ? whole(section, *item) : piecewise(section, data, name);
  type->commit();
  datatype = integer_of<Kind::datatype>(*type);
  made_ = type.get();
  made_->retain();
  return true;
}

SelectingType::~SelectingType() {
  if (made_ == nullptr) return;
  const progress::Locked lock("an array section");
  made_->release();
}

} // namespace weft::mpi::fortran
