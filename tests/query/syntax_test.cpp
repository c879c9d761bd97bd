#include <doctest/doctest.h>

#include <fstream>
#include <random>
#include <string>

#include "query/functions/function.h"
#include "tests/query/support.h"

namespace varve::query {
namespace {

using Cases = std::initializer_list<std::pair<std::string, std::string>>;

// The formatted query, or the error's message.
std::string Formatted(std::string_view query) {
  const Result<std::string> text = FormatQuery(query);
  return text.ok() ? *text : std::string(text.status().message());
}

TEST_CASE("every spelling is read, and formatted in the one way") {
  const Cases cases = {
      {"1+ 2*3", "1 + 2 * 3"},
      {"0x1f + 017 + 09 + 1_000.5e-1 + 5. + .5", "31 + 15 + 9 + 100.05 + 5 + 0.5"},
      {"1e21 + 1e-7 + 1e-999", "1000000000000000000000 + 0.0000001 + 0"},
      {"-inf + NAN + - - 1", "-Inf + NaN + 1"},
      {"90m + 14d + 15d + 1s500ms", "1h30m + 2w + 15d + 1s500ms"},
      {R"('a\'"\x41\101\u00e9\U0001F600\n')", "\"a'\\\"AAé😀\\n\""},
      {"`a\\b\n`", R"("a\\b\n")"},
      {"m # why\r\n{b!~'2',a='1',}", R"(m{a="1",b!~"2"})"},
      {R"({"a.b", "c d"=~"e", on="f"})", R"({"c d"=~"e",__name__="a.b",on="f"})"},
      {"job:rate:5m + :x + sum + offset", "job:rate:5m + :x + sum + offset"},
      {"m[300] OFFSET -90 @ 1.5", "m[5m] @ 1.500 offset -1m30s"},
      {"rate(m[5m])[1h:] @ end()", "rate(m[5m])[1h:] @ end()"},
      {"m offset 1m[1h:1m]offset(1m*2)", "m offset 1m[1h:1m] offset (1m * 2)"},
      {"m[max_of(step(),1m):range()/2]", "m[max_of(step(), 1m):range() / 2]"},
      {"SUM(m)BY(a,'b.c',by,)", R"(sum by (a, "b.c", by) (m))"},
      {"sum by()(m) / topk without()(1,m)", "sum(m) / topk without () (1, m)"},
      {"a>bool ignoring()group_right b", "a > bool ignoring () group_right () b"},
      {"a*on(x)group_left(y)(b) UNLESS c", "a * on (x) group_left (y) (b) unless c"},
  };
  for (const auto& one : cases) {
    CHECK(Formatted(one.first) == one.second);
    CHECK(Formatted(one.second) == one.second);
  }
}

TEST_CASE("what passes 100 columns is split") {
  const std::string a(60, 'a');
  const std::string b(95, 'b');
  CHECK(Formatted(a + "+" + a + "/" + a) == "  " + a + "\n+\n    " + a + "\n  /\n    " + a);
  CHECK(Formatted("topk by(x)(3,-rate(" + b + "[5m]))") ==
        "topk by (x) (\n  3,\n  -rate(\n    " + b + "[5m]\n  )\n)");
  CHECK(Formatted("(" + a + " or " + a + ")") == "(\n    " + a + "\n  or\n    " + a + "\n)");
}

TEST_CASE("an error gives its place and its cause") {
  const Cases cases = {
      {" # nothing", "1:1: parse error: no expression found"},
      {"1 +\n  $x", "2:3: parse error: unexpected character \"$\""},
      {"sum(m", "1:6: parse error: unexpected end of input"},
      {"m n", "1:3: parse error: unexpected \"n\""},
      {"abs(m,)", "1:7: parse error: unexpected \")\""},
      {"1 + rtae(m[5m])",
       "1:5: parse error: unknown function with name \"rtae\"; the nearest is \"rate\""},
      {"Histogram_quantil(1, m)", "the nearest is \"histogram_quantile\""},
      {"summ by (a) (m)", "the nearest is \"sum\""},
      {"limitk(1, m)", "experimental"},
      {"rate(m)", "1:6: parse error: expected type range vector in call to \"rate\", got instant"},
      {"round()", "at least 1 argument"},
      {"hour(m, m)", "at most 1 argument"},
      {"topk(m)", "expected 2 argument"},
      {"m{a='1", "1:5: parse error: unterminated"},
      {R"(m{a=~"\d"})", "1:6: parse error: unknown escape"},
      {R"("\ud800")", "invalid numeric escape"},
      {"'\xff'", "invalid UTF-8"},
      {"m{a=~'('}", "1:6: parse error:"},
      {"m{a=1}", "expected a string"},
      {"m{'n'}", "must not be set twice"},
      {"{a=~'.*'}", "at least one non-empty matcher"},
      {"1x", "bad number or duration"},
      {"1__0", "bad number or duration"},
      {"1e999", "bad number or duration"},
      {"m[1.5h]", "not a valid duration"},
      {"m[0s]", "greater than 0"},
      {"m[300y]", "out of range"},
      {"m offset 1e10", "out of range"},
      {"(m)[5m]", "ranges only allowed for vector selectors"},
      {"m offset 1m [5m]", "before range"},
      {"m @ 1 @ 2", "multiple times"},
      {"m @ 1e19", "out of bounds"},
      {"1[5m:]", "subquery is only allowed on instant vector"},
      {"-m[5m]", "a sign is only allowed"},
      {"1 > 2", "BOOL"},
      {"m + bool m", "only be used on comparison"},
      {"m or 1", "set operator"},
      {"m + on (a) 1", "only allowed between instant vectors"},
      {"m and on (a) group_left m", "no grouping allowed"},
      {"m + on (a) group_left (a) m", "ON and GROUP"},
      {"m + group_left m", "unexpected \"group_left\""},
  };
  for (const auto& one : cases) {
    const std::string message = Formatted(one.first);
    CHECK_MESSAGE(Mentions(message, one.second), message);
    CHECK(FormatQuery(one.first).status().code() == StatusCode::kInvalid);
  }
}

TEST_CASE("a jumble of tokens is refused, or else formats to a query that formats alike") {
  const std::vector<std::string> tokens = {
      "m",     "m",    "1",   "5m",  "(",   ")",  "[",      "]",      ":", "{",    "}",
      "a='b'", ",",    "sum", "by",  "abs", "on", "offset", "@",      "-", "^",    "and",
      "'s'",   "[1m]", ">",   "(a)", "\\",  "#",  "\n",     "step()", "+", "bool", "[1m:1s]"};
  const MemorySnapshot snapshot;
  std::mt19937 random(1);
  int valid = 0;
  for (int round = 0; round < 50'000; ++round) {
    std::string query;
    for (size_t n = 1 + random() % 7; n > 0; --n) query += tokens[random() % tokens.size()] + " ";
    const Result<std::string> text = FormatQuery(query);
    if (!text.ok()) continue;
    ++valid;
    INFO(query);
    REQUIRE(Formatted(*text) == *text);
    REQUIRE(EvaluateAlone({query}, snapshot).ok() == EvaluateAlone({*text}, snapshot).ok());
  }
  CHECK(valid > 1000);
}

TEST_CASE("durations and selectors are read on their own") {
  CHECK(*ParseDuration("0") == 0);
  CHECK(*ParseDuration("1y2w3d4h5m6s7ms") == 33'019'506'007 * kNanosPerMilli);
  for (const char* text : {"", "5", "m", "1m1h", "1m1m", "-1s", "1.5s", "1 s", "293y"}) {
    CHECK_MESSAGE(!ParseDuration(text).ok(), text);
  }
  CHECK(ParseSelector("m{a!='b'}")->size() == 2);
  for (const char* text : {"{}", "m[1m]", "m offset 1m", "m @ 1", "(m)", "sum(m)", "1"}) {
    CHECK_MESSAGE(!ParseSelector(text).ok(), text);
  }
}

TEST_CASE("values print with their shortest digits") {
  const std::initializer_list<std::pair<double, std::string>> cases = {
      {0, "0"},
      {-0.0, "-0"},
      {-42, "-42"},
      {0.1 + 0.2, "0.30000000000000004"},
      {1e-6, "0.000001"},
      {-1.2345678901234567e-6, "-0.0000012345678901234567"},
      {1e-7, "1e-07"},
      {5e-324, "5e-324"},
      {-0x1p63, "-9223372036854776000"},
      {0x1p53, "9007199254740992"},
      {1e20, "100000000000000000000"},
      {1e21, "1e+21"},
      {HUGE_VAL, "+Inf"},
      {-HUGE_VAL, "-Inf"},
      {NAN, "NaN"}};
  for (const auto& one : cases) {
    char text[kMaxValueChars];
    CHECK(std::string(text, PrintValue(one.first, text)) == one.second);
  }
}

// As in `round(instant vector[, scalar])`.
std::string ManualEntryOf(const Function& function) {
  const Signature& signature = function.signature;
  std::string text = std::string(function.name) + '(';
  for (size_t i = 0; i < signature.count; ++i) {
    const bool optional = i + 1 == signature.count && signature.last != Signature::kRequired;
    text.append(optional ? "[" : "").append(i == 0 ? "" : ", ").append(NameOf(signature.types[i]));
    if (optional) text += signature.last == Signature::kRepeated ? "...]" : "]";
  }
  return text + ')';
}

TEST_CASE("the manual lists exactly the functions of the table") {
  std::ifstream manual(VARVE_PROMQL_MANUAL);
  std::vector<std::string> listed;
  bool in_section = false;
  for (std::string line; std::getline(manual, line);) {
    if (line.starts_with("## ")) in_section = line == "## Functions";
    if (in_section && line.starts_with("| `"))
      listed.push_back(line.substr(3, line.find('`', 3) - 3));
  }
  std::ranges::sort(listed);
  REQUIRE(listed.size() == AllFunctions().size());
  for (size_t i = 0; i < listed.size(); ++i) CHECK(listed[i] == ManualEntryOf(AllFunctions()[i]));
}

}  // namespace
}  // namespace varve::query
