#include "engine.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <optional>
#include <utility>

#include "jobs.h"

namespace laneway::test {
namespace {

class Run {
 public:
  Run(const Engine& engine, Rig& rig, const std::vector<Task>& tasks)
      : engine_(engine),
        rig_(rig),
        tasks_(tasks),
        now_(std::chrono::duration<double>(rig->now().time_since_epoch()).count()) {
    report_.fates.resize(tasks.size());
  }
  ~Run() {
    for (Handler& handler : handlers_) handler.waiter.reset();
  }

  Engine::Report until(double end) {
    while (now_ < end) {
      while (has_thread() && tasks_[next_].arrives <= now_) send(next_++);
      handlers_.remove_if([](const Handler& handler) { return handler.is_done; });
      if (next_ == tasks_.size() && handlers_.empty()) break;
      advance(std::min({end, has_thread() ? std::max(tasks_[next_].arrives, now_) : end,
                        now_ < engine_.halved_at ? engine_.halved_at : end, next_stall_}));
      if (now_ >= next_stall_) stand_still();
    }
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
      Fate& fate = report_.fates[index];
      if (fate.kind == Fate::Kind::unfinished) fate.latency = age_of(tasks_[index]);
    }
    for (const Handler& handler : handlers_) {
      if (!handler.is_done) report_.fates[handler.index].useful_work += handler.done;
    }
    return std::move(report_);
  }

 private:
  struct Handler {
    std::size_t index = 0;
    double done = 0;
    double ran = 0;
    double next_stop = 0;
    double speed = 0;
    bool gives_way = false;
    bool is_done = false;
    Slot slot{};
    std::optional<Waiter> waiter{};
  };

  [[nodiscard]] bool has_thread() const {
    return next_ < tasks_.size() && std::ssize(handlers_) < engine_.threads * processors_;
  }

  [[nodiscard]] double age_of(const Task& task) const {
    double age = now_ - task.arrives;
    for (auto end = stall_ends_.rbegin(); end != stall_ends_.rend() && *end > task.arrives; ++end) {
      age -= std::min(*end - task.arrives, engine_.stall);
    }
    return age;
  }

  [[nodiscard]] Query query_of(const Handler& handler) const {
    const Task& task = tasks_[handler.index];
    const Name lane = !engine_.uses_labels ? "" : task.looks_heavy ? "long" : "short";
    return {.lane = lane, .user = task.user, .slots = task.width, .fingerprint = task.fingerprint};
  }

  void send(std::size_t index) {
    Handler& handler = handlers_.emplace_back();
    handler.index = index;
    handler.waiter.emplace([this, &handler](Slot slot) { answer(handler, std::move(slot)); });
    if (auto slot = rig_->submit(query_of(handler), *handler.waiter)) {
      answer(handler, std::move(*slot));
    }
  }

  void answer(Handler& handler, Slot slot) {
    if (!slot) return end(handler, Fate::Kind::refused);
    handler.slot = std::move(slot);
    plan_next_stop(handler);
  }

  // A real engine's checkpoints are closer together, which only helps.
  void plan_next_stop(Handler& handler) const {
    const double work = tasks_[handler.index].work;
    const double step = engine_.has_checkpoints ? std::max(1e-4, handler.done / 10) : work;
    handler.next_stop = std::min(handler.done + step, work);
  }

  void end(Handler& handler, Fate::Kind kind) {
    const Task& task = tasks_[handler.index];
    Fate& fate = report_.fates[handler.index];
    const bool is_finished = kind == Fate::Kind::finished;
    fate = {kind, age_of(task), fate.useful_work + (is_finished ? handler.done : 0)};
    handler.is_done = true;
    if (kind == Fate::Kind::failed) handler.slot.fail();
    handler.slot.release();
    if (task.loops && is_finished) send(handler.index);
  }

  // Those that give way get a sixteenth of an ordinary share, and whatever the others leave.
  void share_processors() {
    double ahead = 0;
    double behind = 0;
    std::int64_t outside = 0;
    for (const Handler& handler : handlers_) {
      if (!handler.slot) continue;
      const Task& task = tasks_[handler.index];
      if (!task.sleeps) (handler.gives_way ? behind : ahead) += task.width;
      outside += handler.slot.lane() != "long" ? 1 : 0;
    }
    report_.most_outside_long = std::max(report_.most_outside_long, outside);
    const double cores = static_cast<double>(processors_) / (now_ < engine_.halved_at ? 1 : 2);
    const double efficiency =
        1 / (1 + std::max((ahead + behind) / (engine_.knee * cores) - 1, 0.0) / 2);
    const double first = std::min(cores / std::max(ahead + behind / 16, 1e-9), 1.0);
    const double rest = std::min((cores - first * ahead) / std::max(behind, 1.0), 1.0);
    for (Handler& handler : handlers_) {
      handler.speed = !handler.slot ? 0
                      : tasks_[handler.index].sleeps
                          ? 1
                          : efficiency * (handler.gives_way ? rest : first);
    }
  }

  void advance(double time) {
    share_processors();
    Handler* first = nullptr;
    for (Handler& handler : handlers_) {
      if (handler.speed <= 0) continue;
      if (const double stops = now_ + (handler.next_stop - handler.done) / handler.speed;
          stops < time) {
        time = std::max(stops, now_);
        first = &handler;
      }
    }
    for (Handler& handler : handlers_) {
      handler.done += handler.speed * (time - now_);
      if (handler.slot) handler.ran += time - now_;
    }
    now_ = time;
    rig_.clock->advance_to(std::max(at_second(now_), rig_->now()));
    if (first != nullptr) reach_stop(*first);
  }

  void stand_still() {
    for (Handler& handler : handlers_) handler.ran += handler.slot ? engine_.stall : 0;
    stall_ends_.push_back(now_ += engine_.stall);
    next_stall_ = now_ + engine_.stall_every;
    rig_.clock->advance_to(at_second(now_));
  }

  void reach_stop(Handler& handler) {
    const Task& task = tasks_[handler.index];
    handler.done = handler.next_stop;
    if (handler.ran >= task.killed_at) {
      handler.slot.stop_at(rig_->now());
      return end(handler, Fate::Kind::killed);
    }
    if (handler.done >= task.work) {
      return end(handler, task.fails ? Fate::Kind::failed : Fate::Kind::finished);
    }
    const double cpu = task.width * (task.sleeps ? handler.done / 1000 : handler.done);
    const Advice::Step step =
        handler.slot.try_checkpoint({.cpu_time = at_second(cpu).time_since_epoch()}).step;
    if (step == Advice::Step::stop) return end(handler, Fate::Kind::killed);
    handler.gives_way = step == Advice::Step::give_way;
    plan_next_stop(handler);
    if (step != Advice::Step::yield) return;
    if (auto slot = rig_->yield(std::move(handler.slot), query_of(handler), *handler.waiter)) {
      answer(handler, std::move(*slot));
    }
  }

  const Engine& engine_;
  Rig& rig_;
  const std::vector<Task>& tasks_;
  const std::int64_t processors_ = processors();
  double now_;
  double next_stall_ = now_ + engine_.stall_every;
  std::vector<double> stall_ends_;
  std::size_t next_ = 0;
  Engine::Report report_;
  std::list<Handler> handlers_;
};

}  // namespace

Engine::Report Engine::run(Rig& rig, const std::vector<Task>& tasks, double end) const {
  return Run(*this, rig, tasks).until(end);
}

}  // namespace laneway::test
