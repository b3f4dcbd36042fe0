// What components that were built against version 1 of the SDK rely on, on 64-bit Linux. This file
// compiles and links only while all of that holds. Lines are added, and never changed or removed.
//
// A struct with no SIZE may grow at its end: it has a struct_size, or only Weft makes it.
#include <weft/accelerator.h>
#include <weft/adapters.h>
#include <weft/base.h>
#include <weft/boot.h>
#include <weft/btl.h>
#include <weft/coll.h>
#include <weft/component.h>
#include <weft/endpoint.h>
#include <weft/events.h>
#include <weft/failures.h>
#include <weft/host.h>
#include <weft/io.h>
#include <weft/layout.h>
#include <weft/osc.h>
#include <weft/params.h>
#include <weft/peers.h>
#include <weft/pml.h>
#include <weft/progress.h>
#include <weft/report.h>
#include <weft/tool.h>

#define SAME(one, other) __builtin_types_compatible_p(__typeof__(one), __typeof__(other))
#define VALUE(name, value) _Static_assert((name) == (value), #name " has changed")
#define TYPE(name, type) _Static_assert(SAME(name, type), #name " has changed")
#define SIZE(name, size) VALUE(sizeof(name), size)
#define MEMBER(name, offset, member, type)                                                         \
  VALUE(offsetof(name, member), offset);                                                           \
  TYPE(((name *)0)->member, type)
#define FUNCTION(name, type)                                                                       \
  TYPE(name, type);                                                                                \
  __typeof__(name) *const linked_##name = name

// tool.h, and the places of report.h
VALUE(WEFT_NO_RANK, -3);
SIZE(weft_place, 256);
MEMBER(weft_place, 0, module, char[248]);
MEMBER(weft_place, 248, offset, uint64_t);
SIZE(weft_data, 32);
MEMBER(weft_data, 0, buffer, weft_buffer);
MEMBER(weft_data, 24, type, weft_type *);
SIZE(weft_side, 40);
MEMBER(weft_side, 0, data, weft_data);
MEMBER(weft_side, 32, rank, int32_t);
MEMBER(weft_side, 36, tag, int32_t);
SIZE(weft_object, 16);
MEMBER(weft_object, 0, kind, const char *);
MEMBER(weft_object, 8, handle, weft_object_id);
SIZE(weft_completion, 32);
MEMBER(weft_completion, 0, request, weft_object_id);
MEMBER(weft_completion, 8, source, int32_t);
MEMBER(weft_completion, 12, tag, int32_t);
MEMBER(weft_completion, 16, size, uint64_t);
MEMBER(weft_completion, 24, is_cancelled, bool);
MEMBER(weft_call, 0, struct_size, size_t);
MEMBER(weft_call, 8, name, const char *);
MEMBER(weft_call, 16, caller, const void *);
MEMBER(weft_call, 24, context, const weft_context *);
MEMBER(weft_call, 32, send, weft_side);
MEMBER(weft_call, 72, receive, weft_side);
MEMBER(weft_call, 112, window, weft_object_id);
MEMBER(weft_call, 120, window_memory, weft_buffer);
MEMBER(weft_call, 144, target_rank, int32_t);
MEMBER(weft_call, 152, target, weft_data);
MEMBER(weft_call, 184, is_exclusive, bool);
MEMBER(weft_call, 192, requests, const weft_object_id *);
MEMBER(weft_call, 200, request_count, size_t);
MEMBER(weft_call, 208, message, weft_object_id);
MEMBER(weft_call, 216, freed, weft_object);
MEMBER(weft_call, 232, failed, bool);
MEMBER(weft_call, 240, made, weft_object);
MEMBER(weft_call, 256, new_request, weft_object_id);
MEMBER(weft_call, 264, completions, const weft_completion *);
MEMBER(weft_call, 272, completion_count, size_t);
MEMBER(weft_call, 280, was_in_vain, bool);
MEMBER(weft_call, 284, partitioned_rank, int32_t);
MEMBER(weft_call, 288, partitioned_size, uint64_t);
MEMBER(weft_call, 296, ends_no_epoch, bool);
MEMBER(weft_call, 297, begins_no_epoch, bool);
MEMBER(weft_collective, 0, struct_size, size_t);
MEMBER(weft_collective, 8, call, const weft_coll_call *);
MEMBER(weft_collective, 16, send_type, weft_type *);
MEMBER(weft_collective, 24, receive_type, weft_type *);
MEMBER(weft_collective, 32, operation, const char *);
MEMBER(weft_collective, 40, has_two_sides, bool);
MEMBER(weft_tool, 0, struct_size, size_t);
MEMBER(weft_tool, 8, enter, void (*)(const weft_call *));
MEMBER(weft_tool, 16, collective, void (*)(const weft_call *, const weft_collective *));
MEMBER(weft_tool, 24, leave, void (*)(const weft_call *));
MEMBER(weft_tool, 32, finish, void (*)(void));
MEMBER(weft_tool, 40, start, void (*)(const weft_job *));
MEMBER(weft_tool, 48, waiting, void (*)(weft_waiter *, bool));
MEMBER(weft_tool, 56, algorithm, void (*)(const weft_coll_call *, const char *, const char *));
MEMBER(weft_tool, 64, control, void (*)(int));
MEMBER(weft_tool, 72, abort, void (*)(bool));
MEMBER(weft_tool, 80, accepts_shared_requests, bool);
MEMBER(weft_tool, 81, ignores_vain_tests, bool);
MEMBER(weft_tool, 88, remark, weft_remark (*)(const weft_transfer *));
SIZE(weft_remark, 16);
MEMBER(weft_remark, 0, text, const char *);
MEMBER(weft_remark, 8, caller, const void *);
FUNCTION(weft_is_in_call, bool(void));
FUNCTION(weft_is_waiting, bool(void));
FUNCTION(weft_tell_algorithm, bool(const weft_coll_call *, const char *, const char *));
FUNCTION(weft_visit_counters,
         void(void (*)(void *, const char *, const char *, uint64_t, bool), void *));
FUNCTION(weft_param_named, const weft_param *(const char *));
FUNCTION(weft_look_up_places, void(const weft_place *, size_t));
FUNCTION(weft_place_of, weft_place(const void *));
FUNCTION(weft_place_in_words, const char *(const weft_place *));
FUNCTION(weft_type_retain, void(weft_type *));
FUNCTION(weft_type_release, void(weft_type *));
FUNCTION(weft_type_name, const char *(weft_type *));
FUNCTION(weft_type_signature, uint64_t(const weft_type *, uint64_t));
FUNCTION(weft_count_polling_as_waiting, void(int64_t));

