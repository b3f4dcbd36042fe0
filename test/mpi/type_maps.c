// Seeded random datatypes behave as their type maps say.
#include "harness.h"

#include "random_types.h"

static int seed;

#define AGREE(got, expected)                                                                       \
  ((got) == (expected) ? (void)0                                                                   \
                       : FAIL("seed %d: %s is %lld, not %lld", seed, #got, (long long)(got),       \
                              (long long)(expected)))

// Some elements of a random type, in memory that holds noise.
struct sample {
  struct model element, all;
  int count, size;
  struct bounds data;
  size_t span;
  unsigned char *memory, *base, *stream;
  bool overlaps; // Then it may only be sent.
};

enum { MARGIN = 128 };

static struct bounds data_bounds(const struct model *model, int *size) {
  struct bounds bounds = {0};
  *size = 0;
  for (int index = 0; index < model->count; ++index) {
    widen(&bounds, (struct bounds){true, 0, model->entries[index].size},
          model->entries[index].displacement);
    *size += model->entries[index].size;
  }
  return bounds;
}

static unsigned char noise(size_t index) { return (unsigned char)(index * 2654435761U >> 13 | 1); }

static struct sample make_sample(int least_bytes) {
  random_state = seed * 0x9e3779b97f4a7c15U;
  struct sample sample = {.element = random_type(1 + seed % 4), .count = between(1, 4)};
  MPI_Type_commit(&sample.element.type);
  data_bounds(&sample.element, &sample.size);
  if (sample.size > 0 && labs(extent_of(&sample.element)) < 40L * sample.size)
    sample.count += least_bytes / sample.size;
  place(&sample.all, &sample.element, sample.count, 0);
  sample.data = data_bounds(&sample.all, &sample.size);
  sample.span = sample.data.upper - sample.data.lower + 2L * MARGIN;
  sample.memory = calloc(sample.span, 1);
  sample.base = sample.memory + MARGIN - sample.data.lower;
  sample.stream = malloc(sample.size + 1);

  unsigned char *next = sample.stream;
  for (int index = 0; index < sample.all.count; ++index)
    for (int byte = 0; byte < sample.all.entries[index].size; ++byte) {
      unsigned char *at = sample.base + sample.all.entries[index].displacement + byte;
      sample.overlaps |= *at != 0;
      *next++ = *at = noise(at - sample.memory);
    }
  return sample;
}

static void free_sample(struct sample *sample) {
  discard(&sample->element);
  free(sample->all.entries);
  free(sample->memory);
  free(sample->stream);
}

// Memory that was zero holds the first `scalars` of the map, and nothing else. Clears it again.
static void check_received(const struct sample *sample, int scalars) {
  for (int index = 0; index < scalars; ++index)
    for (int byte = 0; byte < sample->all.entries[index].size; ++byte) {
      unsigned char *at = sample->base + sample->all.entries[index].displacement + byte;
      AGREE(*at, noise(at - sample->memory));
      *at = 0;
    }
  for (size_t index = 0; index < sample->span; ++index) AGREE(sample->memory[index], 0);
}

TEST(sizes_and_bounds_are_those_of_the_map, .ranks = "1") {
  for (seed = 0; seed < scaled(20000); ++seed) {
    random_state = seed * 0x9e3779b97f4a7c15U;
    struct model model = random_type(1 + seed % 4);
    int expected_size = 0;
    const struct bounds data = data_bounds(&model, &expected_size);
    int size = -1;
    MPI_Aint lower = -1;
    MPI_Aint extent = -1;
    MPI_Type_size(model.type, &size);
    AGREE(size, expected_size);
    MPI_Type_get_extent(model.type, &lower, &extent);
    AGREE(lower, bounds_of(&model).lower);
    AGREE(extent, extent_of(&model));
    MPI_Type_get_true_extent(model.type, &lower, &extent);
    AGREE(lower, data.lower);
    AGREE(extent, data.upper - data.lower);
    discard(&model);
  }
}

