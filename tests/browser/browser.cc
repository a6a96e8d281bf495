#include "browser.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "support/catch.h"

namespace laneway::test {
namespace {

using nlohmann::json;

constexpr std::chrono::seconds patience{40};

std::string literal(const std::string& text) { return json(text).dump(); }

constexpr const char* find_unreadable_text = R"((() => {
  const found = [];
  const walk = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; node = walk.nextNode();) {
    if (!node.data.trim() || !node.parentElement.checkVisibility({visibilityProperty: true})) continue;
    const range = document.createRange();
    range.selectNode(node);
    const isShortened = getComputedStyle(node.parentElement).textOverflow === "ellipsis";
    const box = (isShortened ? node.parentElement : range).getBoundingClientRect();
    if (box.height < 11 || box.left < 0 || box.right > screen.width) found.push(node.data);
  }
  if (document.documentElement.scrollWidth > screen.width) found.push("the page scrolls sideways");
  return found.join(" | ");
})())";

}  // namespace

Browser& Browser::shared() {
  static Browser browser;
  return browser;
}

Browser::Browser() {
  const char* program = std::getenv("LANEWAY_TOOL");
  if (program == nullptr) throw std::runtime_error("LANEWAY_TOOL must name Chromium");
  const std::string folder = folder_.path();
  for (const char* pipe : {"/commands", "/answers"}) mkfifo((folder + pipe).c_str(), 0600);
  std::vector<std::string> command = {"sh",
                                      "-c",
                                      R"(exec "$@" 3<"$0/commands" 4>"$0/answers")",
                                      folder,
                                      program,
                                      "--headless",
                                      "--remote-debugging-pipe",
                                      "--disable-gpu",
                                      "--disable-quic",
                                      "--no-first-run",
                                      "--no-proxy-server",
                                      "--disable-background-networking",
                                      "--disable-component-update",
                                      "--disable-sync",
                                      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                      "--hide-scrollbars",
                                      "--user-data-dir=" + folder + "/profile"};
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  std::signal(SIGPIPE, SIG_IGN);
  std::filesystem::remove("chromium.log");
  process_.emplace(command, "chromium.log");
  commands_.open(folder + "/commands");
  answers_.open(folder + "/answers");
}

// It quits when its pipe closes.
Browser::~Browser() {
  commands_.close();
  process_->join();
}

json Browser::call(const std::string& session, const std::string& method, json parameters) {
  json command = {{"id", ++last_id_}, {"method", method}, {"params", std::move(parameters)}};
  if (!session.empty()) command["sessionId"] = session;
  commands_ << command.dump() << '\0' << std::flush;
  for (std::string line; std::getline(answers_, line, '\0');) {
    json message = json::parse(line);
    if (message["method"] == "Runtime.exceptionThrown" ||
        message["params"]["entry"]["source"] == "security") {
      faults_.push_back(line);
    }
    if (message["id"] != last_id_) continue;
    if (message.contains("error")) throw std::runtime_error(fmt::format("{}: {}", method, line));
    return message["result"];
  }
  throw std::runtime_error(
      fmt::format("{} has ended; see chromium.log", std::getenv("LANEWAY_TOOL")));
}

std::vector<std::string> Browser::take_faults() { return std::exchange(faults_, {}); }

Tab::Tab(const std::string& url, Screen screen) {
  Browser& browser = Browser::shared();
  target_ = browser.call("", "Target.createTarget", {{"url", "about:blank"}})["targetId"];
  session_ = browser.call("", "Target.attachToTarget",
                          {{"targetId", target_}, {"flatten", true}})["sessionId"];
  for (const char* method : {"Runtime.enable", "Log.enable"}) browser.call(session_, method);
  resize(screen);
  call("Page.navigate", {{"url", url}});
  await("h1", "Laneway");
  REQUIRE(testbed::eventually([this] { return evaluate("document.readyState") == "complete"; }));
}

Tab::~Tab() {
  Browser::shared().call("", "Target.closeTarget", {{"targetId", target_}});
  CHECK(Browser::shared().take_faults() == std::vector<std::string>());
}

