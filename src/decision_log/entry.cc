#include "decision_log/entry.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>
#include <type_traits>
#include <utility>

#include "laneway/config/decision_log.h"

namespace laneway::detail {
namespace packing {
namespace {

using nlohmann::ordered_json;

// So that one client cannot fill the buffer. A name that is too long to use stays too long.
constexpr std::size_t longest_text = 2 * max_name_size;
constexpr std::size_t most_items = 256;

using Length = std::uint16_t;

// Packed first. Then come the texts and the lists' items, each after its length.
struct Numbers {
  TimePoint arrived;
  Duration waited;
  Duration latency;
  Usage usage;
  double cost;
  Bytes memory;
  Timeout timeout = forever;
  TimePoint deadline;
  std::uint64_t fingerprint;
  int priority;
  int slots;
  std::array<Length, 2> list_sizes;
  Reason reason;
  LimitKind limit_kind;
  bool was_admitted;
  bool failed;
  bool bypass;
};
static_assert(std::is_trivially_copyable_v<Numbers>);

constexpr std::array text_keys = {
    "limit",  "id",         "in_lane",       "in_group",          "lane", "group", "user",
    "source", "query_type", "original_user", "authenticated_user"};
constexpr std::array list_keys = {"user_groups", "tags"};

std::array<std::string_view, text_keys.size()> texts_of(const Event& event) {
  const Query& query = *event.query;
  return {event.rejection.limit_name(),
          query.id,
          event.lane.view(),
          event.group.view(),
          query.lane,
          query.group,
          query.user,
          query.source,
          query.query_type,
          query.original_user,
          query.authenticated_user};
}

std::array<std::span<const std::string_view>, list_keys.size()> lists_of(const Query& query) {
  const auto cut = [](auto list) { return list.first(std::min(list.size(), most_items)); };
  return {cut(query.user_groups), cut(query.tags)};
}

template <class Visit>
void for_each_text(const Event& event, Visit visit) {
  for (const std::string_view text : texts_of(event)) visit(text.substr(0, longest_text));
  for (const auto list : lists_of(*event.query)) {
    for (const std::string_view item : list) visit(item.substr(0, longest_text));
  }
}

Numbers numbers_of(const Event& event) {
  const Query& query = *event.query;
  const auto [user_groups, tags] = lists_of(query);
  return {.arrived = event.arrived,
          .waited = event.waited,
          .latency = std::max(event.time - event.arrived, event.waited),
          .usage = event.usage,
          .cost = query.cost,
          .memory = query.memory,
          .timeout = query.timeout,
          .deadline = query.deadline,
          .fingerprint = query.fingerprint,
          .priority = query.priority,
          .slots = query.slots,
          .list_sizes = {static_cast<Length>(user_groups.size()), static_cast<Length>(tags.size())},
          .reason = event.rejection.reason(),
          .limit_kind = event.rejection.limit_kind(),
          .was_admitted = event.kind == Event::Kind::released,
          .failed = event.failed,
          .bypass = query.bypass};
}

template <class Value>
Value take(std::string_view& packed) {
  Value value{};
  std::memcpy(&value, packed.data(), sizeof value);
  packed.remove_prefix(sizeof value);
  return value;
}

std::string_view take_text(std::string_view& packed) {
  const auto length = take<Length>(packed);
  const std::string_view text = packed.substr(0, length);
  packed.remove_prefix(length);
  return text;
}

void add_outcome(const Numbers& query, ordered_json& line) {
  line["outcome"] = !query.was_admitted            ? "refused"
                    : query.reason != Reason::none ? "stopped"
                    : query.failed                 ? "failed"
                                                   : "finished";
  line["wait_ns"] = query.waited.count();
  line["latency_ns"] = query.latency.count();
  if (query.was_admitted && query.usage.cpu_time) {
    line["cpu_ns"] = std::max(*query.usage.cpu_time, Duration()).count();
  }
  if (query.reason == Reason::none) return;
  line["reason"] = to_string(query.reason);
  line["limit_kind"] = to_string(query.limit_kind);
}

// What is as in a default `Query` is left out.
void add_numbers(const Numbers& query, ordered_json& line) {
  if (query.priority != 0) line["priority"] = query.priority;
  if (query.slots != 1) line["slots"] = query.slots;
  if (query.bypass) line["bypass"] = true;
  // JSON has no infinity.
  if (query.cost != 0) line["cost"] = std::min(query.cost, std::numeric_limits<double>::max());
  // As text, because many readers of JSON would round it.
  if (query.fingerprint != 0) line["fingerprint"] = std::to_string(query.fingerprint);
  if (!query.timeout.is_forever()) {
    line["timeout_ns"] = std::max(query.timeout.duration(), Duration()).count();
  }
  if (query.deadline != never) {
    line["deadline_ns"] = (std::max(query.deadline, query.arrived) - query.arrived).count();
  }
  for (const auto& [key, amount] : {std::pair("memory_bytes", query.memory.count()),
                                    std::pair("used_memory_bytes", query.usage.memory.count()),
                                    std::pair("scan_rows", query.usage.rows),
                                    std::pair("scan_bytes", query.usage.bytes.count())}) {
    if (amount > 0) line[key] = amount;
  }
}

ordered_json new_line() { return {{"laneway_log", decision_log_version}}; }

std::string text_of(const ordered_json& line) {
  return line.dump(-1, ' ', false, ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace
}  // namespace packing

std::size_t packed_size(const Event& ending) noexcept {
  using namespace packing;
  std::size_t size = sizeof(Numbers);
  for_each_text(ending, [&](std::string_view text) { size += sizeof(Length) + text.size(); });
  return size;
}

void pack(const Event& ending, char* out) noexcept {
  using namespace packing;
  const auto put = [&out](const auto& value) {
    std::memcpy(out, &value, sizeof value);
    out += sizeof value;
  };
  put(numbers_of(ending));
  for_each_text(ending, [&](std::string_view text) {
    put(static_cast<Length>(text.size()));
    out = std::copy(text.begin(), text.end(), out);
  });
}

std::string take_log_line(std::string_view& packed, absl::Time epoch) {
  using namespace packing;
  const auto numbers = take<Numbers>(packed);
  ordered_json line = new_line();
  line["arrival"] = absl::FormatTime("%Y-%m-%dT%H:%M:%E9SZ",
                                     epoch + absl::FromChrono(numbers.arrived.time_since_epoch()),
                                     absl::UTCTimeZone());
  add_outcome(numbers, line);
  for (const char* key : text_keys) {
    if (const std::string_view text = take_text(packed); !text.empty()) line[key] = text;
  }
  for (std::size_t list = 0; list < list_keys.size(); ++list) {
    for (Length left = numbers.list_sizes[list]; left > 0; --left) {
      line[list_keys[list]].push_back(take_text(packed));
    }
  }
  add_numbers(numbers, line);
  return text_of(line);
}

std::string dropped_log_line(std::int64_t count) {
  nlohmann::ordered_json line = packing::new_line();
  line["dropped"] = count;
  return packing::text_of(line);
}

}  // namespace laneway::detail
