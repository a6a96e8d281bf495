#include "postgres/office.h"

#include <ctime>
#include <memory>
#include <utility>

namespace laneway::postgres {
namespace {

constexpr const char* queue_event_name = "LanewayQueue";
std::uint32_t queue_event = 0;

shmem_request_hook_type next_request_hook = nullptr;
shmem_startup_hook_type next_startup_hook = nullptr;

std::size_t desk_count() { return static_cast<std::size_t>(MaxBackends); }
std::size_t flag_words() { return (desk_count() + 63) / 64; }

template <class Item>
std::size_t room_for(std::size_t count) {
  return CACHELINEALIGN(count * sizeof(Item));
}

std::size_t office_size() {
  return room_for<Office>(1) + room_for<std::atomic<std::uint64_t>>(flag_words()) +
         room_for<Desk>(desk_count()) + room_for<Pool>(desk_count());
}

template <class Item>
std::span<Item> make_at(char*& next, std::size_t count) {
  const std::span items(reinterpret_cast<Item*>(next), count);
  std::uninitialized_value_construct(items.begin(), items.end());
  next += room_for<Item>(count);
  return items;
}

void request_memory() {
  if (next_request_hook != nullptr) next_request_hook();
  RequestAddinShmemSpace(office_size());
}

// The postmaster runs this as it starts and after a crash, and its children inherit the result.
void open_office() {
  if (next_startup_hook != nullptr) next_startup_hook();
  bool was_there = false;
  void* memory = ShmemInitStruct("laneway", office_size(), &was_there);
  char* next = static_cast<char*>(memory) + room_for<Office>(1);
  const auto flags = make_at<std::atomic<std::uint64_t>>(next, flag_words());
  const auto desks = make_at<Desk>(next, desk_count());
  office = new (memory) Office(desks, make_at<Pool>(next, desk_count()), flags);
  const int tranche = LWLockNewTrancheId();
  LWLockRegisterTranche(tranche, "LanewayDesk");
  for (Desk& desk : desks) LWLockInitialize(&desk.lock, tranche);
#if PG_VERSION_NUM < 170000
  // These versions let an extension name no other kind of wait.
  const int queue = LWLockNewTrancheId();
  LWLockRegisterTranche(queue, queue_event_name);
  queue_event = PG_WAIT_LWLOCK | static_cast<std::uint32_t>(queue);
#endif
}

}  // namespace

void Office::reserve() {
  next_request_hook = std::exchange(shmem_request_hook, request_memory);
  next_startup_hook = std::exchange(shmem_startup_hook, open_office);
}

std::uint32_t queue_wait_event() {
#if PG_VERSION_NUM >= 170000
  if (queue_event == 0) queue_event = WaitEventExtensionNew(queue_event_name);
#endif
  return queue_event;
}

Duration cpu_time_of(pid_t process) {
  clockid_t clock = CLOCK_PROCESS_CPUTIME_ID;
  timespec used{};
  if (process == 0 || clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

}  // namespace laneway::postgres