TEST(packing_and_unpacking_follow_the_map, .ranks = "1") {
  int unpacked = 0;
  for (seed = 0; seed < scaled(8000); ++seed) {
    struct sample sample = make_sample(0);
    unsigned char *packed = malloc(sample.size + 2);
    int position = 1;
    packed[sample.size + 1] = 0;
    MPI_Pack(sample.base, sample.count, sample.element.type, packed, sample.size + 1, &position,
             MPI_COMM_SELF);
    AGREE(position, sample.size + 1);
    AGREE(memcmp(packed + 1, sample.stream, sample.size), 0);
    AGREE(packed[sample.size + 1], 0);
    if (!sample.overlaps) {
      memset(sample.memory, 0, sample.span);
      MPI_Unpack(packed, position, &(int){1}, sample.base, sample.count, sample.element.type,
                 MPI_COMM_SELF);
      check_received(&sample, sample.all.count);
      unpacked += sample.size > 0;
    }
    free(packed);
    free_sample(&sample);
  }
  CHECK_GT(unpacked, seed / 4);
}

TEST(external32_reverses_each_scalar_of_the_map, .ranks = "1") {
  for (seed = 0; seed < scaled(2000); ++seed) {
    struct sample sample = make_sample(0);
    unsigned char *packed = malloc(sample.size + 1);
    MPI_Aint position = 0;
    MPI_Pack_external("external32", sample.base, sample.count, sample.element.type, packed,
                      sample.size, &position);
    AGREE(position, sample.size);
    for (int index = 0, first = 0; index < sample.all.count; ++index) {
      const int size = sample.all.entries[index].size;
      for (int byte = 0; byte < size; ++byte)
        AGREE(packed[first + byte], sample.stream[first + size - 1 - byte]);
      first += size;
    }
    if (!sample.overlaps) {
      memset(sample.memory, 0, sample.span);
      MPI_Unpack_external("external32", packed, position, &(MPI_Aint){0}, sample.base, sample.count,
                          sample.element.type);
      check_received(&sample, sample.all.count);
    }
    free(packed);
    free_sample(&sample);
  }
}

// Each rank makes the same sample, and sends it to the next in each mix of typed and packed.
static void pass_on(struct sample *sample) {
  const int to = (world_rank + 1) % world_size;
  const int from = (world_rank + world_size - 1) % world_size;
  MPI_Datatype type = sample->element.type;
  MPI_Status status;
  unsigned char *other = calloc(sample->size + sample->span, 1);
  MPI_Sendrecv(sample->base, sample->count, type, to, 0, other, sample->size, MPI_PACKED, from, 0,
               MPI_COMM_WORLD, &status);
  AGREE(memcmp(other, sample->stream, sample->size), 0);

  if (!sample->overlaps && sample->size > 0) {
    memcpy(other, sample->memory, sample->span);
    memset(sample->memory, 0, sample->span);
    MPI_Sendrecv(other + (sample->base - sample->memory), sample->count, type, to, 0, sample->base,
                 sample->count, type, from, 0, MPI_COMM_WORLD, &status);
    check_received(sample, sample->all.count);

    const int scalars = between(0, sample->all.count);
    int bytes = 0;
    for (int index = 0; index < scalars; ++index) bytes += sample->all.entries[index].size;
    MPI_Sendrecv(sample->stream, bytes, MPI_PACKED, to, 0, sample->base, sample->count, type, from,
                 0, MPI_COMM_WORLD, &status);
    check_received(sample, scalars);
    int elements = -1;
    int count = -1;
    MPI_Get_elements(&status, type, &elements);
    AGREE(elements, scalars);
    MPI_Get_count(&status, type, &count);
    const int each = sample->element.count;
    AGREE(count, scalars % each ? MPI_UNDEFINED : scalars / each);
  }
  free(other);
}

static void pass_samples_on(int samples, int least_bytes) {
  for (seed = 0; seed < scaled(samples); ++seed) {
    struct sample sample = make_sample(least_bytes);
    pass_on(&sample);
    free_sample(&sample);
  }
}

TEST(short_messages_follow_the_map, .ranks = "1 2") { pass_samples_on(1500, 0); }

TEST(long_messages_follow_the_map, .ranks = "1 2") { pass_samples_on(80, 300000); }
