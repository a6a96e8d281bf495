#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "laneway/query_scheduler.h"
#include "postgres/worker/account.h"
#include "postgres/worker/alarms.h"
#include "postgres/worker/configuration.h"
#include "postgres/worker/decisions.h"
#include "postgres/worker/widths.h"

namespace laneway::postgres {

/// Owns the scheduler, and serves the desks from one thread. It starts by taking over whatever runs
/// and waits at them.
class Worker {
 public:
  Worker();

  /// Does what is due, and returns when to come back if nobody rings.
  TimePoint do_round();

  /// Call after the settings have been read again.
  void reload();
  /// Writes out what has been learned and logged.
  void save();

 private:
  /// What the worker has for one desk.
  struct Client {
    Client(Desk& own_desk, QueryScheduler& scheduler, Lender& lender, Widths& widths)
        : desk(own_desk), account(own_desk, scheduler, lender, widths) {}

    Desk& desk;
    Account account;
    /// What it is part of the way through reading.
    std::string report;
    /// Its last wait kept a holder from a lock, so the next is looked into at once.
    bool was_blocking = false;
  };

  Client& client_at(int desk);
  void serve_flagged(TimePoint now);
  void serve_inquiry(Client& client);
  std::string report_on(Topic topic);
  void watch(TimePoint now);
  void break_deadlocks();

  const std::shared_ptr<Alarms> alarms_ = std::make_shared<Alarms>();
  Decisions decisions_;
  const std::unique_ptr<QueryScheduler> scheduler_;
  Configuration configuration_{*scheduler_};
  Lender lender_{*scheduler_};
  Widths widths_{*scheduler_};
  /// By desk, from its first flag.
  std::map<int, Client> clients_;

  TimePoint next_watch_ = never;
  TimePoint next_deadlock_check_ = never;
  TimePoint next_save_{};
};

}  // namespace laneway::postgres