// accelerator.h
SIZE(weft_device_runs, 32);
MEMBER(weft_device_runs, 0, address, uintptr_t);
MEMBER(weft_device_runs, 8, size, size_t);
MEMBER(weft_device_runs, 16, stride, ptrdiff_t);
MEMBER(weft_device_runs, 24, count, size_t);
SIZE(weft_device_copy, 32);
MEMBER(weft_device_copy, 0, runs, const weft_device_runs *);
MEMBER(weft_device_copy, 8, list_length, size_t);
MEMBER(weft_device_copy, 16, packed, void *);
MEMBER(weft_device_copy, 24, to_runs, bool);
SIZE(weft_device_allocation, 32);
MEMBER(weft_device_allocation, 0, base, uintptr_t);
MEMBER(weft_device_allocation, 8, size, size_t);
MEMBER(weft_device_allocation, 16, id, uint64_t);
MEMBER(weft_device_allocation, 24, context, uint64_t);
SIZE(weft_device_handle, 64);
MEMBER(weft_device_handle, 0, bytes, unsigned char[64]);
MEMBER(weft_accelerator, 0, struct_size, size_t);
MEMBER(weft_accelerator, 8, restrictors, const char *);
MEMBER(weft_accelerator, 16, owns, bool (*)(const void *));
MEMBER(weft_accelerator, 24, start_copy, weft_result (*)(const weft_device_copy *, void **));
MEMBER(weft_accelerator, 32, finish_copy, weft_result (*)(void *));
MEMBER(weft_accelerator, 40, pin, void (*)(void *, size_t));
MEMBER(weft_accelerator, 48, allocation_of,
       weft_result (*)(const void *, weft_device_allocation *));
MEMBER(weft_accelerator, 56, export_allocation,
       weft_result (*)(const weft_device_allocation *, weft_device_handle *));
MEMBER(weft_accelerator, 64, map,
       weft_result (*)(const weft_device_handle *, const void *, void **));
MEMBER(weft_accelerator, 72, unmap, void (*)(void *));
FUNCTION(weft_is_on_device, bool(const void *));
FUNCTION(weft_device_byte_layout, const weft_layout *(void));
FUNCTION(weft_copy_device_runs, void(const weft_device_copy *));

// adapters.h
FUNCTION(weft_order_adapters, void(const char *const *, size_t, uint32_t *));

// base.h
VALUE(WEFT_OK, 0);
VALUE(WEFT_PENDING, 1);
VALUE(WEFT_DECLINED, 2);
VALUE(WEFT_FAILED, 3);
VALUE(WEFT_TRUNCATED, 4);
VALUE(WEFT_CANCELLED, 5);
VALUE(WEFT_PEER_FAILED, 6);
VALUE(WEFT_REVOKED, 7);
TYPE(weft_peer, int32_t);
FUNCTION(weft_because, weft_result(weft_result, const char *, ...));
FUNCTION(weft_last_error, const char *(void));

// boot.h
MEMBER(weft_job, 0, struct_size, size_t);
MEMBER(weft_job, 8, name, const char *);
MEMBER(weft_job, 16, rank, int32_t);
MEMBER(weft_job, 20, size, int32_t);
MEMBER(weft_job, 24, app_number, int32_t);
MEMBER(weft_job, 28, universe_size, int32_t);
MEMBER(weft_job, 32, host_of_rank, const int32_t *);
MEMBER(weft_job, 40, supervised, bool);
MEMBER(weft_job, 44, launcher_pid, int32_t);
MEMBER(weft_job, 48, parent, const char *);
MEMBER(weft_job, 56, seed, const uint8_t *);
VALUE(WEFT_SEED_SIZE, 24);
VALUE(WEFT_STAGE_UNKNOWN, 0);
VALUE(WEFT_STAGE_ANNOUNCED, 1);
VALUE(WEFT_STAGE_GONE, 2);
MEMBER(weft_launch, 0, struct_size, size_t);
MEMBER(weft_launch, 8, size, int32_t);
MEMBER(weft_launch, 16, command, char *const *);
MEMBER(weft_launch, 24, hosts, const char *);
MEMBER(weft_launch, 32, parent, const char *);
MEMBER(weft_boot, 0, struct_size, size_t);
MEMBER(weft_boot, 8, job, const weft_job *(*)(void));
MEMBER(weft_boot, 16, put, weft_result (*)(const char *, const void *, size_t));
MEMBER(weft_boot, 24, fence, weft_result (*)(weft_task *));
MEMBER(weft_boot, 32, get, weft_result (*)(int32_t, const char *, const void **, size_t *));
MEMBER(weft_boot, 40, tell, weft_result (*)(const char *));
MEMBER(weft_boot, 48, abort, void (*)(int, const char *));
MEMBER(weft_boot, 56, spawn, weft_result (*)(const weft_launch *));
MEMBER(weft_boot, 64, publish, weft_result (*)(const char *, const char *));
MEMBER(weft_boot, 72, unpublish, weft_result (*)(const char *));
MEMBER(weft_boot, 80, look_up, weft_result (*)(const char *, const char **));
MEMBER(weft_boot, 88, announce, weft_result (*)(bool));
MEMBER(weft_boot, 96, stage_of, weft_result (*)(int32_t, weft_stage *));
MEMBER(weft_boot, 104, fence_was_whole, bool (*)(void));

// btl.h
TYPE(weft_handler_id, uint8_t);
TYPE(weft_key, uint64_t);
SIZE(weft_copy, 40);
MEMBER(weft_copy, 0, local, void *);
MEMBER(weft_copy, 8, remote, uint64_t);
MEMBER(weft_copy, 16, size, size_t);
MEMBER(weft_copy, 24, key, weft_key);
MEMBER(weft_copy, 32, done, void (*)(weft_copy *, weft_result));
SIZE(weft_link_limits, 16);
MEMBER(weft_link_limits, 0, eager_limit, size_t);
MEMBER(weft_link_limits, 8, max_message, size_t);
MEMBER(weft_btl, 0, struct_size, size_t);
MEMBER(weft_btl, 8, reach, weft_result (*)(weft_peer, weft_link **, weft_link_limits *));
MEMBER(weft_btl, 16, reserve, void *(*)(weft_link *, size_t));
MEMBER(weft_btl, 24, commit, void (*)(weft_link *, weft_handler_id, size_t, unsigned int));
MEMBER(weft_btl, 32, send,
       bool (*)(weft_link *, weft_handler_id, const void *, size_t, const void *, size_t,
                unsigned int));
MEMBER(weft_btl, 40, poll, bool (*)(void));
MEMBER(weft_btl, 48, arm, void (*)(void));
MEMBER(weft_btl, 56, disarm, void (*)(void));
MEMBER(weft_btl, 64, expose,
       weft_result (*)(weft_link *, void *, size_t, unsigned int, weft_key *));
