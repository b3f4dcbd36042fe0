// Random nested datatypes, each with its type map written out scalar by scalar.
// Include it after harness.h.
#pragma once

#include <stdint.h>

struct entry {
  MPI_Aint displacement;
  int size;
};

struct bounds {
  bool exist;
  MPI_Aint lower, upper;
};

struct model {
  MPI_Datatype type;
  struct entry *entries;
  int count, alignment;
  struct bounds natural, marked; // Those that a resize has marked override the others.
};

static uint64_t random_state;

static inline int between(int least, int most) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return least + (int)((random_state >> 33) % (uint64_t)(most - least + 1));
}

static inline void widen(struct bounds *bounds, struct bounds by, MPI_Aint displacement) {
  if (!by.exist) return;
  if (!bounds->exist || by.lower + displacement < bounds->lower)
    bounds->lower = by.lower + displacement;
  if (!bounds->exist || by.upper + displacement > bounds->upper)
    bounds->upper = by.upper + displacement;
  bounds->exist = true;
}

static inline struct bounds bounds_of(const struct model *model) {
  return model->marked.exist ? model->marked : model->natural;
}

static inline MPI_Aint extent_of(const struct model *model) {
  return bounds_of(model).upper - bounds_of(model).lower;
}

// Appends `length` copies of `old`, one extent apart.
static inline void place(struct model *model, const struct model *old, int length,
                         MPI_Aint displacement) {
  model->entries =
      realloc(model->entries, sizeof(struct entry) * (model->count + length * old->count + 1));
  for (; length > 0; --length, displacement += extent_of(old)) {
    for (int index = 0; index < old->count; ++index)
      model->entries[model->count++] =
          (struct entry){old->entries[index].displacement + displacement, old->entries[index].size};
    widen(&model->natural, old->natural, displacement);
    widen(&model->marked, old->marked, displacement);
    if (old->alignment > model->alignment) model->alignment = old->alignment;
  }
}

// Rounds the extent up to the alignment.
static inline void pad(struct model *model) {
  while (model->count > 0 && (model->natural.upper - model->natural.lower) % model->alignment != 0)
    ++model->natural.upper;
}

static inline void discard(struct model *model) {
  int counts[3];
  int combiner = 0;
  MPI_Type_get_envelope(model->type, counts, counts + 1, counts + 2, &combiner);
  if (combiner != MPI_COMBINER_NAMED) MPI_Type_free(&model->type);
  free(model->entries);
}

static inline struct model random_scalar(void) {
  const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE};
  const int choice = between(0, 3);
  const int size = 1 << choice;
  struct model model = {types[choice], malloc(sizeof(struct entry)), 1, size, {true, 0, size}, {0}};
  model.entries[0] = (struct entry){0, size};
  return model;
}

static inline int random_length(void) { return between(0, 11) ? between(1, 3) : 0; }

static inline void make_vector(struct model *model, const struct model *old) {
  const int count = between(0, 3) ? random_length() : between(4, 20);
  const int length = random_length();
  const int stride = between(-4, 6);
  const int form = between(0, 2);
  const MPI_Aint stride_bytes = stride * extent_of(old) + (form == 1 ? between(-3, 3) : 0);
  if (form == 0) MPI_Type_vector(count, length, stride, old->type, &model->type);
  if (form == 1) MPI_Type_create_hvector(count, length, stride_bytes, old->type, &model->type);
  if (form == 2) MPI_Type_contiguous(length, old->type, &model->type);
  for (int block = 0; block < (form == 2 ? 1 : count); ++block)
    place(model, old, length, block * stride_bytes);
}

// The steps between blocks often repeat or leave no gap, which a layout folds and merges.
static inline void make_list(struct model *model, const struct model *old) {
  enum { MOST = 12 };
  const int count = between(0, 3) ? between(0, 4) : between(5, MOST);
  const bool in_bytes = between(0, 1);
  const bool one_length = between(0, 1);
  int lengths[MOST] = {random_length()};
  int indices[MOST] = {0};
  MPI_Aint offsets[MOST] = {0};
  for (int block = 0, step = between(-4, 5), index = between(-3, 3); block < count; ++block) {
    if (block > 0) lengths[block] = one_length ? lengths[0] : random_length();
    indices[block] = index;
    offsets[block] = index * extent_of(old) + (in_bytes && !between(0, 5) ? between(-3, 3) : 0);
    place(model, old, lengths[block], offsets[block]);
    if (!between(0, 3)) step = between(-4, 5);
    index += step;
  }
  if (in_bytes && one_length)
    MPI_Type_create_hindexed_block(count, lengths[0], offsets, old->type, &model->type);
  else if (in_bytes)
    MPI_Type_create_hindexed(count, lengths, offsets, old->type, &model->type);
  else if (one_length)
    MPI_Type_create_indexed_block(count, lengths[0], indices, old->type, &model->type);
  else
    MPI_Type_indexed(count, lengths, indices, old->type, &model->type);
}

