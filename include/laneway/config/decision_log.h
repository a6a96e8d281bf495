#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "laneway/clock.h"
#include "laneway/observer.h"
#include "laneway/units.h"

namespace laneway {

/// Each line of a decision log has it, as "laneway_log".
inline constexpr int decision_log_version = 1;

struct DecisionLogOptions {
  /// How often a thread of the log's own writes. With `forever` there is no thread, and the host
  /// calls `flush`.
  Timeout flush_every = std::chrono::milliseconds(100);
  /// What can be held between two flushes, from 4 KiB to 1 GiB; a query takes about 300 bytes.
  /// There are two such buffers.
  Bytes buffer_size = 4_MiB;
  /// The scheduler's `Options::clock`.
  std::shared_ptr<Clock> clock{};
};

/// Appends a line of JSON to a file for each query that ends or is refused, for `laneway replay`
/// and `laneway recommend`. It is in the library laneway::config.
///
/// Thread-safe. Recording a query takes no lock, allocates nothing and never waits for the file:
/// when the buffer is full, the query is dropped and counted. The destructor flushes.
class DecisionLog : public std::enable_shared_from_this<DecisionLog> {
 public:
  struct Counts {
    std::int64_t written = 0;
    std::int64_t dropped = 0;
  };

  /// A new file can be read only by its owner, since it names users.
  static absl::StatusOr<std::shared_ptr<DecisionLog>> open(const std::filesystem::path& path,
                                                           const DecisionLogOptions& options = {});

  DecisionLog(const DecisionLog&) = delete;
  DecisionLog& operator=(const DecisionLog&) = delete;
  ~DecisionLog();

  /// For `Options::observer`. It keeps the log alive. Set `Options::measure_cpu_time` too, unless
  /// the host's checkpoints give CPU time.
  [[nodiscard]] Observer observer();
  /// The same, to call from an observer of the host's own.
  void record(const Event& event) noexcept;

  /// Writes what has been recorded. After an error, as on a full disk, the next call tries again
  /// from the same byte.
  absl::Status flush();
  /// Flushes, and opens the path afresh, as after the file was renamed. If that fails, it keeps
  /// the file that it has.
  absl::Status reopen();

  [[nodiscard]] Counts counts() const;

 private:
  struct State;

  explicit DecisionLog(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace laneway
