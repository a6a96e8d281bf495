#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>

#include "laneway/units.h"
#include "replay/progress.h"

namespace laneway::cli {

/// Shows how far a job has got, once it has turned out to be a long one. On a terminal it is one
/// line, which is wiped at the end; elsewhere it is a line now and then. Not thread-safe.
class ProgressLine {
 public:
  ProgressLine(std::ostream& out, bool is_terminal, TimePoint start)
      : out_(out), is_terminal_(is_terminal), next_(start + std::chrono::seconds(1)) {}
  explicit ProgressLine(std::ostream& out)
      : ProgressLine(out, &out == &std::cerr && isatty(STDERR_FILENO) != 0,
                     std::chrono::steady_clock::now()) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (is_terminal_ && is_shown_) out_ << wipe << std::flush;
  }

  /// It must not outlive this.
  replay::Progress of(std::string task) {
    return [this, task = std::move(task)](double share) {
      show(task, share, std::chrono::steady_clock::now());
    };
  }

  void show(std::string_view task, double share, TimePoint now) {
    if (now < next_) return;
    next_ = now + std::chrono::milliseconds(is_terminal_ ? 200 : 5000);
    is_shown_ = true;
    const std::string text = fmt::format("{}: {}%", task, static_cast<int>(share * 100));
    out_ << (is_terminal_ ? wipe + text : text + '\n') << std::flush;
  }

 private:
  static constexpr const char* wipe = "\r\x1b[K";

  std::ostream& out_;
  bool is_terminal_;
  bool is_shown_ = false;
  TimePoint next_;
};

}  // namespace laneway::cli
