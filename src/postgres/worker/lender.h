#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <vector>

#include "laneway/query_scheduler.h"
#include "postgres/desk.h"

namespace laneway::postgres {

class Account;

/// The loans behind one `Pool`, and who has a permit for it.
///
/// Permits outlast a recall, so that a limit which is now and then short does not make every
/// backend ask again. They are checked as the next loan comes, and lapse together if it does not
/// cover one.
class LoanPool {
 public:
  explicit LoanPool(std::uint32_t index) : id_{.index = index} {}
  LoanPool(const LoanPool&) = delete;
  LoanPool& operator=(const LoanPool&) = delete;

  [[nodiscard]] PoolId id() const { return id_; }
  [[nodiscard]] Oid role() const { return role_; }
  [[nodiscard]] bool has_loans() const { return !lent_.empty(); }
  [[nodiscard]] bool covers(const Query& query) const {
    return has_loans() && lent_.front()->covers(query);
  }
  /// How often it has been recalled.
  [[nodiscard]] std::uint64_t recalls() const { return recalls_; }
  [[nodiscard]] TimePoint last_used() const { return last_used_; }

  /// Keeps the slot of a query that has ended, if the scheduler can spare it.
  void add(QueryScheduler& scheduler, Slot slot, const Query& query, Oid role);
  /// Notes that a backend is about to be given a permit.
  void permit(Account& account, const Statement& statement);
  /// These two need a loan.
  void report(const Query& query, const Run& run, TimePoint now);
  Slot claim(const Query& query, Duration age);

  /// Ends every loan. The statements that run on them get their room.
  void recall();

 private:
  struct Permit {
    Account* account = nullptr;
    std::uint64_t identity_version = 0;
    Statement statement;

    friend bool operator==(const Permit&, const Permit&) = default;
  };
  /// More would take longer to check than to ask for again.
  static constexpr std::size_t most_permits = 256;

  [[nodiscard]] bool keeps_permits(const Loan& loan) const;
  Loan& take_lent();

  PoolId id_;
  Oid role_ = InvalidOid;
  /// None is destroyed, since its recall may be what is running.
  std::deque<Loan> loans_;
  std::vector<Loan*> lent_;
  std::vector<Loan*> unused_;
  std::set<Account*> members_;
  std::vector<Permit> permits_;
  bool is_recalling_ = false;
  std::uint64_t recalls_ = 0;
  TimePoint last_used_{};
};

/// All the pools. Each is for one role, which keeps the search for a query's short.
class Lender {
 public:
  /// Closes an earlier worker's pools.
  explicit Lender(QueryScheduler& scheduler);

  /// These give null if there is none with loans.
  LoanPool* find(PoolId id);
  LoanPool* find(const Query& query, Oid role);

  void lend(Slot slot, const Query& query, Oid role);
  /// Recalls the pools that have not been used since then.
  void recall_idle(TimePoint since);
  [[nodiscard]] bool has_loans() const;

 private:
  QueryScheduler& scheduler_;
  std::deque<LoanPool> pools_;
};

}  // namespace laneway::postgres
