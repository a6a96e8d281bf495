#pragma once

#include <sched.h>

#include <cstddef>

namespace laneway::test {

/// Keeps this thread on its processor. A path is warm only on the processors that have used it.
class OnOneCpu {
 public:
  OnOneCpu() {
    sched_getaffinity(0, sizeof before_, &before_);
    pin(static_cast<std::size_t>(sched_getcpu()));
  }
  OnOneCpu(const OnOneCpu&) = delete;
  OnOneCpu& operator=(const OnOneCpu&) = delete;
  ~OnOneCpu() { sched_setaffinity(0, sizeof before_, &before_); }

  /// To one of those that it was allowed, counting from zero, or to the last if there are fewer.
  void move_to(std::size_t place) const {
    std::size_t chosen = 0;
    for (std::size_t cpu = 0, seen = 0; cpu < CPU_SETSIZE && seen <= place; ++cpu) {
      if (!CPU_ISSET(cpu, &before_)) continue;
      chosen = cpu;
      ++seen;
    }
    pin(chosen);
  }

 private:
  static void pin(std::size_t cpu) {
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
  }

  cpu_set_t before_{};
};

}  // namespace laneway::test