MEMBER(weft_btl, 72, conceal, void (*)(weft_link *, weft_key));
MEMBER(weft_btl, 80, read, weft_result (*)(weft_link *, weft_copy *));
MEMBER(weft_btl, 88, write, weft_result (*)(weft_link *, weft_copy *));
MEMBER(weft_btl, 96, forget, void (*)(weft_peer));
MEMBER(weft_btl, 104, face_other_hosts, void (*)(void));
MEMBER(weft_btl, 112, expose_attended, weft_result (*)(weft_link *, void *, size_t, weft_key *));
MEMBER(weft_btl, 120, is_flushed, bool (*)(void));
MEMBER(weft_btl, 128, copies, unsigned int (*)(weft_link *));
MEMBER(weft_btl, 136, shares_memory, bool);
MEMBER(weft_btl, 144, plan_pipeline, weft_pipeline (*)(weft_link *, const void *, size_t));
MEMBER(weft_btl, 152, idle_until_reached, bool);
MEMBER(weft_btl, 160, interrupt, void (*)(weft_link *));
MEMBER(weft_btl, 168, sever, void (*)(weft_peer));
MEMBER(weft_btl, 176, watch, weft_result (*)(weft_peer));
MEMBER(weft_btl, 184, expect_send, void (*)(weft_link *));
MEMBER(weft_btl, 192, poll_is_slow, bool);
FUNCTION(weft_btl_interrupted, void(void));
FUNCTION(weft_coll_fingerprint, uint32_t(const weft_context *, int32_t));
FUNCTION(weft_coll_compare, void(const weft_context *, int32_t, weft_peer, uint32_t));
FUNCTION(weft_coll_compare_ended, void(const weft_context *, weft_peer, uint32_t, uint32_t));
FUNCTION(weft_btl_unreachable, void(weft_peer, const char *));
FUNCTION(weft_raise_locked_memory_limit, void(void));
FUNCTION(weft_endpoint_interrupt, void(weft_endpoint *));
SIZE(weft_pipeline, 24);
MEMBER(weft_pipeline, 0, size, size_t);
MEMBER(weft_pipeline, 8, first_size, size_t);
MEMBER(weft_pipeline, 16, fragment_size, size_t);
VALUE(WEFT_TURN_GOES_ON, 0);
VALUE(WEFT_TURN_ENDS, 1);
FUNCTION(weft_btl_deliver, weft_turn(weft_peer, weft_handler_id, const void *, size_t));
FUNCTION(weft_btl_destination, void *(weft_peer, weft_handler_id, size_t));
FUNCTION(weft_btl_ready, void(weft_peer));
SIZE(weft_route, 40);
MEMBER(weft_route, 0, btl, const weft_btl *);
MEMBER(weft_route, 8, link, weft_link *);
MEMBER(weft_route, 16, limits, weft_link_limits);
MEMBER(weft_route, 32, name, const char *);
FUNCTION(weft_route_to, const weft_route *(weft_peer));
TYPE(weft_handler, weft_turn (*)(weft_peer, const void *, size_t));
FUNCTION(weft_handle, void(weft_handler_id, weft_handler));
FUNCTION(weft_handle_anywhere, void(weft_handler_id, weft_handler));
FUNCTION(weft_stand_in_begin, void(void));
FUNCTION(weft_stand_in_end, void(void));
FUNCTION(weft_on_ready, void(void (*)(weft_peer)));
FUNCTION(weft_on_forget, void(void (*)(weft_peer)));
VALUE(WEFT_SEND_MAY_HOLD, 1);
VALUE(WEFT_SEND_UNHURRIED, 8);
VALUE(WEFT_SEND_FRAGMENTS_FOLLOW, 2);
VALUE(WEFT_SEND_FRAGMENTS_STAY, 4);
VALUE(WEFT_ACCESS_READ, 1);
VALUE(WEFT_ACCESS_WRITE, 2);
VALUE(WEFT_MAX_HEADER, 64);
VALUE(WEFT_MAX_EAGER, 67108864);
VALUE(WEFT_MIN_MESSAGE, 1024);
VALUE(WEFT_COPY_ONE_SIDED_READ, 1);
VALUE(WEFT_COPY_TWO_SIDED_READ, 2);
VALUE(WEFT_COPY_ONE_SIDED_WRITE, 4);
VALUE(WEFT_COPY_TWO_SIDED_WRITE, 8);
VALUE(WEFT_COPY_ANY_READ, 3);
VALUE(WEFT_COPY_ANY_WRITE, 12);

// endpoint.h
MEMBER(weft_endpoint, 0, route, weft_route);
MEMBER(weft_endpoint, 40, messages_sent, uint64_t);
MEMBER(weft_endpoint, 48, messages_received, uint64_t);
MEMBER(weft_endpoint, 56, backlog_length, size_t);
MEMBER(weft_endpoint, 64, peer, weft_peer);
MEMBER(weft_endpoint, 68, copies, unsigned int);
MEMBER(weft_endpoint, 72, has_failed, bool);
SIZE(weft_sender, 32);
MEMBER(weft_sender, 0, resume, void (*)(weft_sender *));
MEMBER(weft_sender, 8, client, void *);
MEMBER(weft_sender, 16, previous, weft_sender *);
MEMBER(weft_sender, 24, next, weft_sender *);
SIZE(weft_region, 32);
MEMBER(weft_region, 0, id, uint64_t);
MEMBER(weft_region, 8, address, uint64_t);
MEMBER(weft_region, 16, key, weft_key);
MEMBER(weft_region, 24, transport, uint32_t);
MEMBER(weft_region, 28, direct_access, uint32_t);
SIZE(weft_exposure, 56);
MEMBER(weft_exposure, 0, buffer, weft_buffer);
MEMBER(weft_exposure, 24, access, unsigned int);
MEMBER(weft_exposure, 28, flags, unsigned int);
MEMBER(weft_exposure, 32, on_sent, void (*)(void *, uint64_t, void *));
MEMBER(weft_exposure, 40, client, void *);
MEMBER(weft_exposure, 48, item, void *);
SIZE(weft_bulk, 144);
MEMBER(weft_bulk, 0, local, weft_buffer);
MEMBER(weft_bulk, 24, size, size_t);
MEMBER(weft_bulk, 32, remote, weft_region);
MEMBER(weft_bulk, 64, remote_offset, uint64_t);
MEMBER(weft_bulk, 72, done, void (*)(weft_bulk *));
MEMBER(weft_bulk, 80, by_fragments, bool);
MEMBER(weft_bulk, 88, copy, weft_copy);
MEMBER(weft_bulk, 128, endpoint, weft_endpoint *);
MEMBER(weft_bulk, 136, access, unsigned int);
MEMBER(weft_bulk, 140, skipped, uint32_t);
FUNCTION(weft_endpoint_to, weft_endpoint *(weft_peer));
FUNCTION(weft_may_share_memory, bool(weft_peer));
FUNCTION(weft_peer_rules_out_shared_memory, bool(weft_peer));
FUNCTION(weft_endpoint_handle, void(weft_handler_id, weft_handler, unsigned int));
FUNCTION(weft_endpoint_post, void(weft_endpoint *, weft_handler_id, const void *, size_t,
                                  const void *, size_t, unsigned int, weft_level *));