json Tab::call(const std::string& method, json parameters) {
  return Browser::shared().call(session_, method, std::move(parameters));
}

void Tab::resize(Screen screen) {
  call("Emulation.setDeviceMetricsOverride", {{"width", screen.width},
                                              {"height", screen.height},
                                              {"screenWidth", screen.width},
                                              {"screenHeight", screen.height},
                                              {"deviceScaleFactor", 1},
                                              {"mobile", screen.is_phone}});
  const json scheme = {{"name", "prefers-color-scheme"},
                       {"value", screen.is_dark ? "dark" : "light"}};
  call("Emulation.setEmulatedMedia", {{"features", json::array({scheme})}});
}

json Tab::evaluate(const std::string& expression) {
  json answer =
      call("Runtime.evaluate",
           {{"expression",
             fmt::format("(all => ({}))(s => [...document.querySelectorAll(s)])", expression)},
            {"returnByValue", true}});
  if (answer.contains("exceptionDetails"))
    throw std::runtime_error(expression + ": " + answer.dump());
  return answer["result"]["value"];
}

std::string Tab::text(const std::string& selector) {
  return evaluate(fmt::format(R"(all({}).filter(e => e.checkVisibility())
      .map(e => e.innerText ?? e.textContent).join(" ").replace(/\s+/g, " ").trim())",
                              literal(selector)));
}

int Tab::count(const std::string& selector) {
  return evaluate(
      fmt::format("all({}).filter(e => e.checkVisibility()).length", literal(selector)));
}

void Tab::await(const std::string& selector, const std::string& part) {
  std::string shown;
  const bool came = testbed::eventually(
      [&] { return absl::StrContains(shown = text(selector), part); }, patience);
  CAPTURE(selector, part, shown);
  REQUIRE(came);
}

json Tab::place_of(const std::string& selector, double across) {
  return evaluate(fmt::format(R"((e => {{
        e.scrollIntoView({{block: "center"}});
        const box = e.getBoundingClientRect();
        return {{x: box.left + box.width * {}, y: box.top + box.height / 2}};
      }})(all({})[0]))",
                              across, literal(selector)));
}

void Tab::point_at(const std::string& selector, double across) {
  json event = place_of(selector, across);
  event["type"] = "mouseMoved";
  call("Input.dispatchMouseEvent", event);
}

// A live page can shift between aiming and pressing. Such a miss is swallowed, and tried again.
void Tab::click(const std::string& selector, int times) {
  CAPTURE(selector);
  REQUIRE(testbed::eventually(
      [&] {
        evaluate(
            fmt::format(R"((window.aim = {{guard: new AbortController()}}, addEventListener("click",
        event => {{
          aim.hit = all({})[0].contains(event.target);
          if (!aim.hit) event.preventDefault(), event.stopPropagation();
        }}, {{capture: true, signal: aim.guard.signal}})))",
                        literal(selector)));
        json event = place_of(selector, 0.5);
        for (const char* type : {"mousePressed", "mouseReleased"}) {
          event.update({{"type", type}, {"button", "left"}, {"clickCount", times}});
          call("Input.dispatchMouseEvent", event);
        }
        return evaluate("aim.guard.abort(), aim.hit") == true;
      },
      patience));
}

void Tab::type(const std::string& selector, const std::string& typed) {
  click(selector, 3);
  call("Input.insertText", {{"text", typed}});
}

std::string Tab::unreadable_text() { return evaluate(find_unreadable_text); }

void Tab::screenshot(const std::string& name) {
  const json whole = evaluate(R"((scrollTo(0, 0),
      {x: 0, y: 0, width: innerWidth, height: document.documentElement.scrollHeight, scale: 1}))");
  const std::string encoded =
      call("Page.captureScreenshot",
           {{"clip", whole}, {"captureBeyondViewport", true}, {"optimizeForSpeed", true}})["data"];
  std::string picture;
  REQUIRE(absl::Base64Unescape(encoded, &picture));
  std::ofstream(name + ".png", std::ios::binary) << picture;
}

}  // namespace laneway::test