static inline void make_resized(struct model *model, const struct model *old) {
  const MPI_Aint lower = between(-8, 8);
  const MPI_Aint extent = extent_of(old) * between(-1, 2) + (between(0, 1) ? between(0, 9) : 0);
  MPI_Type_create_resized(old->type, lower, extent, &model->type);
  place(model, old, 1, 0);
  model->marked = (struct bounds){true, lower, lower + extent};
}

struct array {
  int dimensions, order;
  int sizes[3];
  bool chosen[3][8]; // For each dimension and index.
};

static inline void select_subarray(struct array *array, MPI_Datatype old, MPI_Datatype *type) {
  int starts[3];
  int lengths[3];
  for (int axis = 0; axis < array->dimensions; ++axis) {
    starts[axis] = between(0, array->sizes[axis] - 1);
    lengths[axis] = between(1, array->sizes[axis] - starts[axis]);
    memset(&array->chosen[axis][starts[axis]], true, lengths[axis]);
  }
  MPI_Type_create_subarray(array->dimensions, array->sizes, lengths, starts, array->order, old,
                           type);
}

static inline void select_darray(struct array *array, MPI_Datatype old, MPI_Datatype *type) {
  const int kinds[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  int distributions[3];
  int arguments[3];
  int grid[3];
  int rank = 0;
  int size = 1;
  for (int axis = 0; axis < array->dimensions; ++axis) {
    distributions[axis] = kinds[between(0, 2)];
    grid[axis] = distributions[axis] == MPI_DISTRIBUTE_NONE ? 1 : between(1, 3);
    const int process = between(0, grid[axis] - 1);
    const int extra = between(0, 2);
    const int usual = distributions[axis] == MPI_DISTRIBUTE_CYCLIC
                          ? 1
                          : (array->sizes[axis] + grid[axis] - 1) / grid[axis];
    arguments[axis] = extra ? usual + extra : MPI_DISTRIBUTE_DFLT_DARG;
    for (int index = 0; index < array->sizes[axis]; ++index)
      array->chosen[axis][index] = index / (usual + extra) % grid[axis] == process;
    rank = rank * grid[axis] + process;
    size *= grid[axis];
  }
  MPI_Type_create_darray(size, rank, array->dimensions, array->sizes, distributions, arguments,
                         grid, array->order, old, type);
}

static inline void make_array(struct model *model, const struct model *old) {
  struct array array = {.dimensions = between(1, 3)};
  array.order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  int cells = 1;
  for (int axis = 0; axis < array.dimensions; ++axis)
    cells *= array.sizes[axis] = between(1, 10 - 2 * array.dimensions);
  (between(0, 1) ? select_subarray : select_darray)(&array, old->type, &model->type);
  for (int cell = 0; cell < cells; ++cell) {
    bool chosen = true;
    for (int step = 0, rest = cell; step < array.dimensions; ++step) {
      const int axis = array.order == MPI_ORDER_C ? array.dimensions - 1 - step : step;
      chosen &= array.chosen[axis][rest % array.sizes[axis]];
      rest /= array.sizes[axis];
    }
    if (chosen) place(model, old, 1, cell * extent_of(old));
  }
  model->marked = (struct bounds){true, 0, cells * extent_of(old)};
}

static inline struct model random_type(int depth);

static inline struct model random_struct(int depth) {
  enum { MOST = 4 };
  struct model model = {0};
  struct model fields[MOST];
  int lengths[MOST] = {0};
  MPI_Aint offsets[MOST] = {0};
  MPI_Datatype types[MOST] = {0};
  const int count = between(1, MOST);
  MPI_Aint offset = between(-8, 8);
  for (int field = 0; field < count; ++field) {
    fields[field] = random_type(between(0, depth - 1));
    types[field] = fields[field].type;
    lengths[field] = random_length();
    offsets[field] = offset;
    place(&model, &fields[field], lengths[field], offset);
    offset += lengths[field] * extent_of(&fields[field]) + (between(0, 1) ? between(-2, 9) : 0);
  }
  MPI_Type_create_struct(count, lengths, offsets, types, &model.type);
  for (int field = 0; field < count; ++field) discard(&fields[field]);
  pad(&model);
  return model;
}

// The types that it is made of have been freed.
static inline struct model random_type(int depth) {
  if (depth == 0) return random_scalar();
  const int choice = between(0, 8);
  if (choice >= 7) return random_struct(depth);
  struct model old = random_type(depth - 1);
  struct model model = {0};
  if (choice == 6 || old.count > 300) {
    MPI_Type_dup(old.type, &model.type);
    place(&model, &old, 1, 0);
  } else {
    void (*const makers[])(struct model *, const struct model *) = {
        make_vector, make_vector, make_list, make_list, make_resized, make_array};
    makers[choice](&model, &old);
    pad(&model);
  }
  discard(&old);
  return model;
}