FUNCTION(weft_endpoint_enqueue, void(weft_endpoint *, weft_sender *));
FUNCTION(weft_endpoint_dequeue, void(weft_endpoint *, weft_sender *));
FUNCTION(weft_expose, weft_region(weft_endpoint *, const weft_exposure *));
FUNCTION(weft_exposure_of, const weft_exposure *(weft_endpoint *, uint64_t));
FUNCTION(weft_conceal, void(weft_endpoint *, uint64_t));
FUNCTION(weft_visit_exposures,
         void(weft_endpoint *, void (*)(void *, const weft_exposure *), void *));
FUNCTION(weft_bulk_read, bool(weft_endpoint *, weft_bulk *));
FUNCTION(weft_bulk_write, bool(weft_endpoint *, weft_bulk *));
FUNCTION(weft_bulk_read_rest, bool(weft_endpoint *, weft_bulk *, uint32_t));
FUNCTION(weft_endpoint_send_fragments,
         void(weft_endpoint *, weft_handler_id, const weft_buffer *, weft_pipeline));
FUNCTION(weft_endpoint_place, void(weft_handler_id, void *(*)(weft_peer, size_t)));
VALUE(WEFT_HANDLE_ANYWHERE, 1);
VALUE(WEFT_PIPELINE_FROM, 12288);
VALUE(WEFT_GATHER_FROM, 512);
VALUE(WEFT_EXPOSE_NO_KEY, 1);
VALUE(WEFT_EXPOSE_ATTENDED, 2);

// coll.h
MEMBER(weft_team, 0, context, weft_context *);
MEMBER(weft_team, 8, context_ranks, const int32_t *);
MEMBER(weft_team, 16, rank, int32_t);
MEMBER(weft_team, 20, size, int32_t);
MEMBER(weft_team, 24, own_side, weft_team *);
FUNCTION(weft_team_select, weft_team *(const weft_team *, const int32_t *, int32_t));
FUNCTION(weft_team_free, void(weft_team *));
FUNCTION(weft_team_prefetch_hint, const void **(weft_team *));
VALUE(WEFT_COLL_BARRIER, 0);
VALUE(WEFT_COLL_BCAST, 1);
VALUE(WEFT_COLL_GATHER, 2);
VALUE(WEFT_COLL_GATHERV, 3);
VALUE(WEFT_COLL_SCATTER, 4);
VALUE(WEFT_COLL_SCATTERV, 5);
VALUE(WEFT_COLL_ALLGATHER, 6);
VALUE(WEFT_COLL_ALLGATHERV, 7);
VALUE(WEFT_COLL_ALLTOALL, 8);
VALUE(WEFT_COLL_ALLTOALLV, 9);
VALUE(WEFT_COLL_REDUCE, 10);
VALUE(WEFT_COLL_ALLREDUCE, 11);
VALUE(WEFT_COLL_REDUCE_SCATTER, 12);
VALUE(WEFT_COLL_SCAN, 13);
VALUE(WEFT_COLL_EXSCAN, 14);
VALUE(WEFT_COLL_NEIGHBOURS, 15);
SIZE(weft_blocks, 32);
MEMBER(weft_blocks, 0, buffer, weft_buffer);
MEMBER(weft_blocks, 24, each, const weft_buffer *);
SIZE(weft_neighbours, 24);
MEMBER(weft_neighbours, 0, sources, const int32_t *);
MEMBER(weft_neighbours, 8, destinations, const int32_t *);
MEMBER(weft_neighbours, 16, source_count, int32_t);
MEMBER(weft_neighbours, 20, destination_count, int32_t);
MEMBER(weft_coll_call, 0, struct_size, size_t);
MEMBER(weft_coll_call, 8, team, weft_team *);
MEMBER(weft_coll_call, 16, kind, weft_coll_kind);
MEMBER(weft_coll_call, 20, flags, uint32_t);
MEMBER(weft_coll_call, 24, tag, int32_t);
MEMBER(weft_coll_call, 28, root, int32_t);
MEMBER(weft_coll_call, 32, send, weft_blocks);
MEMBER(weft_coll_call, 64, receive, weft_blocks);
MEMBER(weft_coll_call, 96, in_place, bool);
MEMBER(weft_coll_call, 104, reduction, const weft_reduction *);
MEMBER(weft_coll_call, 112, neighbours, const weft_neighbours *);
MEMBER(weft_coll_call, 120, depth, int32_t);
MEMBER(weft_coll_call, 124, result, weft_result);
MEMBER(weft_coll_call, 128, done, void (*)(weft_coll_call *));
MEMBER(weft_coll_call, 136, caller_state, void *);
MEMBER(weft_coll_call, 144, needs, void (*)(const weft_coll_call *, weft_need_visitor, void *));
MEMBER(weft_coll_call, 152, component_state, void *);
MEMBER(weft_coll_call, 160, fingerprint, uint32_t);
MEMBER(weft_coll, 0, struct_size, size_t);
MEMBER(weft_coll, 8, join, weft_result (*)(weft_team *, void **));
MEMBER(weft_coll, 16, leave, void (*)(void *));
MEMBER(weft_coll, 24, start, weft_result (*)(weft_coll_call *, void *));
MEMBER(weft_coll, 32, forget, void (*)(void *, int32_t));
MEMBER(weft_coll, 40, tolerates_failures, bool);
FUNCTION(weft_coll_start, weft_result(weft_coll_call *));
SIZE(weft_team_message, 64);
MEMBER(weft_team_message, 0, buffer, weft_buffer);
MEMBER(weft_team_message, 24, context, weft_context *);
MEMBER(weft_team_message, 32, rank, int32_t);
MEMBER(weft_team_message, 36, tag, int32_t);
MEMBER(weft_team_message, 40, kind, weft_transfer_kind);
MEMBER(weft_team_message, 48, outcome, weft_result *);
MEMBER(weft_team_message, 56, must_fill, bool);
SIZE(weft_batch_slot, 184);
SIZE(weft_batch, 24);
MEMBER(weft_batch, 0, slots, weft_batch_slot *);
MEMBER(weft_batch, 8, used, int32_t);
MEMBER(weft_batch, 12, pending, int32_t);
MEMBER(weft_batch, 16, done, void (*)(weft_batch *));
FUNCTION(weft_batch_add, void(weft_batch *, const weft_team_message *));
FUNCTION(weft_batch_needs, void(const weft_batch *, weft_need_visitor, void *));
VALUE(WEFT_ROOT_HERE, -1);
VALUE(WEFT_ROOT_BESIDE, -2);
VALUE(WEFT_COLL_ORDERED, 1);
VALUE(WEFT_COLL_BLOCKING, 2);
VALUE(WEFT_COLL_PERSISTENT, 4);

