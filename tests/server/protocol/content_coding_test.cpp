#include "server/protocol/content_coding.h"

#include <zstd.h>

#include <array>

#include "tests/server/protocol/compressed.h"
#include "tests/server/protocol/mutation.h"
#include "tests/server/protocol/recording_database.h"

namespace varve::server::test {
namespace {

constexpr size_t kRoomyBytes = size_t{16} << 20;

std::string Lines(size_t count) {
  Dice dice(count);
  std::string text;
  while (count-- > 0) text += "cpu,host=a usage=" + std::to_string(dice.Bits()) + "\n";
  return text;
}

Result<std::string> Content(ContentCoding coding, std::string_view body,
                            size_t max_bytes = kRoomyBytes) {
  Bytes out;
  out.Append("stale");
  VARVE_TRY(Decompress(coding, Unpadded(body).view(), max_bytes, out));
  return std::string(out.view());
}

TEST_CASE("content of exactly the limit is read, and one byte more is refused") {
  for (const ContentCoding coding : kCodings) {
    CAPTURE(static_cast<int>(coding));
    CHECK(Content(coding, "")->empty());
    CHECK(Content(coding, Compressed(coding, ""))->empty());
    for (const std::string& content : {Lines(1), Lines(5'000), std::string(3'000'000, 'x')}) {
      const std::string body = Compressed(coding, content);
      const Result<std::string> read = Content(coding, body, content.size());
      REQUIRE(read.ok());
      CHECK((*read == content));
      CHECK(Content(coding, body, content.size() - 1).status().code() == StatusCode::kLimit);
    }
  }
}

TEST_CASE("a body that is cut anywhere, or has a tail, is invalid") {
  for (const ContentCoding coding : kCodings) {
    CAPTURE(static_cast<int>(coding));
    const std::string body = Compressed(coding, Lines(40));
    for (size_t size = 1; size < body.size(); ++size) {
      CAPTURE(size);
      REQUIRE(Content(coding, body.substr(0, size)).status().code() == StatusCode::kInvalid);
    }
    CHECK(Content(coding, body + "m f=1\n").status().code() == StatusCode::kInvalid);
    CHECK(Content(coding, "m f=1\n").status().code() == StatusCode::kInvalid);
  }
}

TEST_CASE("joined gzip members and zstd frames are all read") {
  for (const ContentCoding coding : {ContentCoding::kGzip, ContentCoding::kZstd}) {
    const std::string body = Compressed(coding, Lines(5'000)) + Compressed(coding, Lines(1));
    CHECK((*Content(coding, body) == Lines(5'000) + Lines(1)));
    CHECK(Content(coding, body, Lines(5'000).size()).status().code() == StatusCode::kLimit);
  }
}

TEST_CASE("a false claim of size allocates little") {
  Bytes out;
  CHECK(Decompress(ContentCoding::kSnappy, "\xff\xff\xff\x7f\x04x", SIZE_MAX, out).code() ==
        StatusCode::kInvalid);
  CHECK(Decompress(ContentCoding::kGzip, "\x1f\x8b\xff\xff\xff\xff", SIZE_MAX, out).code() ==
        StatusCode::kInvalid);
  CHECK(out.capacity() < 4096);
}

TEST_CASE("damage never yields more than the limit, nor other content from gzip") {
  const std::string content = Lines(40);
  for (const ContentCoding coding : kCodings) {
    const std::string body = Compressed(coding, content);
    for (uint64_t seed = 0; seed < 1'000; ++seed) {
      CAPTURE(seed);
      Dice dice(seed);
      std::string damaged = body;
      Mutate(damaged, "\x01\x7f\x80\xff", dice);
      const Result<std::string> read = Content(coding, damaged, content.size());
      if (!read.ok() || damaged.empty()) continue;
      REQUIRE(read->size() <= content.size());
      if (coding == ContentCoding::kGzip) REQUIRE(*read == content);
    }
  }
}

}  // namespace
}  // namespace varve::server::test
