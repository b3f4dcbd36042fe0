/* The predefined callbacks, which in Open MPI's ABI are functions of the library. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int duplicate(void *owner, int keyval, void *extra, void *value, void **copy, int *flag) {
  *copy = value;
  *flag = 1;
  return 0;
}

static int copy_nothing(void *owner, int keyval, void *extra, void *value, void **copy, int *flag) {
  *flag = 0;
  return 0;
}

static int delete_nothing(void *owner, int keyval, void *value, void *extra) { return 0; }

#define EXPORT(name, function)                                                                     \
  __attribute__((visibility("default"), alias(#function))) __typeof__(function) name
#define EXPORT_CALLBACKS(prefix)                                                                   \
  EXPORT(prefix##_DUP_FN, duplicate);                                                              \
  EXPORT(prefix##_NULL_COPY_FN, copy_nothing);                                                     \
  EXPORT(prefix##_NULL_DELETE_FN, delete_nothing)

EXPORT_CALLBACKS(OMPI_C_MPI);
EXPORT_CALLBACKS(OMPI_C_MPI_COMM);
EXPORT_CALLBACKS(OMPI_C_MPI_TYPE);
EXPORT_CALLBACKS(OMPI_C_MPI_WIN);