// component.h
MEMBER(weft_component, 0, struct_size, size_t);
MEMBER(weft_component, 8, kind, const char *);
MEMBER(weft_component, 16, name, const char *);
MEMBER(weft_component, 24, version, const char *);
MEMBER(weft_component, 32, summary, const char *);
MEMBER(weft_component, 40, priority, int32_t);
MEMBER(weft_component, 48, interface, const void *);
MEMBER(weft_component, 56, declare, void (*)(weft_scope *));
MEMBER(weft_component, 64, query, weft_result (*)(void));
MEMBER(weft_component, 72, open, weft_result (*)(void));
MEMBER(weft_component, 80, close, void (*)(void));

// events.h
MEMBER(weft_event, 0, struct_size, size_t);
MEMBER(weft_event, 8, name, const char *);
MEMBER(weft_event, 16, help, const char *);
MEMBER(weft_event, 24, fields, const char *);
MEMBER(weft_event, 32, heard, bool);
FUNCTION(weft_declare_event, void(weft_scope *, weft_event *));
FUNCTION(weft_raise, void(const weft_event *, const int64_t *, size_t));
VALUE(WEFT_MAX_EVENT_FIELDS, 8);

// host.h
MEMBER(weft_traits, 0, shared_cache_size, size_t);
MEMBER(weft_traits, 8, clustered_cache, bool);
MEMBER(weft_traits, 9, line_demotion, bool);
MEMBER(weft_traits, 10, vector_copy, bool);
MEMBER(weft_traits, 11, string_copy, bool);
MEMBER(weft_traits, 12, wide_copy, bool);
MEMBER(weft_traits, 13, slow_distances, bool);
VALUE(WEFT_STRING_COPY, 2560);
VALUE(WEFT_SLOW_DISTANCES_FROM, 2048);
FUNCTION(weft_host_traits, const weft_traits *(void));
VALUE(WEFT_LONG_COPY, 512);
FUNCTION(weft_memcpy_long, void(void *, const void *, size_t));
FUNCTION(weft_memmove_long, void(void *, const void *, size_t));
FUNCTION(weft_memcpy_to_shared, void(void *, const void *, size_t));
FUNCTION(weft_memcpy_from_shared, void(void *, const void *, size_t));
FUNCTION(weft_memcpy_nontemporal, void(void *, const void *, size_t));
FUNCTION(weft_gather_nontemporal, void(void *, const void *, size_t, const void *, size_t));

// io.h
SIZE(weft_view, 32);
MEMBER(weft_view, 0, displacement, int64_t);
MEMBER(weft_view, 8, tile, const weft_layout *);
MEMBER(weft_view, 16, tile_runs, int64_t);
MEMBER(weft_view, 24, ascending, bool);
SIZE(weft_runs, 32);
MEMBER(weft_runs, 0, offset, int64_t);
MEMBER(weft_runs, 8, size, int64_t);
MEMBER(weft_runs, 16, count, int64_t);
MEMBER(weft_runs, 24, stride, int64_t);
FUNCTION(weft_view_offset, int64_t(const weft_view *, int64_t));
FUNCTION(weft_view_position, int64_t(const weft_view *, int64_t, int64_t, int64_t));
FUNCTION(weft_runs_gather, void(void *, const void *, int64_t, const weft_runs *));
FUNCTION(weft_runs_scatter, void(const void *, void *, int64_t, const weft_runs *));
SIZE(weft_io_error, 8);
MEMBER(weft_io_error, 0, number, int32_t);
MEMBER(weft_io_error, 4, rank, int32_t);
SIZE(weft_hint, 16);
MEMBER(weft_hint, 0, key, const char *);
MEMBER(weft_hint, 8, value, const char *);
MEMBER(weft_io_opening, 0, struct_size, size_t);
MEMBER(weft_io_opening, 8, team, weft_team *);
MEMBER(weft_io_opening, 16, tag, int32_t);
MEMBER(weft_io_opening, 20, mode, uint32_t);
MEMBER(weft_io_opening, 24, name, const char *);
MEMBER(weft_io_opening, 32, hints, const weft_hint *);
MEMBER(weft_io_opening, 40, hint_count, size_t);
MEMBER(weft_io_transfer, 0, struct_size, size_t);
MEMBER(weft_io_transfer, 8, file, weft_file *);
MEMBER(weft_io_transfer, 16, view, weft_view);
MEMBER(weft_io_transfer, 48, position, int64_t);
MEMBER(weft_io_transfer, 56, buffer, weft_buffer);
MEMBER(weft_io_transfer, 80, writes, bool);
MEMBER(weft_io_transfer, 81, atomic, bool);
MEMBER(weft_io_transfer, 82, collective, bool);
MEMBER(weft_io_transfer, 83, more, bool);
MEMBER(weft_io_transfer, 84, tags, int32_t[2]);
MEMBER(weft_io_transfer, 96, moved, int64_t);
MEMBER(weft_io_transfer, 104, error, weft_io_error);
MEMBER(weft_io_transfer, 112, done, void (*)(weft_io_transfer *));
MEMBER(weft_io_transfer, 120, caller_state, void *);
MEMBER(weft_io_transfer, 128, needs, void (*)(const weft_io_transfer *, weft_need_visitor, void *));
MEMBER(weft_io_transfer, 136, component_state, void *);
MEMBER(weft_io, 0, struct_size, size_t);
MEMBER(weft_io, 8, open, weft_io_error (*)(const weft_io_opening *, weft_file **));
MEMBER(weft_io, 16, close, weft_io_error (*)(weft_file *));
MEMBER(weft_io, 24, remove, weft_io_error (*)(const char *));
MEMBER(weft_io, 32, set_hints, void (*)(weft_file *, const weft_hint *, size_t));
MEMBER(weft_io, 40, get_hints, void (*)(weft_file *, void (*)(void *, weft_hint), void *));
MEMBER(weft_io, 48, transfer, weft_result (*)(weft_io_transfer *));
MEMBER(weft_io, 56, add_to_shared, weft_io_error (*)(weft_file *, int64_t, int64_t *));
MEMBER(weft_io, 64, get_size, weft_io_error (*)(weft_file *, int64_t *));
MEMBER(weft_io, 72, resize, weft_io_error (*)(weft_file *, int64_t));
MEMBER(weft_io, 80, reserve, weft_io_error (*)(weft_file *, int64_t));
MEMBER(weft_io, 88, sync, weft_io_error (*)(weft_file *));
MEMBER(weft_io, 96, flush, weft_io_error (*)(weft_file *));
MEMBER(weft_io, 104, tolerates_failures, bool);
VALUE(WEFT_IO_NOT_SAME, 4096);
VALUE(WEFT_IO_READ, 1);
VALUE(WEFT_IO_WRITE, 2);
VALUE(WEFT_IO_CREATE, 4);
VALUE(WEFT_IO_EXCLUSIVE, 8);
VALUE(WEFT_IO_DELETE_ON_CLOSE, 16);

