#include "testbed/installation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace laneway::testbed {
namespace {

namespace fs = std::filesystem;

const passwd& nobody() {
  const passwd* account = getpwnam("nobody");
  if (account == nullptr) throw std::runtime_error("There is no account named nobody");
  return *account;
}

void clear_client_environment() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("PG")) names.emplace_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

}  // namespace

const Installation& Installation::get() {
  static const Installation installation;
  return installation;
}

// PostgreSQL finds its folders by their places relative to its programs.
Installation::Installation() : programs_(copy_of(BINDIR)) {
  clear_client_environment();
  umask(022);
  fs::permissions(root_.path(), fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::add);
  fs::create_directories(programs_);
  for (const char* name : {"initdb", "pg_basebackup", "pgbench", "postgres"}) {
    fs::copy_file(fs::path(BINDIR) / name, programs_ / name);
  }
  for (const fs::path folder : {PKGLIBDIR, SHAREDIR}) {
    const fs::path copy = copy_of(folder);
    fs::create_directories(copy);
    fs::copy(folder, copy, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  }
  run_to_end({CMAKE_PROGRAM, "-E", "env", "DESTDIR=" + root_.path().string(), CMAKE_PROGRAM,
              "-DCOMPONENT=postgres", "-P", INSTALL_SCRIPT});
  // A server that does not follow its programs would otherwise load other libraries from both
  // places.
  fs::create_directory(root_.path() / "extension");
  fs::create_symlink(fs::path(copy_of(PKGLIBDIR)) / "laneway.so",
                     root_.path() / "extension/laneway.so");
}

std::string Installation::settings() const {
  std::string lines =
      fmt::format("dynamic_library_path = '{}/extension:$libdir'\n", root_.path().string());
  if (SERVER_VERSION >= 18) {
    lines += fmt::format("extension_control_path = '{}:$system'\n", copy_of(SHAREDIR));
  }
  return lines;
}

std::string Installation::create_extension() const {
  return fmt::format(R"(DO $$ BEGIN
    IF EXISTS (SELECT FROM pg_available_extensions WHERE name = 'laneway') THEN
      CREATE EXTENSION laneway;
    ELSE
      EXECUTE replace(regexp_replace(pg_read_file('{}/extension/laneway--1.sql'), '^.*?\\quit', ''),
                      'MODULE_PATHNAME', 'laneway');
    END IF; END $$)",
                     copy_of(SHAREDIR));
}

std::string Installation::add_program(const fs::path& path) const {
  fs::copy_file(path, programs_ / path.filename(), fs::copy_options::skip_existing);
  return programs_ / path.filename();
}

Command as_server_account(const Command& command) {
  Command whole{"setpriv", "--pdeathsig=QUIT"};
  if (geteuid() == 0) {
    whole.insert(whole.end(), {fmt::format("--reuid={}", nobody().pw_uid),
                               fmt::format("--regid={}", nobody().pw_gid), "--clear-groups"});
  }
  // That account may not be let into the present folder.
  whole.insert(whole.end(), {"env", "--chdir=/"});
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

void give_to_server_account(const fs::path& folder) {
  if (geteuid() == 0 && chown(folder.c_str(), nobody().pw_uid, nobody().pw_gid) != 0) {
    throw std::system_error(errno, std::generic_category(), folder);
  }
}

void run_to_end(const Command& command) {
  const TemporaryFolder folder;
  if (!Process(command, folder.path() / "log").join()) {
    throw std::runtime_error(
        fmt::format("{} failed:\n{}", fmt::join(command, " "), read_file(folder.path() / "log")));
  }
}

std::string read_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

void write_file(const fs::path& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush)) {
    throw std::system_error(errno, std::generic_category(), path);
  }
}

}  // namespace laneway::testbed
