// Some patterns with no MPI in them, to show what the machine allows: no matching, no requests and
// no checks, only a ring of shared memory each way. Its sizes are the best that were found by hand.
// Where the ranks take turns, a long message goes back in the lines in which the last one came.
#include "benchmark.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { line_bytes = 64, slot_count = 1024, ring_bytes = 1 << 20, polled_bytes = 256 };

// A fragment is announced in a slot, which also holds a small one's bytes.
struct slot {
  _Alignas(line_bytes) atomic_ulong number;
  char bytes[line_bytes - sizeof(long)];
};

// What one rank writes. Its incoming buffer follows, for the patterns in which the peer writes it.
struct side {
  _Alignas(2 * line_bytes) atomic_ulong bytes_read;
  _Alignas(2 * line_bytes) struct slot slots[slot_count];
  _Alignas(4096) char ring[ring_bytes];
  uint64_t incoming[];
};

static struct side *own, *other;
static size_t side_bytes, fragment_bytes;
static bool writes_in_place; // The sender copies straight into the receiver's buffer.
static struct { unsigned long fragments, bytes; } written, consumed;
static bool swaps_rings; // Each message starts at the beginning of the ring last read.
static char *outgoing_ring, *incoming_ring;
static unsigned long known_read, told_read;

static void open_rings(struct trial *trial) {
  char path[64];
  snprintf(path, sizeof path, "/dev/shm/benchmark-%d", getpid());
  MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
  side_bytes = (sizeof(struct side) + trial->bytes + 4095) & -4096;
  char *memory = map_shared_file(path, 2 * side_bytes);
  own = memset(memory + world_rank * side_bytes, 0, side_bytes);
  other = (struct side *)(memory + peer() * side_bytes);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) unlink(path);
  written.fragments = written.bytes = consumed.fragments = consumed.bytes = 0;
  known_read = told_read = 0;
  writes_in_place = false;
  swaps_rings = trial->bytes >= 512 && trial->bytes <= ring_bytes;
  outgoing_ring = own->ring;
  incoming_ring = other->ring;
  // The reader idles during the first fragment, but each fragment has a fixed cost.
  fragment_bytes = trial->bytes < 60000 ? 8192 : trial->bytes < 300000 ? 16384 : 65536;
}

static void open_in_place(struct trial *trial) {
  open_rings(trial);
  writes_in_place = true;
}

// With both cores busy anyway, only the fixed cost counts.
static void open_exchange(struct trial *trial) {
  open_rings(trial);
  fragment_bytes = 131072;
}

static void open_exchange_in_place(struct trial *trial) {
  open_exchange(trial);
  writes_in_place = true;
}

static void open_stream(struct trial *trial) {
  open_exchange(trial);
  swaps_rings = false;
  trial->blocks = messages_in_flight(trial);
}

static void close_rings(struct trial *trial) {
  (void)trial;
  munmap(own < other ? own : other, 2 * side_bytes);
}

#ifdef __x86_64__
// Copies the three thirds side by side, so that the processor fetches more lines at once.
__attribute__((target("avx2"))) static void copy_in_lanes(char *to, const char *from, size_t size) {
  typedef char half_line __attribute__((vector_size(line_bytes / 2), aligned(1), may_alias));
  size_t third = size / 3 & -line_bytes;
  for (size_t offset = 0; offset < third; offset += line_bytes)
#pragma GCC unroll 3
    for (size_t lane = 0; lane < 3; lane++) {
      const half_line *source = (const half_line *)(from + offset + lane * third);
      half_line *destination = (half_line *)(to + offset + lane * third);
      destination[0] = source[0];
      destination[1] = source[1];
    }
  memcpy(to + 3 * third, from + 3 * third, size - 3 * third);
}
#endif

static void copy(void *to, const void *from, size_t size) {
#ifdef __x86_64__
  // Lanes win on Zen 3, but only where the rings change hands.
  if (size > 2048 && swaps_rings && __builtin_cpu_is("amdfam19h")) {
    copy_in_lanes(to, from, size);
    return;
  }
  // Writes whole lines without fetching them first, where the processor can.
  if (size > 2048) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    return;
  }
#endif
  memcpy(to, from, size);
}

// Where the fragment after `position` begins. None wraps.
static unsigned long start_of(unsigned long position, size_t size) {
  return position % ring_bytes + size > ring_bytes ? (position | (ring_bytes - 1)) + 1 : position;
}

static size_t next_size(size_t done, size_t total) {
  return total - done < fragment_bytes ? total - done : fragment_bytes;
}

