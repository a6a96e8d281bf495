#pragma once

#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "testbed/process.h"

namespace laneway::test {

struct Screen {
  int width = 1280;
  int height = 900;
  bool is_phone = false;
  bool is_dark = false;
};

inline constexpr Screen phone{.width = 360, .height = 740, .is_phone = true};

/// Headless Chromium, driven through a pipe by its DevTools protocol. It can reach only 127.0.0.1.
class Browser {
 public:
  /// Starting it takes a while, so the tests share one. `LANEWAY_TOOL` names the program.
  static Browser& shared();
  ~Browser();

  /// `session` is empty for the browser itself. Throws on an error.
  nlohmann::json call(const std::string& session, const std::string& method,
                      nlohmann::json parameters = nlohmann::json::object());
  /// The uncaught exceptions and breaches of a page's policy since the last call of this.
  std::vector<std::string> take_faults();

 private:
  Browser();

  testbed::TemporaryFolder folder_;
  std::optional<testbed::Process> process_;
  std::ofstream commands_;
  std::ifstream answers_;
  int last_id_ = 0;
  std::vector<std::string> faults_;
};

/// One page, used as a person would. Elements are named by CSS selectors. It fails the test if the
/// page has thrown an exception or broken its own policy.
class Tab {
 public:
  explicit Tab(const std::string& url, Screen screen = {});
  Tab(const Tab&) = delete;
  Tab& operator=(const Tab&) = delete;
  ~Tab();

  void resize(Screen screen);
  /// The value of a JavaScript expression, in which `all(selector)` is an array of elements.
  nlohmann::json evaluate(const std::string& expression);
  /// What can be read in the elements that are shown, with one space for any run of them.
  std::string text(const std::string& selector);
  int count(const std::string& selector);
  /// Waits until `text` has this part, and fails the test if it does not come.
  void await(const std::string& selector, const std::string& part);

  /// Moves the pointer this far across the first such element.
  void point_at(const std::string& selector, double across = 0.5);
  void click(const std::string& selector, int times = 1);
  /// Replaces what a field has.
  void type(const std::string& selector, const std::string& typed);

  /// The text that is off the side of the screen, or under 11 pixels high.
  std::string unreadable_text();
  /// Leaves the whole page in `name`.png.
  void screenshot(const std::string& name);

 private:
  nlohmann::json call(const std::string& method, nlohmann::json parameters);
  nlohmann::json place_of(const std::string& selector, double across);

  std::string target_;
  std::string session_;
};

}  // namespace laneway::test
