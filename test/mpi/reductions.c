// Every predefined operation on every type that it is defined for.
#include "harness.h"

#include <complex.h>
#include <stdint.h>

// Long enough for several vectors and a remainder, and for wide types to be reduced in slices.
enum { COUNT = 331 };

// Small, of either sign or zero, so that each floating-point result is exact.
static int operand(int rank, int index) { return (index * (rank + 3) / (rank + 1) + rank) % 7 - 3; }

#define EXPECT(Type, type, op, value_of, combined)                                                 \
  do {                                                                                             \
    Type in[COUNT];                                                                                \
    Type out[COUNT];                                                                               \
    for (int index = 0; index < COUNT; ++index) in[index] = (Type)value_of(world_rank, index);     \
    MPI_Allreduce(in, out, COUNT, type, op, MPI_COMM_WORLD);                                       \
    for (int index = 0; index < COUNT; ++index) {                                                  \
      Type a = (Type)value_of(0, index);                                                           \
      for (int rank = 1; rank < world_size; ++rank) {                                              \
        const Type b = (Type)value_of(rank, index);                                                \
        a = (Type)(combined);                                                                      \
      }                                                                                            \
      if (out[index] != a) FAIL("%s on %s is wrong at %d", #op, name_of(type), index);             \
    }                                                                                              \
  } while (0)

static const char *name_of(MPI_Datatype type) {
  static char name[MPI_MAX_OBJECT_NAME];
  MPI_Type_get_name(type, name, &(int){0});
  return name;
}

static void check_refused(MPI_Datatype type, MPI_Op op) {
  long double in[4] = {0};
  long double out[4];
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK_ERROR(MPI_Allreduce(in, out, 1, type, op, MPI_COMM_WORLD), MPI_ERR_OP);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

#define ORDERED(Type, type)                                                                        \
  EXPECT(Type, type, MPI_SUM, operand, a + b);                                                     \
  EXPECT(Type, type, MPI_PROD, operand, 1U * a * b);                                               \
  EXPECT(Type, type, MPI_MIN, operand, a < b ? a : b);                                             \
  EXPECT(Type, type, MPI_MAX, operand, a > b ? a : b);                                             \
  check_refused(type, MPI_MINLOC)
#define BITWISE(Type, type)                                                                        \
  EXPECT(Type, type, MPI_BAND, operand, (a & b));                                                  \
  EXPECT(Type, type, MPI_BOR, operand, a | b);                                                     \
  EXPECT(Type, type, MPI_BXOR, operand, a ^ b)
#define LOGICAL(Type, type, value_of)                                                              \
  EXPECT(Type, type, MPI_LAND, value_of, (a && b));                                                \
  EXPECT(Type, type, MPI_LOR, value_of, a || b);                                                   \
  EXPECT(Type, type, MPI_LXOR, value_of, !a != !b)

// Each defines a function that checks the types which share a representation.
#define FAMILY(name, checks)                                                                       \
  static void name(const MPI_Datatype *types) {                                                    \
    for (; *types != MPI_DATATYPE_NULL; ++types) {                                                 \
      checks;                                                                                      \
    }                                                                                              \
  }
#define TYPES(...) ((MPI_Datatype[]){__VA_ARGS__, MPI_DATATYPE_NULL})

static int truth(int rank, int index) { return operand(rank, index) > 0; }
#define POINT(rank, index) (operand(rank, index) + operand(rank, (index) + 3) * I)

#define INTEGERS(name, Type)                                                                       \
  FAMILY(name, ORDERED(Type, *types); BITWISE(Type, *types); LOGICAL(Type, *types, operand))
#define REALS(name, Type) FAMILY(name, ORDERED(Type, *types); check_refused(*types, MPI_BOR))
#define LOGICALS(name, Type)                                                                       \
  FAMILY(name, LOGICAL(Type, *types, truth); check_refused(*types, MPI_SUM))
#define COMPLEXES(name, Type)                                                                      \
  FAMILY(name, EXPECT(Type, *types, MPI_SUM, POINT, a + b);                                        \
         EXPECT(Type, *types, MPI_PROD, POINT, (a * b)); check_refused(*types, MPI_MAX))

// clang-format off
INTEGERS(signed_8, int8_t) INTEGERS(unsigned_8, uint8_t)
INTEGERS(signed_16, int16_t) INTEGERS(unsigned_16, uint16_t)
INTEGERS(signed_32, int32_t) INTEGERS(unsigned_32, uint32_t)
INTEGERS(signed_64, int64_t) INTEGERS(unsigned_64, uint64_t)
INTEGERS(signed_128, __int128)
REALS(floats, float) REALS(doubles, double) REALS(long_doubles, long double)
LOGICALS(logicals_8, int8_t) LOGICALS(logicals_16, int16_t) LOGICALS(logicals_32, int32_t)
LOGICALS(logicals_64, int64_t) LOGICALS(logicals_128, __int128)
COMPLEXES(float_points, float complex) COMPLEXES(double_points, double complex)
COMPLEXES(long_double_points, long double complex)
FAMILY(bytes, BITWISE(uint8_t, *types); check_refused(*types, MPI_SUM))
#if defined __FLT16_MAX__ && !defined __clang__
#define HAS_HALF_AND_QUAD
REALS(halves, _Float16) COMPLEXES(half_points, _Float16 complex)
REALS(quads, _Float128) COMPLEXES(quad_points, _Float128 complex)
#endif

TEST(integers_have_arithmetic_bitwise_and_logical_operations, .ranks = "3") {
  // clang-format on
  signed_8(TYPES(MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INTEGER1));
  signed_16(TYPES(MPI_SHORT, MPI_INT16_T, MPI_INTEGER2));
  signed_32(TYPES(MPI_INT, MPI_INT32_T, MPI_INTEGER, MPI_INTEGER4));
  signed_64(
      TYPES(MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT));
  unsigned_8(TYPES(MPI_UNSIGNED_CHAR, MPI_UINT8_T));
  unsigned_16(TYPES(MPI_UNSIGNED_SHORT, MPI_UINT16_T));
  unsigned_32(TYPES(MPI_UNSIGNED, MPI_UINT32_T));
  unsigned_64(TYPES(MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T));
  signed_128(TYPES(MPI_INTEGER16));
  bytes(TYPES(MPI_BYTE));
}

TEST(logical_operations_look_at_the_whole_integer, .ranks = "1") {
  const MPI_Datatype types[] = {MPI_AINT, MPI_COUNT, MPI_OFFSET, MPI_INTEGER8};
  for (size_t i = 0; i < sizeof types / sizeof *types; ++i) {
    const int64_t left[] = {0, 5, INT64_C(1) << 40};
    int64_t right[] = {7, 0, 2};
    MPI_Reduce_local(left, right, 3, types[i], MPI_LAND);
    CHECK(right[0] == 0 && right[1] == 0 && right[2] == 1);
  }
}

TEST(logicals_have_logical_operations, .ranks = "3") {
  logicals_8(TYPES(MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL1));
  logicals_16(TYPES(MPI_LOGICAL2));
  logicals_32(TYPES(MPI_LOGICAL, MPI_LOGICAL4));
  logicals_64(TYPES(MPI_LOGICAL8));
  logicals_128(TYPES(MPI_LOGICAL16));
}

TEST(real_and_complex_numbers_have_arithmetic, .ranks = "3") {
  floats(TYPES(MPI_FLOAT, MPI_REAL, MPI_REAL4));
  doubles(TYPES(MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8));
  long_doubles(TYPES(MPI_LONG_DOUBLE));
  float_points(TYPES(MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8));
  double_points(
      TYPES(MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16));
  long_double_points(TYPES(MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX));
#ifdef HAS_HALF_AND_QUAD
  halves(TYPES(MPI_REAL2));
  half_points(TYPES(MPI_COMPLEX4));
  quads(TYPES(MPI_REAL16));
  quad_points(TYPES(MPI_COMPLEX32));
#endif
}

TEST(fortran_kinds_have_the_operations_of_their_types, .ranks = "3") {
  MPI_Datatype type;
  MPI_Type_create_f90_integer(4, &type);
  signed_16(TYPES(type));
  MPI_Type_create_f90_real(15, MPI_UNDEFINED, &type);
  doubles(TYPES(type));
  MPI_Type_create_f90_complex(6, 30, &type);
  float_points(TYPES(type));
}

// Indices fall as ranks rise, so among equal values the last rank's wins.
static int winner(int sign, int index) {
  int best = 0;
  for (int rank = 1; rank < world_size; ++rank)
    if (sign * operand(rank, index) >= sign * operand(best, index)) best = rank;
  return best;
}

#define LOCATE(Value, Index, type)                                                                 \
  for (int sign = -1; sign <= 1; sign += 2) {                                                      \
    struct {                                                                                       \
      Value value;                                                                                 \
      Index index;                                                                                 \
    } pairs[COUNT];                                                                                \
    for (int index = 0; index < COUNT; ++index) {                                                  \
      pairs[index].value = (Value)operand(world_rank, index);                                      \
      pairs[index].index = (Index)-world_rank;                                                     \
    }                                                                                              \
    MPI_Allreduce(MPI_IN_PLACE, pairs, COUNT, type, sign < 0 ? MPI_MINLOC : MPI_MAXLOC,            \
                  MPI_COMM_WORLD);                                                                 \
    for (int index = 0; index < COUNT; ++index) {                                                  \
      CHECK_EQ(pairs[index].value, operand(winner(sign, index), index));                           \
      CHECK_EQ(pairs[index].index, -winner(sign, index));                                          \
    }                                                                                              \
    check_refused(type, MPI_MAX);                                                                  \
  }

TEST(pairs_give_the_extreme_and_its_lowest_index, .ranks = "3") {
  for (int round = 0; round < 2; ++round) { // The second has shared memory.
    LOCATE(short, int, MPI_SHORT_INT)
    LOCATE(int, int, MPI_2INT)
    LOCATE(long, int, MPI_LONG_INT)
    LOCATE(float, int, MPI_FLOAT_INT)
    LOCATE(double, int, MPI_DOUBLE_INT)
    LOCATE(long double, int, MPI_LONG_DOUBLE_INT)
    LOCATE(int, int, MPI_2INTEGER)
    LOCATE(float, float, MPI_2REAL)
    LOCATE(double, double, MPI_2DOUBLE_PRECISION)
  }
}

TEST(some_types_and_operations_never_reduce, .ranks = "1") {
  check_refused(MPI_PACKED, MPI_BOR);
  check_refused(MPI_WCHAR, MPI_SUM);
  check_refused(MPI_INT, MPI_REPLACE);
  check_refused(MPI_INT, MPI_NO_OP);
}

static void subtract(void *in, void *in_out, MPI_Count *count, MPI_Datatype *type) {
  CHECK_EQ(*type, MPI_INT);
  for (MPI_Count index = 0; index < *count; ++index)
    ((int *)in_out)[index] = ((int *)in)[index] - ((int *)in_out)[index];
}

TEST(reduce_local_puts_its_input_on_the_left, .ranks = "1") {
  MPI_Op op;
  int commutes = -1;
  int values[] = {1, 2};
  MPI_Op_create_c(subtract, false, &op);
  MPI_Op_commutative(op, &commutes);
  CHECK_EQ(commutes, false);
  MPI_Reduce_local_c((int[]){10, 20}, values, 2, MPI_INT, op);
  CHECK(values[0] == 9 && values[1] == 18);
  MPI_Op_free(&op);
  CHECK_EQ(op, MPI_OP_NULL);
}

static void add_at_true_bound(void *in, void *in_out, int *count, MPI_Datatype *type) {
  MPI_Aint lower = 0;
  MPI_Type_get_true_extent(*type, &lower, &(MPI_Aint){0});
  CHECK_EQ(*count, 1);
  *(int *)MPI_Aint_add((MPI_Aint)in_out, lower) += *(int *)MPI_Aint_add((MPI_Aint)in, lower);
}

TEST(a_lower_bound_far_from_the_data_costs_no_memory, .ranks = "2 3", .memory_mib = 512) {
  int value = 1;
  MPI_Aint address = 0;
  MPI_Datatype absolute, type;
  MPI_Op op;
  MPI_Get_address(&value, &address);
  MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &absolute);
  MPI_Type_create_resized(absolute, 0, sizeof value, &type);
  MPI_Type_commit(&type);
  MPI_Op_create(add_at_true_bound, true, &op);
  MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, type, op, MPI_COMM_WORLD);
  CHECK_EQ(value, world_size);
}
