#include "postgres/worker/lender.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "postgres/office.h"
#include "postgres/worker/account.h"

namespace laneway::postgres {

void LoanPool::add(QueryScheduler& scheduler, Slot slot, const Query& query, Oid role) {
  if (unused_.empty()) unused_.push_back(&loans_.emplace_back([this] { recall(); }));
  Loan& loan = *unused_.back();
  unused_.pop_back();
  // A loan is recalled only once, which may be as it is made. And the slot may be in the lane for
  // unknown shapes, where the query would no longer go.
  const std::uint64_t recalls = recalls_;
  if (!scheduler.lend(std::move(slot), loan) || recalls_ != recalls || !loan.covers(query) ||
      (has_loans() && !covers(query))) {
    loan.give_back();
    return unused_.push_back(&loan);
  }
  Pool& pool = office->pools[id_.index];
  if (!has_loans()) {
    if (std::exchange(role_, role) != role || !keeps_permits(loan)) {
      id_.number = ++office->pools_opened;
      members_.clear();
      permits_.clear();
    }
    pool.open(id_.number);
  }
  lent_.push_back(&loan);
  last_used_ = clock_now();
  pool.put(id_.number);
}

bool LoanPool::keeps_permits(const Loan& loan) const {
  return permits_.size() < most_permits &&
         std::all_of(permits_.begin(), permits_.end(), [&](const Permit& permit) {
           return permit.identity_version != permit.account->caller().version() ||
                  loan.covers(permit.account->query_for(permit.statement));
         });
}

void LoanPool::permit(Account& account, const Statement& statement) {
  members_.insert(&account);
  last_used_ = clock_now();
  const Permit permit{&account, account.caller().version(), statement};
  if (permits_.size() < most_permits &&
      std::find(permits_.begin(), permits_.end(), permit) == permits_.end()) {
    permits_.push_back(permit);
  }
}

void LoanPool::report(const Query& query, const Run& run, TimePoint now) {
  last_used_ = now;
  lent_.front()->report(query, run.run_time, run.usage(), run.failed);
}

Loan& LoanPool::take_lent() {
  Loan* loan = lent_.back();
  lent_.pop_back();
  unused_.push_back(loan);
  return *loan;
}

Slot LoanPool::claim(const Query& query, Duration age) { return take_lent().claim(query, age); }

void LoanPool::recall() {
  ++recalls_;
  if (!has_loans() || std::exchange(is_recalling_, true)) return;
  office->pools[id_.index].close();
  // All report before any claims, which could take the last loan.
  std::vector<std::pair<Account*, Account::Sighting>> borrowers;
  for (Account* member : members_) {
    if (const std::optional<Account::Sighting> borrower = member->leave(id_)) {
      borrowers.emplace_back(member, *borrower);
    }
  }
  for (const auto& [account, borrower] : borrowers) account->adopt(borrower, this);
  while (has_loans()) take_lent().give_back();
  is_recalling_ = false;
}

Lender::Lender(QueryScheduler& scheduler) : scheduler_(scheduler) {
  for (Pool& pool : office->pools) pool.close();
}

LoanPool* Lender::find(PoolId id) {
  LoanPool* pool = id.index < pools_.size() ? &pools_[id.index] : nullptr;
  return pool != nullptr && pool->id() == id && pool->has_loans() ? pool : nullptr;
}

LoanPool* Lender::find(const Query& query, Oid role) {
  for (LoanPool& pool : pools_) {
    if (pool.role() == role && pool.covers(query)) return &pool;
  }
  return nullptr;
}

void Lender::lend(Slot slot, const Query& query, Oid role) {
  LoanPool* chosen = find(query, role);
  for (const bool needs_same_role : {true, false}) {
    for (LoanPool& pool : pools_) {
      const bool will_do = !pool.has_loans() && (pool.role() == role || !needs_same_role);
      if (chosen == nullptr && will_do) chosen = &pool;
    }
  }
  if (chosen == nullptr && pools_.size() < office->pools.size()) {
    chosen = &pools_.emplace_back(static_cast<std::uint32_t>(pools_.size()));
  }
  if (chosen != nullptr) chosen->add(scheduler_, std::move(slot), query, role);
}

void Lender::recall_idle(TimePoint since) {
  for (LoanPool& pool : pools_) {
    if (pool.last_used() < since) pool.recall();
  }
}

bool Lender::has_loans() const {
  return std::any_of(pools_.begin(), pools_.end(),
                     [](const LoanPool& pool) { return pool.has_loans(); });
}

}  // namespace laneway::postgres
