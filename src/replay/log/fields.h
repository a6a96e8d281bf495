#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// What a log can say about a query. A new field takes an enumerator, a line in `fields`, a member
// of `Row`, a case in `RowReader::read_cell` and a line in `Queries::of`.

namespace laneway::replay {

enum class Field : std::uint8_t {
  arrival,
  duration,
  start,
  end,
  queued,
  user,
  group,
  lane,
  priority,
  cost,
  memory,
  source,
  query_type,
  user_groups,
  tags,
  original_user,
  authenticated_user,
  text,
  fingerprint,
  rows,
  bytes,
  cpu_time,
  used_memory,
  width,
  timeout,
  deadline,
  bypass,
};

enum class Measure : std::uint8_t { none, instant, length, size };

struct FieldFacts {
  [[nodiscard]] constexpr bool is_time() const {
    return measure == Measure::instant || measure == Measure::length;
  }

  Field field;
  /// Also the name of its flag.
  std::string_view name;
  std::string_view meaning;
  /// The usual names of its column, best first, without units, case or punctuation.
  std::string_view usual_names;
  Measure measure = Measure::none;
};

/// In the order of `Field`.
inline constexpr auto fields = std::to_array<FieldFacts>({
    {Field::arrival, "arrival", "when the query arrived",
     "arrival|arrivaltime|arrivaltimestamp|arrivedat|arrived|submittime|submittedat|submitted|"
     "createdtime|createtime|creationtime|createdat|created|querystarttime|querystart|starttime|"
     "starttimestamp|startedat|started|start|timestamp|ts|time",
     Measure::instant},
    {Field::duration, "duration", "how long it ran",
     "executionduration|executiontime|exectime|servicetime|duration|queryduration|querytime|"
     "runtime|durationtotal|totalelapsedtime|elapsedtime|elapsed|latency",
     Measure::length},
    {Field::start, "start", "when it left the queue, if no column has the duration",
     "executionstarttime|execstarttime|starttime|startedat|started|start", Measure::instant},
    {Field::end, "end", "when it ended",
     "endtime|endtimestamp|endedat|ended|end|finishtime|finishedat|finished|finish|completedat|"
     "completiontime|eventtime",
     Measure::instant},
    {Field::queued, "queued", "how much of the duration it spent queued, which is taken off",
     "queuedtime|queuetime|queuedduration|queueduration", Measure::length},
    {Field::user, "user", "who sent it", "user|username|sqluser|userid"},
    {Field::group, "group", "the workload group that it named",
     "group|workloadgroup|resourcegroup|resourcegroupid"},
    {Field::lane, "lane", "the lane that it named", "lane"},
    {Field::priority, "priority", "its priority", "priority"},
    {Field::cost, "cost", "its estimated cost", "cost|estimatedcost|plancost|querycost"},
    {Field::memory, "memory", "the memory that it needed",
     "memory|peakmemory|memoryusage|peakmemoryusage|peekmemoryusage|mem", Measure::size},
    {Field::source, "source", "the program that sent it, for selectors", "source"},
    {Field::query_type, "query-type", "its kind of statement, for selectors",
     "querytype|querykind"},
    {Field::user_groups, "user-groups", "the groups that its user is in, for selectors",
     "usergroups|usergroup"},
    {Field::tags, "tags", "its tags, for selectors", "tags|clienttags|clienttag|tag"},
    {Field::original_user, "original-user", "who its user first was, for selectors",
     "originaluser"},
    {Field::authenticated_user, "authenticated-user", "who logged in, for selectors",
     "authenticateduser|principal"},
    {Field::text, "text", "its SQL, for selectors", "querytext|sqltext|sql|stmt|statement|query"},
    {Field::fingerprint, "fingerprint", "its shape, for learning run times; A,B joins columns",
     "fingerprint|queryparameterizedhash|normalizedqueryhash|queryhash|digest"},
    {Field::rows, "rows", "the rows that it scanned, for rules",
     "scanrows|scannedrows|rowsscanned|readrows|rowsread"},
    {Field::bytes, "bytes", "the bytes that it scanned, for rules and quotas",
     "scan|scanned|bytesscanned|read|bytesread|totalbytesprocessed", Measure::size},
    {Field::cpu_time, "cpu-time", "the CPU time that it used, for --processors, rules and quotas",
     "cputime|totalcputime", Measure::length},
    {Field::used_memory, "used-memory", "the memory that it used, if that is not what it booked",
     "usedmemory", Measure::size},
    {Field::width, "width", "how many slots it takes", "queryslots"},
    {Field::timeout, "timeout", "how long it may wait", "waittimeout", Measure::length},
    {Field::deadline, "deadline", "how long after its arrival it has to start or finish",
     "relativedeadline", Measure::length},
    {Field::bypass, "bypass", "whether it bypasses the limits", "bypasseslimits"},
});

constexpr const FieldFacts& facts_of(Field field) {
  return fields[static_cast<std::size_t>(field)];
}

}  // namespace laneway::replay
