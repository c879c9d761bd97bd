#include <doctest/doctest.h>

#include <algorithm>

#include "compression/zstd_frame.h"
#include "tests/compression/columns.h"
#include "tests/compression/text_pool.h"

namespace varve::compression {
namespace {

using Texts = std::vector<std::string>;

std::string EncodedTexts(const Texts& texts, Effort effort) {
  const TextPool pool(texts);
  Bytes block;
  EncodeStrings(pool.refs, pool.bytes, effort, block);
  return std::string(block.view());
}

std::optional<Texts> DecodedTexts(std::string_view block, size_t count) {
  const std::vector<char> exact(block.begin(), block.end());
  std::vector<TextRef> refs(count);
  Bytes pool;
  pool.Append("held");
  if (!DecodeStrings({exact.data(), exact.size()}, refs, pool)) return std::nullopt;
  REQUIRE(pool.view().starts_with("held"));
  Texts texts;
  for (const TextRef ref : refs) texts.emplace_back(ref.In(pool.view()));
  REQUIRE(std::ranges::equal(texts, refs, {}, &std::string::size, &TextRef::size));
  return texts;
}

Texts RandomTexts(Random& random) {
  Texts choices(1 + random.Below(size_t{1} << random.Below(11)));
  const int64_t alphabet = random.OneIn(2) ? 3 : 256;
  for (std::string& text : choices) {
    text.resize(random.Below(size_t{1} << random.Below(8)));
    std::ranges::generate(text, [&] { return random.Below(alphabet); });
  }
  Texts texts(1 + random.Below(size_t{1} << random.Below(11)));
  for (std::string& text : texts) text = choices[random.Below(choices.size())];
  return texts;
}

TEST_CASE("strings come back byte for byte") {
  std::vector<Texts> cases = {{""},
                              Texts(kMaxBlockValues, ""),
                              {"", std::string(1, '\0'), "\xff\xfe", "gr\xc3\xbc\xc3\x9f", ""},
                              {std::string(3 << 20, 'x'), "y"}};
  Random random(1);
  while (cases.size() < 200) cases.push_back(RandomTexts(random));
  for (const Texts& texts : cases) {
    for (const Effort effort : {Effort::kFast, Effort::kBest}) {
      REQUIRE(DecodedTexts(EncodedTexts(texts, effort), texts.size()) == texts);
    }
  }
}

TEST_CASE("a repeated string is stored once, and similar ones are compressed") {
  CHECK(EncodedTexts(Texts(kMaxBlockValues, "running"), Effort::kFast).size() == 2 + 7);
  Texts messages;
  for (int i = 0; i < 1000; ++i) messages.push_back("connection " + std::to_string(i) + " closed");
  CHECK(EncodedTexts(messages, Effort::kBest).size() < 3 * messages.size());
}

TEST_CASE("a string block that is cut short is refused, and a damaged one is decoded safely") {
  Random random(2);
  for (int round = 0; round < 100; ++round) {
    const Texts texts = RandomTexts(random);
    const std::string block = EncodedTexts(texts, Effort::kBest);
    REQUIRE_FALSE(DecodedTexts(block.substr(0, random.Below(block.size())), texts.size()));
    for (int hit = 0; hit < 20; ++hit) {
      std::string damaged = block;
      damaged[random.Below(std::min(block.size(), size_t{2} << hit))] =
          static_cast<char>(random.Word());
      DecodedTexts(damaged, texts.size());
    }
  }
}

TEST_CASE("a zstd frame gives back its content, within the caller's limit") {
  for (const std::string& content : {std::string(), std::string("a"), std::string(500'000, 'z')}) {
    Bytes frame;
    CompressFrame(content, frame);
    Bytes out;
    out.Append("held");
    CHECK_FALSE(DecompressFrame(frame.view().substr(0, frame.size() - 1), content.size(), out));
    CHECK_FALSE(DecompressFrame("not a frame", content.size(), out));
    if (!content.empty()) CHECK_FALSE(DecompressFrame(frame.view(), content.size() - 1, out));
    REQUIRE(DecompressFrame(frame.view(), content.size(), out));
    CHECK(out.view() == "held" + content);
  }
}

}  // namespace
}  // namespace varve::compression
