#include "sql_server/work_meter.h"

#include <sqlite3.h>

#include <utility>

namespace laneway::sql_server {
namespace {

constexpr std::int64_t work_between_checks = std::int64_t{64} << 10U;

sqlite3_mem_methods system_memory;
thread_local std::int64_t memory_in_use = 0;
thread_local WorkMeter* this_thread_meter = nullptr;

void* reallocate_within_limit(void* old, int size) {
  const std::int64_t others = memory_in_use - (old != nullptr ? system_memory.xSize(old) : 0);
  if (others + size > max_query_memory || !WorkMeter::spend(size)) return nullptr;
  void* block = old != nullptr ? system_memory.xRealloc(old, size) : system_memory.xMalloc(size);
  if (block != nullptr) memory_in_use = others + system_memory.xSize(block);
  return block;
}

}  // namespace

// SQLite's own heap limit is for the whole process, and puts every allocation under one mutex.
absl::Status limit_sqlite_memory() {
  static const bool is_limited = [] {
    if (sqlite3_config(SQLITE_CONFIG_GETMALLOC, &system_memory) != SQLITE_OK) return false;
    sqlite3_mem_methods limited = system_memory;
    limited.xMalloc = [](int size) { return reallocate_within_limit(nullptr, size); };
    limited.xRealloc = reallocate_within_limit;
    limited.xFree = [](void* block) {
      memory_in_use -= system_memory.xSize(block);
      system_memory.xFree(block);
    };
    return sqlite3_config(SQLITE_CONFIG_MALLOC, &limited) == SQLITE_OK;
  }();
  return is_limited ? absl::OkStatus() : absl::FailedPreconditionError("SQLite is already in use");
}

Bytes sqlite_memory_in_use() { return Bytes(memory_in_use); }

WorkMeter::WorkMeter(Bytes most_work) : work_left_(most_work.count()) { this_thread_meter = this; }

WorkMeter::WorkMeter(std::function<bool()> should_stop) : should_stop_(std::move(should_stop)) {
  this_thread_meter = this;
}

WorkMeter::~WorkMeter() { this_thread_meter = nullptr; }

bool WorkMeter::spend(std::int64_t bytes) {
  WorkMeter* const meter = this_thread_meter;
  if (meter == nullptr) return true;
  meter->work_left_ -= bytes;
  meter->has_stopped_ |= meter->work_left_ < 0;
  meter->work_since_asking_ += bytes;
  return meter->work_since_asking_ < work_between_checks ? !meter->has_stopped_ : may_go_on();
}

bool WorkMeter::may_go_on() {
  WorkMeter* const meter = this_thread_meter;
  if (meter == nullptr) return true;
  meter->work_since_asking_ = 0;
  meter->has_stopped_ = meter->has_stopped_ || meter->should_stop_();
  return !meter->has_stopped_;
}

bool WorkMeter::has_stopped() {
  return this_thread_meter != nullptr && this_thread_meter->has_stopped_;
}

}  // namespace laneway::sql_server