// layout.h
MEMBER(weft_layout, 0, size, int64_t);
MEMBER(weft_layout, 8, extent, int64_t);
MEMBER(weft_layout, 16, true_lower, int64_t);
MEMBER(weft_layout, 24, true_extent, int64_t);
MEMBER(weft_layout, 32, dense, bool);
MEMBER(weft_layout, 33, on_device, bool);
FUNCTION(weft_byte_layout, const weft_layout *(void));
SIZE(weft_buffer, 24);
MEMBER(weft_buffer, 0, base, void *);
MEMBER(weft_buffer, 8, count, int64_t);
MEMBER(weft_buffer, 16, layout, const weft_layout *);
FUNCTION(weft_pack, void(const weft_buffer *, size_t, void *, size_t));
FUNCTION(weft_unpack, void(const weft_buffer *, size_t, const void *, size_t));
FUNCTION(weft_buffer_copy, void(const weft_buffer *, const weft_buffer *));
SIZE(weft_allocation, 16);
MEMBER(weft_allocation, 0, size, size_t);
MEMBER(weft_allocation, 8, base_offset, int64_t);
FUNCTION(weft_buffer_allocation, weft_allocation(const weft_buffer *));
TYPE(weft_run_visitor, void (*)(void *, uintptr_t, size_t, ptrdiff_t, size_t));
FUNCTION(weft_visit_runs, void(const weft_buffer *, size_t, size_t, weft_run_visitor, void *));
SIZE(weft_reduction, 24);
MEMBER(weft_reduction, 0, apply,
       void (*)(const weft_reduction *, const void *, const void *, void *, int64_t));
MEMBER(weft_reduction, 8, layout, const weft_layout *);
MEMBER(weft_reduction, 16, commutative, bool);

// osc.h
SIZE(weft_arithmetic, 16);
MEMBER(weft_arithmetic, 0, id, uint32_t);
MEMBER(weft_arithmetic, 4, element_size, uint32_t);
MEMBER(weft_arithmetic, 8, apply, void (*)(const weft_arithmetic *, void *, const void *, size_t));
VALUE(WEFT_WINDOW_GIVEN, 0);
VALUE(WEFT_WINDOW_DYNAMIC, 1);
VALUE(WEFT_WINDOW_ALLOCATED, 2);
VALUE(WEFT_WINDOW_SHARED, 3);
MEMBER(weft_window, 0, struct_size, size_t);
MEMBER(weft_window, 8, id, uint64_t);
MEMBER(weft_window, 16, peers, const weft_peer *);
MEMBER(weft_window, 24, size, int32_t);
MEMBER(weft_window, 28, rank, int32_t);
MEMBER(weft_window, 32, kind, weft_window_kind);
MEMBER(weft_window, 40, sizes, const uint64_t *);
MEMBER(weft_window, 48, alignment, size_t);
MEMBER(weft_window, 56, contiguous, bool);
MEMBER(weft_window, 64, bases, void **);
MEMBER(weft_window, 72, find_arithmetic, const weft_arithmetic *(*)(uint32_t));
VALUE(WEFT_RMA_PUT, 0);
VALUE(WEFT_RMA_GET, 1);
VALUE(WEFT_RMA_UPDATE, 2);
SIZE(weft_rma_completion, 24);
MEMBER(weft_rma_completion, 0, task, weft_task);
MEMBER(weft_rma_completion, 16, result, weft_result);
MEMBER(weft_rma, 0, struct_size, size_t);
MEMBER(weft_rma, 8, kind, weft_rma_kind);
MEMBER(weft_rma, 12, rank, int32_t);
MEMBER(weft_rma, 16, size, size_t);
MEMBER(weft_rma, 24, target, weft_buffer);
MEMBER(weft_rma, 48, origin, weft_buffer);
MEMBER(weft_rma, 72, result, weft_buffer);
MEMBER(weft_rma, 96, arithmetic, const weft_arithmetic *);
MEMBER(weft_rma, 104, compare, const void *);
MEMBER(weft_rma, 112, completion, weft_rma_completion *);
MEMBER(weft_osc, 0, struct_size, size_t);
MEMBER(weft_osc, 8, open, weft_result (*)(const weft_window *, weft_team *, int32_t, void **));
MEMBER(weft_osc, 16, close, void (*)(void *));
MEMBER(weft_osc, 24, start, weft_result (*)(void *, const weft_rma *));
MEMBER(weft_osc, 32, flush, weft_result (*)(void *, int32_t, bool));
MEMBER(weft_osc, 40, lock, void (*)(void *, int32_t, bool));
MEMBER(weft_osc, 48, unlock, weft_result (*)(void *, int32_t));
MEMBER(weft_osc, 56, attach, weft_result (*)(void *, void *, size_t));
MEMBER(weft_osc, 64, detach, weft_result (*)(void *, const void *));
MEMBER(weft_osc, 72, allows_direct_copies, bool);
MEMBER(weft_osc, 80, flags, uint64_t);
MEMBER(weft_osc, 88, fence, weft_result (*)(void *, weft_team *, int32_t));
MEMBER(weft_osc, 96, fail, void (*)(void *));
MEMBER(weft_osc, 104, update_flag, bool *(*)(void *, int32_t));
VALUE(WEFT_OSC_BORROWS_LOCKS, 1);
VALUE(WEFT_OSC_DEVICE_MEMORY, 2);
VALUE(WEFT_ALL_RANKS, -1);
SIZE(weft_rma_mutex, 24);
MEMBER(weft_rma_mutex, 0, lock, void (*)(void *));
MEMBER(weft_rma_mutex, 8, unlock, void (*)(void *));
MEMBER(weft_rma_mutex, 16, state, void *);
FUNCTION(weft_rma_perform, void(const weft_rma *, void *, const weft_rma_mutex *));

