// The lock, taken by real threads. What it guards here is plain data, so that ThreadSanitizer
// reports any hand-over that fails to order memory.
#include "framework/progress/lock.hpp"
#include "framework/progress/progress.hpp"
#include "framework/progress/sharing.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <functional>
#include <thread>
#include <vector>

namespace weft::progress {
namespace {

constexpr int rounds = 200;
int sleeper_wake_ups = 0;

void await(const std::function<bool()> &condition) {
  while (!condition()) std::this_thread::yield();
}

// Two threads that do this at once lose a count.
void increment_slowly(int &count) {
  const int before = count;
  std::this_thread::yield();
  count = before + 1;
}

void increment_in_calls(int &count) {
  for (int round = 0; round < rounds; ++round) {
    const Locked locked("increment");
    increment_slowly(count);
  }
}

void increment_as_service_thread(int &count) {
  for (int round = 0; round < rounds; ++round) {
    const NonOwnerLocked locked;
    increment_slowly(count);
  }
}

// A process has one lock, and sharing it cannot be undone, so each case runs in a child process.
void with_biased_lock(void (*body)()) {
  constexpr int no_membarrier = 77;
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    {
      const Locked locked("start");
      prepare_lock();
    }
    if (lock_is_shared()) _exit(no_membarrier);
    body();
    std::fflush(stdout);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  if (WEXITSTATUS(status) == no_membarrier) GTEST_SKIP() << "this kernel lacks membarrier(2)";
  EXPECT_EQ(status, 0);
}

void share_by_calling_from_another_thread() {
  admit_threads();
  std::jthread([] { const Locked locked("share"); }).join();
  ASSERT_TRUE(lock_is_shared());
}

void check_bias_lasts() {
  int count = 0;
  std::jthread service(increment_as_service_thread, std::ref(count));
  increment_in_calls(count);
  service.join();
  EXPECT_EQ(count, 2 * rounds);
  EXPECT_FALSE(lock_is_shared());
  EXPECT_EQ(sleeper_wake_ups, 0);
}

// Checks that another thread gets the lock only when an outermost call ends.
void check_nesting() {
  bool outer_call_has_ended = false;
  std::jthread service;
  {
    const Locked outer("outer");
    EXPECT_FALSE(lock_is_wanted());
    service = std::jthread([&] {
      const NonOwnerLocked locked;
      EXPECT_TRUE(outer_call_has_ended);
    });
    await(lock_is_wanted);
    {
      const Locked inner("inner");
      EXPECT_STREQ(current_call(), "inner");
    }
    EXPECT_STREQ(current_call(), "outer");
    std::this_thread::yield();
    outer_call_has_ended = true;
  }
  service.join();
  EXPECT_EQ(current_call(), nullptr);
  EXPECT_FALSE(lock_is_wanted());
}

// Checks that Unlocked lets another thread in from two calls deep, and then waits for it to leave.
void check_unlocking() {
  const Locked outer("outer");
  const Locked inner("inner");
  int count = 0;
  std::atomic<bool> entered = false;
  std::jthread service;
  {
    const Unlocked unlocked;
    service = std::jthread([&] {
      const NonOwnerLocked locked;
      entered = true;
      increment_slowly(count);
    });
    await([&] { return entered.load(); });
  }
  EXPECT_EQ(count, 1);
  EXPECT_STREQ(current_call(), "inner");
}

} // namespace

// This takes the place of wait.cpp, which is not linked.
void Wait::wake_sleepers() { ++sleeper_wake_ups; }

TEST(Lock, NestedCallsHoldTheBiasedLockUntilTheOutermostEnds) { with_biased_lock(check_nesting); }

TEST(Lock, NestedCallsHoldTheMutexUntilTheOutermostEnds) {
  with_biased_lock([] {
    share_by_calling_from_another_thread();
    check_nesting();
  });
}

TEST(Lock, UnlockingReleasesEveryLevelOfTheBiasedLock) { with_biased_lock(check_unlocking); }

TEST(Lock, UnlockingReleasesEveryLevelOfTheMutex) {
  with_biased_lock([] {
    share_by_calling_from_another_thread();
    check_unlocking();
  });
}

TEST(Lock, TheOwnerAndTheServiceThreadExcludeEachOtherAndKeepTheBias) {
  with_biased_lock(check_bias_lasts);
}

TEST(Lock, TheBiasLastsWhileOnlyOneOfTheAdmittedThreadsCalls) {
  with_biased_lock([] {
    admit_threads();
    check_bias_lasts();
  });
}

TEST(Lock, ThreadsThatTakeTurnsPassTheBiasOn) {
  with_biased_lock([] {
    int count = 0;
    std::jthread service(increment_as_service_thread, std::ref(count));
    std::jthread(increment_in_calls, std::ref(count)).join();
    increment_in_calls(count);
    service.join();
    EXPECT_EQ(count, 3 * rounds);
    EXPECT_FALSE(lock_is_shared());
  });
}

TEST(Lock, AChildCanCallThoughTheOwnerWasInACallWhenAnotherThreadForked) {
  with_biased_lock([] {
    admit_threads();
    const Locked locked("owner");
    std::jthread([] {
      EXPECT_EQ(current_call(), nullptr);
      const pid_t child = fork();
      if (child == 0) {
        alarm(20);
        const Locked in_child("child");
        _exit(0);
      }
      int status = -1;
      waitpid(child, &status, 0);
      EXPECT_EQ(status, 0);
    }).join();
  });
}

TEST(Lock, AdmittingInANestedCallLetsManyThreadsIn) {
  with_biased_lock([] {
    int count = 0;
    std::vector<std::jthread> threads;
    threads.emplace_back(increment_as_service_thread, std::ref(count));
    {
      const Locked outer("outer");
      {
        const Locked inner("inner");
        admit_threads();
      }
      EXPECT_STREQ(current_call(), "outer");
      threads.emplace_back(increment_in_calls, std::ref(count));
      threads.emplace_back(increment_in_calls, std::ref(count));
      increment_slowly(count);
    }
    increment_in_calls(count);
    threads.clear();
    EXPECT_EQ(count, 4 * rounds + 1);
    EXPECT_TRUE(lock_is_shared());
  });
}

TEST(Lock, AnotherThreadCanEndTheBiasWhileTheOwnerIsInACall) {
  with_biased_lock([] {
    int count = 0;
    std::jthread other;
    {
      const Locked locked("owner");
      other = std::jthread([&] {
        admit_threads();
        increment_in_calls(count);
      });
      await(lock_is_wanted);
      increment_slowly(count);
      EXPECT_FALSE(lock_is_shared());
    }
    increment_in_calls(count);
    other.join();
    EXPECT_EQ(count, 2 * rounds + 1);
    EXPECT_TRUE(lock_is_shared() && admits_threads());
  });
}

TEST(Lock, TheBiasReturnsAfterAHelperThreadUnlessTheProgramHasAdmittedThreads) {
  with_biased_lock([] {
    const Locked locked("owner");
    for (const bool shares : {false, true}) {
      int count = 0;
      admit_helper_thread();
      std::jthread helper(increment_in_calls, std::ref(count));
      increment_slowly(count);
      if (shares) admit_threads();
      {
        const Unlocked unlocked;
        helper.join();
      }
      dismiss_helper_thread();
      EXPECT_EQ(count, rounds + 1);
      EXPECT_EQ(lock_is_shared(), shares);
      EXPECT_STREQ(current_call(), "owner");
    }
  });
}

TEST(Lock, LeavingTheMutexWakesSleepersOnceForEachOutermostCall) {
  with_biased_lock([] {
    share_by_calling_from_another_thread();
    sleeper_wake_ups = 0;
    {
      const Locked outer("outer");
      { const Locked inner("inner"); }
      EXPECT_EQ(sleeper_wake_ups, 0);
    }
    EXPECT_EQ(sleeper_wake_ups, 1);
  });
}

} // namespace weft::progress
