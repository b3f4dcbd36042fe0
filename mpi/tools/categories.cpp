#include "mpi/tools/api.hpp"
#include "mpi/tools/catalog.hpp"

namespace weft::mpi::tools {
namespace {

const Category &category(int index) { return at(the<Catalog>().categories, index); }

void copy_indices(const std::vector<int> &members, int room, int *indices) {
  if (room < 0) refuse(MPI_T_ERR_INVALID);
  const std::size_t count = std::min<std::size_t>(room, members.size());
  if (count != 0) std::copy_n(members.begin(), count, required(indices));
}

} // namespace

void category_get_num(int *num_cat) {
  set_output(required(num_cat), the<Catalog>().categories.size());
}

void category_get_info(int cat_index, char *name, int *name_len, char *desc, int *desc_len,
                       int *num_cvars, int *num_pvars, int *num_categories) {
  const Category &found = category(cat_index);
  set_text_output(name, name_len, found.name);
  set_text_output(desc, desc_len, found.description);
  set_output(num_cvars, found.controls.size());
  set_output(num_pvars, found.meters.size());
  set_output(num_categories, found.children.size());
}

void category_get_num_events(int cat_index, int *num_events) {
  set_output(required(num_events), category(cat_index).events.size());
}

void category_get_index(const char *name, int *cat_index) {
  *required(cat_index) = index_of(the<Catalog>().categories, required(name));
}

void category_get_cvars(int cat_index, int len, int *indices) {
  copy_indices(category(cat_index).controls, len, indices);
}

void category_get_pvars(int cat_index, int len, int *indices) {
  copy_indices(category(cat_index).meters, len, indices);
}

void category_get_events(int cat_index, int len, int *indices) {
  copy_indices(category(cat_index).events, len, indices);
}

void category_get_categories(int cat_index, int len, int *indices) {
  copy_indices(category(cat_index).children, len, indices);
}

// The catalog never changes, so neither does this number.
void category_changed(int *update_number) { *required(update_number) = 1; }

} // namespace weft::mpi::tools
