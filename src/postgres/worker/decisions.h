#pragma once

#include <memory>
#include <string>

#include "laneway/config/decision_log.h"

namespace laneway::postgres {

/// The log that `laneway.decision_log` asks for, if any.
class Decisions {
 public:
  /// Opens the file afresh, so that a reload completes a rotation.
  void follow_settings();

  void record(const Event& event) const {
    if (log_) log_->record(event);
  }
  void flush();

  [[nodiscard]] DecisionLog::Counts counts() const {
    return log_ ? log_->counts() : DecisionLog::Counts();
  }

 private:
  std::string path_;
  std::shared_ptr<DecisionLog> log_;
  bool is_failing_ = false;
};

}  // namespace laneway::postgres
