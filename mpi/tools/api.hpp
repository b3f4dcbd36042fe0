// The procedures of bindings/api/tools.api. They get the program's arguments as they are, and
// report errors with `refuse`.
#pragma once

#include "mpi/tools/callbacks.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi::tools {

// lifetime.cpp

// Holds the lock for one procedure, and first delivers the events that are due. Refuses unless the
// interface is initialised.
class Call {
public:
  Call();

private:
  explicit Call(MPI_T_cb_safety safety);

  progress::Locked inside_{"an MPI_T call"};
};

// The code for the exception that is being handled.
int current_error_code();

int init_thread(int required, int *provided);
void finalize();

// catalog.cpp
void enum_get_info(MPI_T_enum enumtype, int *num, char *name, int *name_len);
void enum_get_item(MPI_T_enum enumtype, int index, int *value, char *name, int *name_len);

// control.cpp
void cvar_get_num(int *num_cvar);
void cvar_get_info(int cvar_index, char *name, int *name_len, int *verbosity,
                   MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len,
                   int *bind, int *scope);
void cvar_get_index(const char *name, int *cvar_index);
void cvar_handle_alloc(int cvar_index, void *obj_handle, MPI_T_cvar_handle *handle, int *count);
void cvar_handle_free(MPI_T_cvar_handle *handle);
void cvar_read(MPI_T_cvar_handle handle, void *buf);
void cvar_write(MPI_T_cvar_handle handle, const void *buf);

// performance.cpp
void pvar_get_num(int *num_pvar);
void pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
                   MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len,
                   int *bind, int *readonly, int *continuous, int *atomic);
void pvar_get_index(const char *name, int var_class, int *pvar_index);
void pvar_session_create(MPI_T_pvar_session *session);
void pvar_session_free(MPI_T_pvar_session *session);
void pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void *obj_handle,
                       MPI_T_pvar_handle *handle, int *count);
void pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle);
void pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle);
void pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle);
void pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle);
void pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf);
void pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf);
void pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf);

// events.cpp
void source_get_num(int *num_sources);
void source_get_info(int source_index, char *name, int *name_len, char *desc, int *desc_len,
                     MPI_T_source_order *ordering, MPI_Count *ticks_per_second,
                     MPI_Count *max_ticks, MPI_Info *info);
void source_get_timestamp(int source_index, MPI_Count *timestamp);

void event_get_num(int *num_events);
void event_get_info(int event_index, char *name, int *name_len, int *verbosity,
                    MPI_Datatype *datatypes, MPI_Aint *displacements, int *num_elements,
                    MPI_T_enum *enumtype, MPI_Info *info, char *desc, int *desc_len, int *bind);
void event_get_index(const char *name, int *event_index);
void event_handle_alloc(int event_index, void *obj_handle, MPI_Info info,
                        MPI_T_event_registration *handle);
void event_handle_free(MPI_T_event_registration handle, void *user_data, FreeCallback callback);
void event_handle_get_info(MPI_T_event_registration handle, MPI_Info *info_used);
void event_handle_set_info(MPI_T_event_registration handle, MPI_Info info);
void event_register_callback(MPI_T_event_registration handle, MPI_T_cb_safety safety, MPI_Info info,
                             void *user_data, EventCallback callback);
void event_callback_get_info(MPI_T_event_registration handle, MPI_T_cb_safety safety,
                             MPI_Info *info_used);
void event_callback_set_info(MPI_T_event_registration handle, MPI_T_cb_safety safety,
                             MPI_Info info);
void event_set_dropped_handler(MPI_T_event_registration handle, DroppedCallback callback);
void event_read(MPI_T_event_instance instance, int element_index, void *buffer);
void event_copy(MPI_T_event_instance instance, void *buffer);
void event_get_timestamp(MPI_T_event_instance instance, MPI_Count *timestamp);
void event_get_source(MPI_T_event_instance instance, int *source_index);

// categories.cpp
void category_get_num(int *num_cat);
void category_get_info(int cat_index, char *name, int *name_len, char *desc, int *desc_len,
                       int *num_cvars, int *num_pvars, int *num_categories);
void category_get_num_events(int cat_index, int *num_events);
void category_get_index(const char *name, int *cat_index);
void category_get_cvars(int cat_index, int len, int *indices);
void category_get_pvars(int cat_index, int len, int *indices);
void category_get_events(int cat_index, int len, int *indices);
void category_get_categories(int cat_index, int len, int *indices);
void category_changed(int *update_number);

} // namespace weft::mpi::tools
#pragma GCC visibility pop

namespace weft::mpi {

// What the bindings call in place of each procedure above that returns nothing.
template <auto Procedure, class... Arguments> int tool(Arguments... arguments) try {
  const tools::Call call;
  Procedure(arguments...);
  return MPI_SUCCESS;
} catch (...) {
  return tools::current_error_code();
}

} // namespace weft::mpi
