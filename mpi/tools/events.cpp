// The procedures for events and their sources.
#include "mpi/communicators/comm.hpp"
#include "mpi/tools/api.hpp"
#include "mpi/tools/catalog.hpp"
#include "mpi/tools/delivery.hpp"
#include "mpi/tools/lifetime.hpp"

namespace weft::mpi::tools {
namespace {

using Registrations = HandleTable<MPI_T_event_registration, std::shared_ptr<Registration>>;

Registration &registration_of(MPI_T_event_registration handle) {
  return *the<Registrations>()[handle];
}

// An instance lasts only for its callback.
const EventInstance &instance_of(MPI_T_event_instance handle) {
  if (handle == nullptr || static_cast<const void *>(handle) != current_event())
    refuse(MPI_T_ERR_INVALID_HANDLE);
  return *current_event();
}

std::span<const std::int64_t> values_of(const EventInstance &instance) {
  return {instance.values.data(), instance.registration->type->fields.size()};
}

void check_safety(MPI_T_cb_safety safety) {
  switch (safety) {
  case MPI_T_CB_REQUIRE_NONE:
  case MPI_T_CB_REQUIRE_MPI_RESTRICTED:
  case MPI_T_CB_REQUIRE_THREAD_SAFE:
  case MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE: return;
  }
  refuse(MPI_T_ERR_INVALID);
}

// With no communicator a tool hears of every context, also those of collectives.
std::optional<std::uint64_t> bound_context(const instruments::EventType &type,
                                           const void *obj_handle) {
  if (!type.concerns_context() || obj_handle == nullptr) return {};
  const Comm *comm = find<Comm>(*static_cast<const MPI_Comm *>(obj_handle));
  if (comm == nullptr) refuse(MPI_T_ERR_INVALID_HANDLE);
  return comm->context()->id;
}

} // namespace

void source_get_num(int *num_sources) { set_output(required(num_sources), sources.size()); }

void source_get_info(int source_index, char *name, int *name_len, char *desc, int *desc_len,
                     MPI_T_source_order *ordering, MPI_Count *ticks_per_second,
                     MPI_Count *max_ticks, MPI_Info *info) {
  const Source &source = at(sources, source_index);
  set_text_output(name, name_len, source.name);
  set_text_output(desc, desc_len, source.description);
  set_output(ordering, MPI_T_SOURCE_ORDERED);
  set_output(ticks_per_second, 1'000'000'000);
  set_output(max_ticks, INT64_MAX);
  set_info_output(info);
}

void source_get_timestamp(int source_index, MPI_Count *timestamp) {
  at(sources, source_index);
  *required(timestamp) = weft_now();
}

void event_get_num(int *num_events) {
  set_output(required(num_events), the<Catalog>().events.size());
}

void event_get_info(int event_index, char *name, int *name_len, int *verbosity,
                    MPI_Datatype *datatypes, MPI_Aint *displacements, int *num_elements,
                    MPI_T_enum *enumtype, MPI_Info *info, char *desc, int *desc_len, int *bind) {
  const EventKind &kind = at(the<Catalog>().events, event_index);
  const instruments::EventType &type = *kind.declared;
  if (num_elements != nullptr) {
    const int room = std::exchange(*num_elements, static_cast<int>(type.fields.size()));
    for (int index = 0; index < std::min(room, *num_elements); ++index) {
      if (datatypes != nullptr) datatypes[index] = MPI_INT64_T;
      if (displacements != nullptr) displacements[index] = index * MPI_Aint{sizeof(std::int64_t)};
    }
  }
  set_text_output(name, name_len, type.name);
  set_text_output(desc, desc_len, type.help);
  set_output(verbosity, verbosity_of(type));
  set_output(enumtype, kind.fields);
  set_output(bind, type.concerns_context() ? MPI_T_BIND_MPI_COMM : MPI_T_BIND_NO_OBJECT);
  set_info_output(info);
}

void event_get_index(const char *name, int *event_index) {
  *required(event_index) = index_of(the<Catalog>().events, required(name));
}

void event_handle_alloc(int event_index, void *obj_handle, MPI_Info info,
                        MPI_T_event_registration *handle) {
  const instruments::EventType &type = *at(the<Catalog>().events, event_index).declared;
  required(handle);
  check_info(info);
  const auto registration =
      std::make_shared<Registration>(Registration{&type, bound_context(type, obj_handle)});
  *handle = registration->handle = the<Registrations>().add(registration);
  subscribe(registration);
}

void event_handle_free(MPI_T_event_registration handle, void *user_data, FreeCallback callback) {
  const std::shared_ptr<Registration> registration = the<Registrations>()[handle];
  the<Registrations>().free(handle);
  unsubscribe(*registration, callback, user_data);
}

void event_handle_get_info(MPI_T_event_registration handle, MPI_Info *info_used) {
  registration_of(handle);
  set_info_output(required(info_used));
}

void event_handle_set_info(MPI_T_event_registration handle, MPI_Info info) {
  registration_of(handle);
  check_info(info);
}

void event_register_callback(MPI_T_event_registration handle, MPI_T_cb_safety safety, MPI_Info info,
                             void *user_data, EventCallback callback) {
  Registration &registration = registration_of(handle);
  check_safety(safety);
  check_info(info);
  if (callback)
    registration.handlers[safety] = {callback, user_data};
  else
    registration.handlers.erase(safety);
}

void event_callback_get_info(MPI_T_event_registration handle, MPI_T_cb_safety safety,
                             MPI_Info *info_used) {
  check_safety(safety);
  event_handle_get_info(handle, info_used);
}

void event_callback_set_info(MPI_T_event_registration handle, MPI_T_cb_safety safety,
                             MPI_Info info) {
  check_safety(safety);
  event_handle_set_info(handle, info);
}

void event_set_dropped_handler(MPI_T_event_registration handle, DroppedCallback callback) {
  registration_of(handle).on_dropped = callback;
}

void event_read(MPI_T_event_instance instance, int element_index, void *buffer) {
  const std::span values = values_of(instance_of(instance));
  store_value(buffer, at(values, element_index));
}

void event_copy(MPI_T_event_instance instance, void *buffer) {
  const std::span values = values_of(instance_of(instance));
  std::memcpy(required(buffer), values.data(), values.size_bytes());
}

void event_get_timestamp(MPI_T_event_instance instance, MPI_Count *timestamp) {
  *required(timestamp) = instance_of(instance).time_ns;
}

void event_get_source(MPI_T_event_instance instance, int *source_index) {
  *required(source_index) = instance_of(instance).source;
}

void free_registrations() {
  for (const auto &[handle, registration] : the<Registrations>()) unsubscribe(*registration);
  the<Registrations>().clear();
}

} // namespace weft::mpi::tools
