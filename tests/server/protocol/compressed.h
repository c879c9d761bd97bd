#pragma once

// Bodies as senders compress them.

#define ZLIB_CONST
#include <doctest/doctest.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <string>

#include "server/protocol/content_coding.h"

namespace varve::server::test {

inline constexpr std::array kCodings = {ContentCoding::kGzip, ContentCoding::kSnappy,
                                        ContentCoding::kZstd};

inline std::string Gzipped(std::string_view content) {
  z_stream stream{};
  REQUIRE(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) == Z_OK);
  std::string body(deflateBound(&stream, content.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(content.data());
  stream.avail_in = content.size();
  stream.next_out = reinterpret_cast<Bytef*>(body.data());
  stream.avail_out = body.size();
  CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  body.resize(stream.total_out);
  deflateEnd(&stream);
  return body;
}

inline std::string Compressed(ContentCoding coding, std::string_view content) {
  std::string body;
  if (coding == ContentCoding::kSnappy) {
    snappy::Compress(content.data(), content.size(), &body);
  } else if (coding == ContentCoding::kZstd) {
    body.resize(ZSTD_compressBound(content.size()));
    body.resize(ZSTD_compress(body.data(), body.size(), content.data(), content.size(), 1));
  } else {
    body = Gzipped(content);
  }
  return body;
}

}  // namespace varve::server::test
