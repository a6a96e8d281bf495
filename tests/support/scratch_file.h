#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <string_view>

namespace laneway {

/// A name in the temporary folder, whose file is removed at the end.
struct ScratchFile {
  explicit ScratchFile(std::string_view name)
      : path(std::filesystem::temp_directory_path() /
             fmt::format("laneway-{}-{}", getpid(), name)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() {
    std::error_code ignored;
    std::filesystem::remove(path, ignored);
  }

  const std::filesystem::path path;
};

}  // namespace laneway
