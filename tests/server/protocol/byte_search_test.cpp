#include "server/protocol/line/byte_search.h"

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <ostream>
#include <string_view>
#include <vector>

#include "tests/server/protocol/mutation.h"

namespace varve::server::test {
namespace {

auto AnyOf(std::string_view bytes) {
  return [bytes](char byte) { return bytes.contains(byte); };
}

bool IsUnusual(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return code < 0x20 || code >= 0x7f || byte == '\\';
}

TEST_CASE("every instruction set of this processor finds what a plain loop finds") {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    INFO(std::string_view(hwy::TargetName(target)));
    hwy::SetSupportedTargetsForTest(target);
    const line::ByteSearch search = line::ByteSearch::Choose();
    Dice dice(1);
    for (int round = 0; round < 2'000; ++round) {
      std::vector<char> text(dice.Below(200), 'x');
      for (char& byte : text) {
        if (dice.OneIn(40)) byte = dice.Pick(std::string_view(",= \n\"\\\x1f\x7f\x80\xff!~"));
      }
      const char* const begin = text.data();
      const char* const end = begin + text.size();
      const auto agrees = [&](line::ByteSearch::Function find, auto is_wanted) {
        return find(begin, end) == std::find_if(begin, end, is_wanted);
      };
      CHECK(agrees(search.key_end, AnyOf(" \n")));
      CHECK(agrees(search.comma, AnyOf(",")));
      CHECK(agrees(search.delimiter, AnyOf(",= \n")));
      CHECK(agrees(search.string_stop, AnyOf("\"\\\n")));
      CHECK(agrees(search.unusual, IsUnusual));
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace varve::server::test
