#include "postgres/backend/giving_way.h"

#include <chrono>
#include <thread>

#include "postgres/desk.h"

namespace laneway::postgres {
namespace {

const std::atomic<bool>* giving_way = nullptr;
unsigned rows_scanned = 0;
TimePoint next_yield{};

[[gnu::noinline]] void yield_if_due() {
  if (giving_way == nullptr || !giving_way->load(std::memory_order_relaxed)) return;
  if (clock_now() < next_yield) return;
  std::this_thread::yield();
  next_yield = clock_now() + std::chrono::microseconds(500);
}

void count_row() {
  if (++rows_scanned % 256 == 0) yield_if_due();
}

TupleTableSlot* next_row(PlanState* scan) {
  count_row();
  return scan->ExecProcNodeReal(scan);
}

Datum filter_row(ExprState* wrapper, ExprContext* context, bool* is_null) {
  count_row();
  return ExecEvalExpr(static_cast<ExprState*>(wrapper->evalfunc_private), context, is_null);
}

bool is_scan(const PlanState* node) {
  return IsA(node, SeqScanState) || IsA(node, IndexScanState) || IsA(node, IndexOnlyScanState) ||
         IsA(node, BitmapHeapScanState) || IsA(node, FunctionScanState) || IsA(node, MaterialState);
}

bool wrap_scan(PlanState* node, void* memory) {
  if (is_scan(node) && node->qual != nullptr) {
    // A scan does not return until a row passes its filter.
    auto* wrapper = static_cast<ExprState*>(
        MemoryContextAlloc(static_cast<MemoryContext>(memory), sizeof(ExprState)));
    *wrapper = *node->qual;
    wrapper->evalfunc = filter_row;
    wrapper->evalfunc_private = node->qual;
    node->qual = wrapper;
  } else if (is_scan(node) && node->instrument == nullptr) {
    node->ExecProcNode = next_row;
  }
  return for_each_child(node, wrap_scan, memory);
}

}  // namespace

void give_way_while(const std::atomic<bool>* is_wanted) { giving_way = is_wanted; }

void wrap_scans(QueryDesc& query) {
  if (giving_way != nullptr && !query.already_executed) {
    wrap_scan(query.planstate, query.estate->es_query_cxt);
  }
}

}  // namespace laneway::postgres
