#include "server/http/gzip_member.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <memory>

#include "compression/wire.h"
#include "engine/base/error.h"

namespace varve::server {
namespace {

using std::string_view_literals::operator""sv;

// Deflate, with no name and no time.
constexpr std::string_view kHeader = "\x1f\x8b\x08\0\0\0\0\0\0\xff"sv;
constexpr std::string_view kEmptyFinalBlock = "\x03\0"sv;

constexpr size_t kMaxPartBytes = size_t{128} << 10;
// Below these, a Huffman code of its own and a second thread cost more than they save.
constexpr size_t kTinyBytes = 512;
constexpr size_t kSmallBytes = size_t{16} << 10;
// What incompressible content grows by, at most.
constexpr size_t kMaxGrowthBytes = 1024;

// Replaces `out` with blocks that end on a byte and are not final.
Status Deflate(std::string_view part, Bytes& out) {
  const auto stream = std::make_unique_for_overwrite<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->level = part.size() < kTinyBytes ? 0 : 1;
  stream->flush = FULL_FLUSH;
  stream->next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(part.data()));
  stream->avail_in = part.size();
  out.resize(part.size() + kMaxGrowthBytes);
  stream->next_out = reinterpret_cast<uint8_t*>(out.data());
  stream->avail_out = out.size();
  if (const int code = isal_deflate_stateless(stream.get()); code != COMP_OK) {
    return Error(StatusCode::kIo, "cannot compress the reply: ISA-L gave the code {}", code);
  }
  out.resize(stream->total_out);
  return {};
}

}  // namespace

Result<std::vector<std::string_view>> GzipMember::Pack(std::span<const std::string_view> content,
                                                       bool last, ThreadPool& threads) {
  std::vector<std::string_view> plain;
  size_t bytes = 0;
  for (const std::string_view piece : content) {
    for (size_t at = 0; at < piece.size(); at += kMaxPartBytes) {
      plain.push_back(piece.substr(at, kMaxPartBytes));
    }
    crc_ = crc32_gzip_refl(crc_, reinterpret_cast<const uint8_t*>(piece.data()), piece.size());
    bytes += piece.size();
  }
  size_ += bytes;

  parts_.resize(std::max(parts_.size(), plain.size()));
  const auto deflate = [&](size_t index, size_t) { return Deflate(plain[index], parts_[index]); };
  ThreadPool alone(1);
  VARVE_TRY((bytes < kSmallBytes ? alone : threads).ParallelFor(plain.size(), deflate));

  std::vector<std::string_view> packed;
  if (!std::exchange(started_, true)) packed.push_back(kHeader);
  for (size_t index = 0; index < plain.size(); ++index) packed.push_back(parts_[index].view());
  if (last) {
    trailer_.Append(kEmptyFinalBlock);
    PutFixed(crc_, trailer_);
    PutFixed(size_, trailer_);
    packed.push_back(trailer_.view());
  }
  return packed;
}

}  // namespace varve::server