// params.h
VALUE(WEFT_PARAM_BOOL, 0);
VALUE(WEFT_PARAM_INTEGER, 1);
VALUE(WEFT_PARAM_BYTES, 2);
VALUE(WEFT_PARAM_DURATION, 3);
VALUE(WEFT_PARAM_TEXT, 4);
VALUE(WEFT_PARAM_LIST, 5);
MEMBER(weft_param, 0, struct_size, size_t);
MEMBER(weft_param, 8, name, const char *);
MEMBER(weft_param, 16, help, const char *);
MEMBER(weft_param, 24, type, weft_param_type);
MEMBER(weft_param, 28, flags, uint32_t);
MEMBER(weft_param, 32, number, int64_t);
MEMBER(weft_param, 40, text, const char *);
MEMBER(weft_param, 48, minimum, int64_t);
MEMBER(weft_param, 56, maximum, int64_t);
MEMBER(weft_param, 64, choices, const char *);
MEMBER(weft_param, 72, aliases, const char *);
MEMBER(weft_param, 80, check, weft_result (*)(const weft_param *, const char *));
VALUE(WEFT_COUNTS_OCCURRENCES, 0);
VALUE(WEFT_COUNTS_BYTES, 1);
VALUE(WEFT_COUNTS_NANOSECONDS, 2);
MEMBER(weft_counter, 0, struct_size, size_t);
MEMBER(weft_counter, 8, name, const char *);
MEMBER(weft_counter, 16, help, const char *);
MEMBER(weft_counter, 24, value, uint64_t);
MEMBER(weft_counter, 32, unit, weft_counter_unit);
MEMBER(weft_counter, 40, rest, uint64_t (*)(void));
MEMBER(weft_level, 0, struct_size, size_t);
MEMBER(weft_level, 8, name, const char *);
MEMBER(weft_level, 16, help, const char *);
MEMBER(weft_level, 24, peak, int64_t);
MEMBER(weft_level, 32, below_peak, int64_t);
FUNCTION(weft_declare_param, void(weft_scope *, weft_param *));
FUNCTION(weft_declare_counter, void(weft_scope *, weft_counter *));
FUNCTION(weft_declare_level, void(weft_scope *, weft_level *));
VALUE(WEFT_PARAM_UNANIMOUS, 1);
VALUE(WEFT_PARAM_LIVE, 2);

// peers.h
FUNCTION(weft_start, weft_result(void));
FUNCTION(weft_stop, void(void));
FUNCTION(weft_self, weft_peer(void));
FUNCTION(weft_peer_count, int32_t(void));
FUNCTION(weft_peer_job, const char *(weft_peer));
FUNCTION(weft_peer_rank, int32_t(weft_peer));
FUNCTION(weft_peer_hostname, const char *(weft_peer));
FUNCTION(weft_peer_id, uint64_t(weft_peer));
FUNCTION(weft_peer_is_local, bool(weft_peer));
FUNCTION(weft_peer_host, int32_t(weft_peer));
FUNCTION(weft_local_count, int32_t(void));
FUNCTION(weft_local_index, int32_t(weft_peer));
FUNCTION(weft_host_is_crowded, bool(void));
FUNCTION(weft_host_memory, uint64_t(void));
FUNCTION(weft_launcher_pid, int32_t(void));
FUNCTION(weft_secret, const uint8_t *(void));
FUNCTION(weft_secret_with, const uint8_t *(weft_peer));
FUNCTION(weft_peer_identify, weft_peer(const uint8_t *, int32_t));
FUNCTION(weft_publish, void(const char *, const void *, size_t));
FUNCTION(weft_lookup, const void *(weft_peer, const char *, size_t *));
FUNCTION(weft_peer_lost, void(weft_peer, const char *, ...));
FUNCTION(weft_peer_silent, void(weft_peer, const char *));
FUNCTION(weft_peer_has_failed, bool(weft_peer));
FUNCTION(weft_tolerates_failures, bool(void));
FUNCTION(weft_context_fate, weft_result(const weft_context *));
FUNCTION(weft_is_poison, bool(weft_result));
FUNCTION(weft_wake_peer, void(weft_peer));
FUNCTION(weft_peer_is_far, bool(weft_peer));
FUNCTION(weft_peer_is_computing, bool(weft_peer));
FUNCTION(weft_local_connect, bool(weft_peer));
MEMBER(weft_segment, 0, base, void *);
MEMBER(weft_segment, 8, size, size_t);
MEMBER(weft_segment, 16, id, uint64_t);
MEMBER(weft_segment, 24, result, weft_result);
FUNCTION(weft_segment_create, weft_segment *(size_t));
FUNCTION(weft_segment_on_demand, uint64_t(weft_segment *(*)(weft_peer)));
FUNCTION(weft_segment_attach, weft_segment *(weft_peer, uint64_t, weft_task *));
FUNCTION(weft_segment_holding, const weft_segment *(const void *, size_t));
FUNCTION(weft_segment_seal, void(weft_segment *));
FUNCTION(weft_segment_release, void(weft_segment *));
VALUE(WEFT_SECRET_SIZE, 16);
VALUE(WEFT_PROOF_SIZE, 32);
FUNCTION(weft_component_is_named, bool(const char *, const char *));
FUNCTION(weft_found_nothing, void(void));
FUNCTION(weft_publish_key, void(void));
FUNCTION(weft_prove, void(weft_peer, const void *, size_t, uint8_t *));
FUNCTION(weft_verify, weft_peer(uint64_t, const void *, size_t, const uint8_t *));
FUNCTION(weft_peer_is_presumed_alive, bool(weft_peer));
VALUE(WEFT_STRANGER, -1);