// These two move the fragment that begins at `*done`, if they can, and return whether they have.
static bool put(const void *message, size_t *done, size_t total) {
  size_t size = next_size(*done, total);
  const char *from = (const char *)message + *done;
  struct slot *slot = &own->slots[written.fragments % slot_count];
  if (size <= sizeof slot->bytes) {
    copy(slot->bytes, from, size);
  } else if (writes_in_place) {
    copy((char *)other->incoming + *done, from, size);
  } else {
    unsigned long start = start_of(written.bytes, size), end = (start + size + 63) & -64;
    if (end - known_read > ring_bytes) known_read = other->bytes_read;
    if (end - known_read > ring_bytes) return false;
    copy(outgoing_ring + start % ring_bytes, from, size);
    written.bytes = end;
  }
  atomic_store_explicit(&slot->number, ++written.fragments, memory_order_release);
  *done += size;
  return true;
}

static bool get(void *message, size_t *done, size_t total, bool is_idle) {
  size_t size = next_size(*done, total);
  char *to = (char *)message + *done;
  struct slot *slot = &other->slots[consumed.fragments % slot_count];
  unsigned long start = start_of(consumed.bytes, size);
  if (atomic_load_explicit(&slot->number, memory_order_acquire) != consumed.fragments + 1) {
    for (size_t line = 0; size > sizeof slot->bytes && size <= polled_bytes && line < size;
         line += line_bytes)
      __builtin_prefetch(incoming_ring + start % ring_bytes + line);
    return false;
  }
  if (size <= sizeof slot->bytes) {
    copy(to, slot->bytes, size);
  } else if (writes_in_place) {
    for (size_t line = 0; is_idle && line < size; line += line_bytes) __builtin_prefetch(to + line);
  } else {
    copy(to, incoming_ring + start % ring_bytes, size);
    consumed.bytes = (start + size + 63) & -64;
    if (!swaps_rings && consumed.bytes - told_read >= ring_bytes / 8)
      atomic_store_explicit(&own->bytes_read, told_read = consumed.bytes, memory_order_release);
  }
  consumed.fragments++;
  *done += size;
  return true;
}

// Both ranks call this after each turn, or each exchange.
static void swap_rings(void) {
  if (!swaps_rings) return;
  char *read = incoming_ring;
  incoming_ring = outgoing_ring;
  outgoing_ring = read;
  written.bytes = consumed.bytes = known_read = told_read = 0;
}

static void send(const void *message, size_t size) {
  for (size_t done = 0; !put(message, &done, size) || done < size;) continue;
}

static void receive(void *message, size_t size) {
  for (size_t done = 0; !get(message, &done, size, true) || done < size;) continue;
}

static uint64_t *inbox(const struct trial *trial) {
  return writes_in_place ? own->incoming : trial->incoming;
}

static long ping_pong(struct trial *trial, long times) {
  for (long turn = 0; turn < 2 * times; turn++) {
    if (turn % 2 == world_rank)
      send(trial->outgoing, trial->bytes);
    else
      receive(trial->incoming, trial->bytes);
    swap_rings();
  }
  return 2 * times;
}

static long touched_ping_pong(struct trial *trial, long times) {
  for (long turn = 0; turn < 2 * times; turn++) {
    uint64_t stamp = word_of(trial, 0, turn);
    if (turn % 2 == world_rank) {
      write_lines(trial->outgoing, trial->bytes, stamp);
      send(trial->outgoing, trial->bytes);
    } else {
      receive(inbox(trial), trial->bytes);
      read_lines(inbox(trial), trial->bytes, stamp);
    }
    swap_rings();
  }
  return 2 * times;
}

static long exchange(struct trial *trial, long times) {
  size_t size = trial->bytes;
  for (long time = 0; time < times; time++) {
    if (writes_in_place) send(trial->outgoing, 0); // The buffer may be written again.
    write_lines(trial->outgoing, size, word_of(trial, world_rank, time));
    if (writes_in_place) receive(trial->incoming, 0);
    for (size_t sent = 0, received = 0; sent < size || received < size;) {
      if (sent < size) put(trial->outgoing, &sent, size);
      if (received < size) get(inbox(trial), &received, size, false);
    }
    read_lines(inbox(trial), size, word_of(trial, peer(), time));
    swap_rings();
  }
  return times;
}

static long stream(struct trial *trial, long times) {
  for (long time = 0; time < times; time++) {
    for (int index = 0; index < trial->blocks; index++)
      if (world_rank == 0)
        send(block(trial, trial->outgoing, index), trial->bytes);
      else
        receive(block(trial, trial->incoming, index), trial->bytes);
    if (world_rank == 0)
      receive(trial->incoming, 0);
    else
      send(trial->outgoing, 0);
  }
  return times * trial->blocks;
}

const struct pattern bare_patterns[] = {
    {"bare_latency", open_rings, fill_words, ping_pong, verify_from_peer, close_rings},
    {"bare_touched", open_rings, nothing, touched_ping_pong, nothing, close_rings},
    {"bare_touched_alloc", open_in_place, nothing, touched_ping_pong, nothing, close_rings},
    {"bare_exchange", open_exchange, nothing, exchange, nothing, close_rings},
    {"bare_exchange_alloc", open_exchange_in_place, nothing, exchange, nothing, close_rings},
    {"bare_stream", open_stream, fill_words, stream, verify_at_receiver, close_rings},
    {NULL},
};
