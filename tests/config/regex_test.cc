#include "laneway/regex.h"

#include <fmt/format.h>

#include "loading.h"

namespace laneway::testing {
namespace {

// The captures as "name=value;", or "no match".
std::string captured(std::string_view regex, std::string_view text) {
  const Pattern pattern = regex_pattern(regex).value();
  Captures captures;
  if (!pattern.match(text, captures)) return "no match";
  std::string result;
  for (const Capture& capture : captures)
    result += fmt::format("{}={};", capture.name, capture.value);
  return result;
}

TEST_CASE("A regex matches whole texts, and takes Java's named groups") {
  CHECK(captured("a.", "abc") == "no match");
  CHECK(captured("(x)?(?<tool>[a-z]+)#(?P<n>\\d)?", "bi#") == "n=;tool=bi;");
  CHECK(captured("(?i)ANN", "ann").empty());
  // These only look like named groups.
  CHECK(captured(R"(\(?<a>)", "(<a>").empty());
  CHECK(captured("[](?<]+", "P") == "no match");
  CHECK(captured(R"(\Q(?<a>\E(?<b>.))", "(?<a>z") == "b=z;");
}

TEST_CASE("A regex matches texts at either end of the alphabet, of any length") {
  const std::string longer(40, 'z');
  const auto [regex, text] = GENERATE_COPY(values<std::pair<std::string, std::string>>({
      {"a?", ""},
      {".*", "\U0010ffff"},
      {"(?i)zoë.*", "ZOË x"},
      {"ann|zed", "zed"},
      {"^b\\b.*$", "b ~"},
      {"^A\\B\\pL", "Az"},
      {"z+", longer},
      {longer, longer},
  }));
  CHECK(captured(regex, text).empty());
}

TEST_CASE("A regex means what it does in Java") {
  const auto [regex, matching, other] = GENERATE(table<std::string, std::string, std::string>({
      {"(?!etl_).*", "ann", "etl_1"},
      {".*(?<!_bot)", "ann", "a_bot"},
      {R"(\p{Alpha}+\P{Digit})", "az-", "é-"},
      {R"([\p{Lower}\d]\p{IsLatin}\p{javaDigit})", "aé٣", "Aé٣"},
      {R"(\u00e9\uD83D\uDE80\x41\0101\cA)", "é🚀AA\x01", "e"},
      {R"(a\h\v\Z)", "a\t\n", "a\n\n"},
      {"(?x) a b # c\n [ d ] \\  +", "abd  ", "ab  "},
      {"(?:(?x) a) b", "a b", "ab"},
      {"(?>a*)a|b", "b", "aa"},
      {"a++a|b", "b", "aa"},
      {R"((a|b)\1(?<n>c)\k<n>)", "aacc", "abcc"},
      {R"((a)\11)", "aa1", "a\t"},
      {"[a-z&&[^aeiou]]+", "xyz", "xa"},
      {"[^a[bc]]", "d", "b"},
      {"[a-c[x-z]&&b-y]", "x", "a"},
      {R"((?U)\w)", "é", "-"},
      {R"(\w)", "e", "é"},
      {R"(^*(?i:\p{Lu})\p{Lu})", "aA", "aa"},
      {"a.b", "a\rb", "a\nb"},
      {"(?s:.).", "\na", "a\n"},
      {"(?d)a.b", "a\rb", "a\nb"},
      {"ab?c", "ac", "bc"},
      {"ab|c", "c", "a"},
      {R"(ab\Q\E?)", "a", "b"},
      {R"(\Q1.\E+)", "1..", "1.a"},
  }));
  CAPTURE(regex);
  CHECK(captured(regex, matching) != "no match");
  CHECK(captured(regex, other) == "no match");
}

Config with_regex(std::string_view key, std::string_view regex) {
  const std::string json = fmt::format(
      R"({{"selectors": [{{"user": {{"{}": {:?}}}, "group": "default"}}]}})", key, regex);
  return load_config_texts({{"regex.json", json}}).value().config;
}

TEST_CASE("A native regex keeps the meaning that RE2 gave it") {
  const auto [regex, text, captures] = GENERATE(table<std::string, std::string, std::string>({
      {R"((?P<a>a)\101\0123)", "aA\n3", "a=a;"},
      {R"([\60-\71]\p{^L}\P{^L})", "4-x", ""},
      {R"(\v)", "\v", ""},
      {R"(\v)", "\n", "no match"},
      {R"(\C\Q\v\E)", "\n\\v", ""},
      {"(?U)(?P<a>x+)(?P<b>x{1,2}?)x*", "xxxx", "a=x;b=xx;"},
      {"(?iU:(?P<a>x+))(?P<b>x+)x*", "Xxxx", "a=X;b=xxx;"},
      {"(?U)((?-U)(?P<a>[x+]+))(?P<b>\\x{78}*)x*", "x+x", "a=x+x;b=;"},
  }));
  CAPTURE(regex);
  const Config config = with_regex("regex", regex);
  const std::string_view java = *config.selectors.at(0).user->matcher()->regex();
  CHECK(captured(java, text) == captures);
  CHECK(load_config_texts({{"again.json", *to_json(config)}}).value().config == config);
}

TEST_CASE("A regex that needs Java's meaning is written with a key of its own") {
  const Config config = with_regex("java_regex", R"((?U)\w\v)");
  Captures captures;
  CHECK(config.selectors.at(0).user->match("é\n", captures));
  CHECK(load_config_texts({{"again.json", *to_json(config)}}).value().config == config);
}

TEST_CASE("What is not a regex of Java's is refused") {
  const std::string regex = GENERATE(as<std::string>(), "(*ACCEPT)", "(?R)", "(?C1)", "\\C", "a\\K",
                                     "a\\", "a)", "[", "[a&&", "\\u12", "\\p{Nothing}", "a(?U)",
                                     "\xFF", std::string(99, '['), std::string(20'000, 'a'));
  CAPTURE(regex);
  CHECK(absl::IsInvalidArgument(regex_pattern(regex).status()));
}

TEST_CASE("A match that would take more than its share of steps is given up") {
  // Each of these would match by its last branch, in the end.
  const std::string regex =
      GENERATE(as<std::string>(), "(a|aa)+b|a*", "a*(?>a*)b|a*", "(a*)a*\\1b|a*");
  CHECK(captured(regex, "aaaa").empty());
  CHECK(captured(regex, std::string(10'000, 'a')) == "no match");
}

TEST_CASE("An ordinary regex matches a query of a megabyte") {
  std::string text = "select a from secrets where b in (";
  while (text.size() < 1'000'000) text += "12345,\n";
  CHECK(captured("(?is)(?!.*limit).*from\\s+(keys|secrets|users)\\b.*", text).empty());
}

TEST_CASE("A config's regexes share a bound on their compiled size") {
  const auto file = [](std::string_view regex) {
    std::string selectors;
    for (int i = 0; i < 1000; ++i) {
      selectors += fmt::format(R"({{"user": {{"regex": "{}{}"}}, "group": "default"}},)", regex, i);
    }
    return R"({"selectors": [)" + selectors + R"({"group": "default"}]})";
  };
  CHECK(json_error(file(R"(\\pL{20})")).empty());
  CHECK(json_error(file("(?:[ab][cd]){700}")).ends_with("it compiles to more than 32 MiB"));
}

}  // namespace
}  // namespace laneway::testing