// pml.h
VALUE(WEFT_SEND, 0);
VALUE(WEFT_SEND_SYNCHRONOUS, 1);
VALUE(WEFT_RECEIVE, 2);
VALUE(WEFT_PROBE, 3);
SIZE(weft_transfer, 160);
MEMBER(weft_transfer, 0, completion, weft_task);
MEMBER(weft_transfer, 16, buffer, weft_buffer);
MEMBER(weft_transfer, 40, context, weft_context *);
MEMBER(weft_transfer, 48, rank, int32_t);
MEMBER(weft_transfer, 52, tag, int32_t);
MEMBER(weft_transfer, 56, kind, weft_transfer_kind);
MEMBER(weft_transfer, 60, result, weft_result);
MEMBER(weft_transfer, 64, matched_rank, int32_t);
MEMBER(weft_transfer, 68, matched_tag, int32_t);
MEMBER(weft_transfer, 72, matched_size, uint64_t);
MEMBER(weft_transfer, 80, pml_state, uint64_t[10]);
SIZE(weft_inflow, 48);
MEMBER(weft_inflow, 0, context, const weft_context *);
MEMBER(weft_inflow, 8, peer, weft_peer);
MEMBER(weft_inflow, 16, posted, uint64_t);
MEMBER(weft_inflow, 24, unexpected, uint64_t);
MEMBER(weft_inflow, 32, unexpected_bytes, uint64_t);
MEMBER(weft_inflow, 40, first_unexpected_tag, int32_t);
SIZE(weft_outflow, 32);
MEMBER(weft_outflow, 0, context, const weft_context *);
MEMBER(weft_outflow, 8, peer, weft_peer);
MEMBER(weft_outflow, 16, queued, uint64_t);
MEMBER(weft_outflow, 24, throttled, bool);
SIZE(weft_traffic, 56);
MEMBER(weft_traffic, 0, peer, weft_peer);
MEMBER(weft_traffic, 8, messages_sent, uint64_t);
MEMBER(weft_traffic, 16, bytes_sent, uint64_t);
MEMBER(weft_traffic, 24, records_sent, uint64_t);
MEMBER(weft_traffic, 32, records_received, uint64_t);
MEMBER(weft_traffic, 40, times_throttled, uint64_t);
MEMBER(weft_traffic, 48, peak_unexpected_bytes, uint64_t);
MEMBER(weft_surveyor, 0, struct_size, size_t);
MEMBER(weft_surveyor, 8, inflow, void (*)(weft_surveyor *, const weft_inflow *));
MEMBER(weft_surveyor, 16, outflow, void (*)(weft_surveyor *, const weft_outflow *));
MEMBER(weft_surveyor, 24, traffic, void (*)(weft_surveyor *, const weft_traffic *));
MEMBER(weft_context, 0, id, uint64_t);
MEMBER(weft_context, 8, peers, const weft_peer *);
MEMBER(weft_context, 16, size, int32_t);
MEMBER(weft_context, 20, rank, int32_t);
MEMBER(weft_context, 24, name, const char *);
MEMBER(weft_pml, 0, struct_size, size_t);
MEMBER(weft_pml, 8, open_context, weft_context *(*)(uint64_t, const weft_peer *, int32_t, int32_t));
MEMBER(weft_pml, 16, close_context, void (*)(weft_context *));
MEMBER(weft_pml, 24, try_send,
       bool (*)(weft_context *, int32_t, int32_t, const void *, size_t, unsigned int));
MEMBER(weft_pml, 32, start, bool (*)(weft_transfer *));
MEMBER(weft_pml, 40, probe, bool (*)(weft_transfer *, weft_message **));
MEMBER(weft_pml, 48, receive_claimed, bool (*)(weft_transfer *, weft_message *));
MEMBER(weft_pml, 56, cancel, void (*)(weft_transfer *));
MEMBER(weft_pml, 64, stalled, int64_t (*)(weft_waiter *, uint64_t));
MEMBER(weft_pml, 72, survey, void (*)(weft_surveyor *));
MEMBER(weft_pml, 80, start_attended, bool (*)(weft_transfer *));
MEMBER(weft_pml, 88, unattended, int64_t (*)(void));
MEMBER(weft_pml, 96, try_send_as,
       bool (*)(weft_context *, int32_t, int32_t, const void *, size_t, int32_t));
MEMBER(weft_pml, 104, start_as, bool (*)(weft_transfer *, int32_t));
MEMBER(weft_pml, 112, is_under_way, bool (*)(const weft_transfer *));
MEMBER(weft_pml, 120, fail_peer, void (*)(weft_peer));
MEMBER(weft_pml, 128, poison, void (*)(uint64_t, weft_result));
MEMBER(weft_pml, 136, has_wildcards, bool (*)(void));
FUNCTION(weft_the_pml, const weft_pml *(void));
VALUE(WEFT_ANY_SOURCE, -1);
VALUE(WEFT_ANY_TAG, -2);
VALUE(WEFT_START_UP_CONTEXT, UINT64_MAX);

// progress.h
FUNCTION(weft_now, int64_t(void));
SIZE(weft_task, 16);
MEMBER(weft_task, 0, run, void (*)(weft_task *));
MEMBER(weft_task, 8, next, weft_task *);
FUNCTION(weft_defer, void(weft_task *));
MEMBER(weft_poller, 0, struct_size, size_t);
MEMBER(weft_poller, 8, poll, bool (*)(void));
MEMBER(weft_poller, 16, arm, void (*)(void));
MEMBER(weft_poller, 24, disarm, void (*)(void));
MEMBER(weft_poller, 32, is_slow, bool);
FUNCTION(weft_poller_add, void(const weft_poller *));
FUNCTION(weft_poller_remove, void(const weft_poller *));
FUNCTION(weft_poll, bool(void));
FUNCTION(weft_stay_awake, void(void));
FUNCTION(weft_delay_next_poll, void(uint32_t, void (*)(void)));
FUNCTION(weft_wake_on, void(int));
FUNCTION(weft_wake_off, void(int));
FUNCTION(weft_watch_add, weft_watch *(int, uint32_t, void (*)(void *, uint32_t), void *));
FUNCTION(weft_watch_change, void(weft_watch *, uint32_t));
FUNCTION(weft_watch_remove, void(weft_watch *));
FUNCTION(weft_timer_start, void(weft_task *, int64_t));
FUNCTION(weft_timer_cancel, void(weft_task *));
FUNCTION(weft_close_on_fork, void(int));
FUNCTION(weft_close, void(int));
VALUE(WEFT_DEED_TAKE_PART, 0);
VALUE(WEFT_DEED_UNLOCK, 1);
VALUE(WEFT_DEED_ANSWER, 2);
VALUE(WEFT_DEED_POST, 3);
VALUE(WEFT_DEED_COMPLETE, 4);
VALUE(WEFT_DEED_READY, 5);
SIZE(weft_need, 16);
MEMBER(weft_need, 0, transfer, const weft_transfer *);
MEMBER(weft_need, 8, peer, weft_peer);
MEMBER(weft_need, 12, deed, weft_deed);
TYPE(weft_need_visitor, void (*)(void *, weft_need));
SIZE(weft_waiter, 24);
MEMBER(weft_waiter, 0, done, bool (*)(weft_waiter *));
MEMBER(weft_waiter, 8, needs, void (*)(weft_waiter *, weft_need_visitor, void *));
MEMBER(weft_waiter, 16, one_suffices, bool);
FUNCTION(weft_wait, void(weft_waiter *));
FUNCTION(weft_test, bool(weft_waiter *));
FUNCTION(weft_outside, void(void (*)(void *), void *));

// report.h
FUNCTION(weft_log, void(const char *, int, const char *, ...));
FUNCTION(weft_warn, void(const char *, ...));
FUNCTION(weft_fatal, void(const char *, ...));

int main(void) { return 0; }
