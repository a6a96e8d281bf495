#pragma once

#include <cstddef>
#include <cstdint>

#include "laneway/detail/base/atomic.h"

// ThreadSanitizer cannot see what these steps order, so it is given the portable form.
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define LANEWAY_UNDER_THREAD_SANITIZER
#endif
#endif
#if defined(__x86_64__) && __has_include(<sys/rseq.h>) && !defined(__SANITIZE_THREAD__) && \
    !defined(LANEWAY_UNDER_THREAD_SANITIZER)
#include <sys/rseq.h>
#define LANEWAY_HAS_RSEQ
#endif

// Linux's restartable sequences: a few checks and then one store, with no locked instruction. The
// kernel abandons a sequence that it preempts, migrates or signals, or that meets
// `platform::restart_all`. Both steps return false if that happens or if a check fails.
namespace laneway::detail::restartable {

inline constexpr std::uint32_t unknown_cpu = 0x80000000U;

#ifdef LANEWAY_HAS_RSEQ

inline bool is_available() noexcept { return __rseq_size != 0; }

/// Read afresh each time, or every caller would save one more register to keep it in.
inline std::ptrdiff_t area() noexcept {
  return static_cast<const volatile std::ptrdiff_t&>(__rseq_offset);
}

/// At least `unknown_cpu` unless `is_available`.
inline std::uint32_t current_cpu() noexcept {
  std::uint32_t cpu = 0;
  asm volatile("movl %%fs:4(%1), %0" : "=r"(cpu) : "r"(area()));
  return cpu;
}

// The sequence lies between labels 1 and 2, and the kernel leaves it for 4, which has to follow
// glibc's signature. The thread's pointer to the descriptor is cleared either way, since the kernel
// would read it even after this code has been unloaded.
#define LANEWAY_SEQUENCE(checks)                  \
  ".pushsection __rseq_cs, \"aw?\"\n"             \
  ".balign 32\n"                                  \
  "3: .long 0, 0\n"                               \
  ".quad 1f, 2f - 1f, 4f\n"                       \
  ".popsection\n"                                 \
  "leaq 3b(%%rip), %%rax\n"                       \
  "movq %%rax, %%fs:8(%[area])\n"                 \
  "1: movq (%[word]), %%rax\n" checks             \
  "incq %%rax\n"                                  \
  "movq %%rax, (%[word])\n"                       \
  "2: movq $0, %%fs:8(%[area])\n"                 \
  ".pushsection .text.laneway_restart, \"ax?\"\n" \
  ".byte 0x0f, 0xb9, 0x3d\n"                      \
  ".long 0x53053053\n"                            \
  "4: movq $0, %%fs:8(%[area])\n"                 \
  "jmp %l[failed]\n"                              \
  ".popsection\n"

/// Adds one to `word` if this thread is on `cpu`, the word is even, and `value` is below `bound`.
inline bool increment_even(Atomic<std::uint64_t>& word, std::uint32_t cpu, std::uint64_t value,
                           const Atomic<std::uint64_t>& bound) noexcept {
  asm volatile inline goto(LANEWAY_SEQUENCE("cmpl %[cpu], %%fs:4(%[area])\n jne 4f\n"
                                            "testb $1, %%al\n jne 4f\n"
                                            "cmpq %[bound], %[value]\n jae 4f\n")
                           :
                           : [area] "r"(area()), [word] "r"(&word), [cpu] "r"(cpu),
                             [value] "r"(value), [bound] "m"(bound)
                           : "rax", "cc", "memory"
                           : failed);
  return true;
failed:
  return false;
}

/// Adds one to `word`, which no other thread is changing, unless `bound` is zero.
inline bool increment(Atomic<std::uint64_t>& word, const Atomic<std::uint64_t>& bound) noexcept {
  asm volatile inline goto(LANEWAY_SEQUENCE("cmpq $0, %[bound]\n je 4f\n")
                           :
                           : [area] "r"(area()), [word] "r"(&word), [bound] "m"(bound)
                           : "rax", "cc", "memory"
                           : failed);
  return true;
failed:
  return false;
}

#undef LANEWAY_SEQUENCE

#else

inline bool is_available() noexcept { return false; }
inline std::uint32_t current_cpu() noexcept { return unknown_cpu; }

inline bool increment_even(Atomic<std::uint64_t>& /*word*/, std::uint32_t /*cpu*/,
                           std::uint64_t /*value*/,
                           const Atomic<std::uint64_t>& /*bound*/) noexcept {
  return false;
}

inline bool increment(Atomic<std::uint64_t>& /*word*/,
                      const Atomic<std::uint64_t>& /*bound*/) noexcept {
  return false;
}

#endif

}  // namespace laneway::detail::restartable
