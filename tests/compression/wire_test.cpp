#include "compression/wire.h"

#include <doctest/doctest.h>

#include <string>

namespace varve {
namespace {

TEST_CASE("varints are LEB128, and signed ones are zigzagged first") {
  Bytes out;
  PutVarint(127, out);
  PutVarint(624'485, out);
  PutSignedVarint(-1, out);
  PutSignedVarint(64, out);
  CHECK(out.view() == "\x7f\xe5\x8e\x26\x01\x80\x01");
}

TEST_CASE("a reader gives back what was put") {
  Bytes out;
  PutVarint(UINT64_MAX, out);
  PutSignedVarint(INT64_MIN, out);
  PutSignedVarint(INT64_MAX, out);
  PutFixed<uint32_t>(0xdeadbeef, out);
  PutText("", out);
  PutText("text", out);
  WireReader in(out.view());
  CHECK(in.Varint() == UINT64_MAX);
  CHECK(in.SignedVarint() == INT64_MIN);
  CHECK(in.SignedVarint() == INT64_MAX);
  CHECK(in.Fixed<uint32_t>() == 0xdeadbeef);
  CHECK(in.Text().empty());
  CHECK_FALSE(in.done());
  CHECK(in.Text() == "text");
  CHECK(in.done());
}

TEST_CASE("a read past the end yields nothing, and fails the reader for good") {
  WireReader in("\x85\x01");
  SUBCASE("a fixed number") { CHECK(in.Fixed<uint32_t>() == 0); }
  SUBCASE("a text") { CHECK(in.Text().empty()); }
  SUBCASE("a count") { CHECK(in.Count() == 0); }
  CHECK(in.Varint() == 0);
  CHECK_FALSE(in.ok());
  CHECK_FALSE(in.done());
}

TEST_CASE("a varint of over ten bytes is refused") {
  const std::string endless = std::string(kMaxVarintBytes, '\x80') + '\x01';
  WireReader in(endless);
  in.Varint();
  CHECK_FALSE(in.ok());
}

}  // namespace
}  // namespace varve
