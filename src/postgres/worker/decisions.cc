#include "postgres/worker/decisions.h"

#include <utility>

#include "postgres/settings.h"
#include "postgres/worker/log.h"

namespace laneway::postgres {
namespace {

void warn_of_log(const absl::Status& status) {
  if (!status.ok()) log_line(WARNING, "the decision log: {}", std::string(status.message()));
}

}  // namespace

void Decisions::follow_settings() {
  if (log_ && path_ == settings.decision_log) return warn_of_log(log_->reopen());
  path_ = settings.decision_log;
  log_.reset();
  if (path_.empty()) return;
  auto opened = DecisionLog::open(path_, {.flush_every = forever});
  warn_of_log(opened.status());
  log_ = std::move(opened).value_or(nullptr);
}

void Decisions::flush() {
  if (!log_) return;
  const absl::Status status = log_->flush();
  if (!std::exchange(is_failing_, !status.ok())) warn_of_log(status);
}

}  // namespace laneway::postgres
