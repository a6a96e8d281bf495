#pragma once

namespace laneway::postgres {

enum class Mode : int { off, shadow, enforce };

/// The `laneway.*` parameters, which PostgreSQL keeps up to date in each process.
struct Settings {
  [[nodiscard]] Mode mode() const { return static_cast<Mode>(mode_number); }

  // For the whole server.
  int mode_number = static_cast<int>(Mode::enforce);
  char* config_file = nullptr;
  char* decision_log = nullptr;

  // For a session. Only a superuser may set these.
  char* group = nullptr;
  char* lane = nullptr;
  int priority = 0;
  bool bypass = false;
  bool exempt_superusers = true;
};

inline Settings settings;

void define_settings();

}  // namespace laneway::postgres
