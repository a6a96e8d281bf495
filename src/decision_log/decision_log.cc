#include "laneway/config/decision_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <cstring>
#include <fstream>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "config/message.h"
#include "config/status_macros.h"
#include "decision_log/double_buffer.h"
#include "decision_log/entry.h"

namespace laneway {
namespace {

absl::Status last_error_about(const std::filesystem::path& path) {
  return detail::error_about(path.string(), absl::UnavailableError(std::strerror(errno)));
}

// As a crash can leave it.
bool ends_within_a_line(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  std::ifstream file(path, std::ios::binary);
  return file.seekg(-1, std::ios::end) && file.get() != '\n';
}

absl::Time epoch_of(const Clock* clock) {
  const TimePoint now = clock != nullptr ? clock->now() : std::chrono::steady_clock::now();
  return (clock != nullptr ? clock->calendar_time() : absl::Now()) -
         absl::FromChrono(now.time_since_epoch());
}

}  // namespace

struct DecisionLog::State {
  State(const std::filesystem::path& log_path, const DecisionLogOptions& options)
      : path(log_path),
        epoch(epoch_of(options.clock.get())),
        buffer(static_cast<std::size_t>(options.buffer_size.count())) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (file >= 0) close(file);
  }

  absl::Status open_file() {
    // Without O_NONBLOCK, a pipe that nobody reads would hold up the host.
    const int opened = ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK,
                              S_IRUSR | S_IWUSR);
    if (opened < 0) return last_error_about(path);
    if (file >= 0) close(file);
    file = opened;
    // A line that was cut is written again, whole.
    sent = sent == 0 ? 0 : lines.rfind('\n', sent - 1) + 1;
    if (ends_within_a_line(path)) lines.insert(sent, "\n");
    return absl::OkStatus();
  }

  absl::Status write_lines() {
    while (sent < lines.size()) {
      const ssize_t size = write(file, lines.data() + sent, lines.size() - sent);
      if (size < 0 && errno == EINTR) continue;
      if (size <= 0) return last_error_about(path);
      sent += static_cast<std::size_t>(size);
    }
    lines.clear();
    sent = 0;
    written += std::exchange(queries_in_lines, 0);
    return absl::OkStatus();
  }

  absl::Status write_taken() {
    constexpr std::size_t batch_size = 1U << 16U;
    LANEWAY_RETURN_IF_ERROR(write_lines());
    while (!taken.empty()) {
      for (; !taken.empty() && lines.size() < batch_size; ++queries_in_lines) {
        lines += detail::take_log_line(taken, epoch);
      }
      LANEWAY_RETURN_IF_ERROR(write_lines());
    }
    return absl::OkStatus();
  }

  absl::Status flush() {
    // While the file takes nothing, the buffer fills, and so bounds what is kept.
    LANEWAY_RETURN_IF_ERROR(write_taken());
    taken = buffer.take();
    LANEWAY_RETURN_IF_ERROR(write_taken());
    if (const std::int64_t count = dropped; count > dropped_in_file) {
      lines = detail::dropped_log_line(count - std::exchange(dropped_in_file, count));
    }
    return write_lines();
  }

  const std::filesystem::path path;
  const absl::Time epoch;
  detail::DoubleBuffer buffer;
  // These two publish nothing.
  std::atomic<std::int64_t> written = 0;
  std::atomic<std::int64_t> dropped = 0;

  /// Guards the rest. No query takes it.
  std::mutex mutex;
  int file = -1;
  /// On their way to the file: packed endings, and then lines.
  std::string_view taken;
  std::string lines;
  std::int64_t queries_in_lines = 0;
  /// How much of `lines` the file has.
  std::size_t sent = 0;
  std::int64_t dropped_in_file = 0;

  std::jthread writer;
};

absl::StatusOr<std::shared_ptr<DecisionLog>> DecisionLog::open(const std::filesystem::path& path,
                                                               const DecisionLogOptions& options) {
  if (options.buffer_size < 4_KiB || options.buffer_size > 1_GiB) {
    return absl::InvalidArgumentError("buffer_size: must be from 4KiB to 1GiB");
  }
  const Duration period = options.flush_every.duration();
  if (period <= Duration()) return absl::InvalidArgumentError("flush_every: must be above zero");

  // A host may change its directory before it reopens the log.
  std::error_code no_directory;
  const std::filesystem::path absolute = std::filesystem::absolute(path, no_directory);
  auto state = std::make_unique<State>(no_directory ? path : absolute, options);
  LANEWAY_RETURN_IF_ERROR(state->open_file());
  if (!options.flush_every.is_forever()) {
    state->writer = std::jthread([&log = *state, period](const std::stop_token& stop) {
      std::condition_variable_any stopping;
      std::unique_lock lock(log.mutex);
      while (!stop.stop_requested()) {
        stopping.wait_until(lock, stop, saturating_add(std::chrono::steady_clock::now(), period),
                            [] { return false; });
        log.flush().IgnoreError();
      }
    });
  }
  return std::shared_ptr<DecisionLog>(new DecisionLog(std::move(state)));
}

DecisionLog::DecisionLog(std::unique_ptr<State> state) : state_(std::move(state)) {}

DecisionLog::~DecisionLog() {
  state_->writer = {};
  flush().IgnoreError();
}

Observer DecisionLog::observer() {
  return [log = shared_from_this()](const Event& event) { log->record(event); };
}

void DecisionLog::record(const Event& event) noexcept {
  const bool is_ending = event.kind == Event::Kind::refused || event.kind == Event::Kind::released;
  if (!is_ending) return;
  if (event.query == nullptr || !state_->buffer.append(detail::packed_size(event), [&](char* out) {
        detail::pack(event, out);
      })) {
    state_->dropped.fetch_add(1, std::memory_order_relaxed);
  }
}

absl::Status DecisionLog::flush() {
  const std::lock_guard lock(state_->mutex);
  return state_->flush();
}

absl::Status DecisionLog::reopen() {
  const std::lock_guard lock(state_->mutex);
  // What the old file will not take goes to the new one.
  state_->flush().IgnoreError();
  return state_->open_file();
}

DecisionLog::Counts DecisionLog::counts() const { return {state_->written, state_->dropped}; }

}  // namespace laneway
