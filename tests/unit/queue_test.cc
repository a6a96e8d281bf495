// The queue by itself: no scheduler, lock, clock or thread.

#include "laneway/detail/queue/search.h"

#include <deque>
#include <vector>

#include "laneway/detail/paths/resolver.h"
#include "laneway/detail/paths/tree.h"
#include "support/catch.h"

namespace laneway::detail {
namespace {

using namespace std::chrono_literals;

// Does for a queue the little that its owner has to.
class BareQueue {
 public:
  explicit BareQueue(const Config& config) {
    tree_.set_specs(Resolver(config).run());
    queue.expect_rivals(tree_.paths(), now);
  }

  Request request(std::string_view group, Demand demand = {.slots = 1}, int priority = 0) {
    Path& path = tree_.path(nullptr, tree_.group(*tree_.specs().groups.at(group)));
    for (Node* node : path.nodes) tree_.apply(*node, now);
    tree_.apply(path);
    Request made = {.path = &path, .demand = demand, .priority = priority};
    queue.give_rank(made, now());
    return made;
  }

  Queued& add(const Request& request, Duration timeout = Duration::max()) {
    Queued& waiter = waiters_.emplace_back(request, now(), saturating_add(now(), timeout));
    queue.add(waiter, timeout, now);
    return waiter;
  }

  void run(const Request& request) {
    queue.note_start(request);
    for (Node* node : request.path->nodes) node->used.add(request.demand);
    queue.note_use(*request.path, request.demand.slots, now);
  }

  void finish(const Request& request) {
    for (Node* node : request.path->nodes) node->used.remove(request.demand);
    queue.note_use(*request.path, -request.demand.slots, now);
  }

  Queued* start_next() {
    std::vector<Node*> to_shut;
    Queued* waiter = Search(queue, now).next(to_shut);
    if (waiter == nullptr) return nullptr;
    queue.note_turn(*waiter->path, now);
    run(*waiter);
    queue.remove(*waiter, now);
    return waiter;
  }

  void advance(Duration span) { now = Now(now() + span); }
  [[nodiscard]] const Node& total() const { return tree_.total(); }

 private:
  std::deque<Queued> waiters_;
  Tree tree_;

 public:
  Now now{TimePoint()};
  Queue queue{tree_.total()};
};

Config two_groups(const Limit& total) { return {.total = total, .groups = {{"a"}, {"b"}}}; }

TEST_CASE("A bare queue gives its waiters by rank, while there is room") {
  BareQueue bare(two_groups({.max_concurrency = 2}));
  const Queued& early = bare.add(bare.request("a"));
  const Queued& late = bare.add(bare.request("a"));
  const Queued& urgent = bare.add(bare.request("a", {.slots = 1}, 1));
  CHECK(bare.start_next() == &urgent);
  CHECK(bare.start_next() == &early);
  CHECK(bare.start_next() == nullptr);
  bare.finish(early);
  CHECK(bare.start_next() == &late);
  CHECK(bare.queue.empty());
}

TEST_CASE("A bare queue gives the turn to the group that has had less slot time") {
  BareQueue bare(two_groups({.max_concurrency = 1}));
  const Queued& first = bare.add(bare.request("a"));
  const Queued& second = bare.add(bare.request("a"));
  const std::vector<const Queued*> others = {
      &bare.add(bare.request("b")), &bare.add(bare.request("b")), &bare.add(bare.request("b"))};
  const auto run_next = [&bare](Duration span) {
    const Queued* waiter = bare.start_next();
    REQUIRE(waiter != nullptr);
    bare.advance(span);
    bare.finish(*waiter);
    return waiter;
  };
  CHECK(run_next(3s) == &first);
  CHECK(run_next(2s) == others[0]);
  CHECK(run_next(2s) == others[1]);
  CHECK(run_next(2s) == &second);
}

TEST_CASE("A bare queue holds what a waiter lacks, and only while it waits") {
  BareQueue bare(two_groups({.max_memory = Bytes(10)}));
  bare.run(bare.request("a", {.slots = 1, .memory = 6}));
  Queued& waiter = bare.add(bare.request("a", {.slots = 1, .memory = 6}));
  REQUIRE(bare.start_next() == nullptr);

  const Request small = bare.request("a", {.slots = 1, .memory = 1});
  const Obstacle obstacle = bare.queue.obstacle_for(small, bare.now);
  CHECK(obstacle.node == &bare.total());
  CHECK(obstacle.is_held);
  CHECK(obstacle.resources.has(Resource::memory));
  CHECK_FALSE(bare.queue.obstacle_for(bare.request("a"), bare.now));
  bare.queue.remove(waiter, bare.now);
  CHECK_FALSE(bare.queue.obstacle_for(small, bare.now));
  CHECK_FALSE(bare.queue.has_claims());
}

TEST_CASE("A bare queue knows its earliest deadline, and who would give up a place") {
  BareQueue bare(two_groups({.max_concurrency = 0}));
  bare.add(bare.request("a"));
  Queued& soon = bare.add(bare.request("a"), 1s);
  const Queued& last = bare.add(bare.request("a"), 5s);
  CHECK(bare.queue.most_urgent() == &soon);
  bare.queue.remove(soon, bare.now);
  CHECK(bare.queue.most_urgent() == &last);
  const auto displaced_by = [&bare](std::string_view group) {
    return bare.queue.displaced_by(bare.request(group), bare.total(), Resource::queue, bare.now);
  };
  CHECK(displaced_by("b") == &last);
  CHECK(displaced_by("a") == nullptr);
}

}  // namespace
}  // namespace laneway::detail
