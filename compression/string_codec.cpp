// A string block holds each distinct text once, and an integer block of references to them.

#include <absl/container/flat_hash_map.h>

#include <cassert>

#include "compression/block.h"
#include "compression/integer_codec.h"
#include "compression/zstd_frame.h"

namespace varve::compression {
namespace {

// Shorter text seldom repays a zstd frame's header, or the time to start one.
constexpr size_t kMinCompressedBytes = 64;

// The text is compressed only if that shrinks it, so its size tells the decoder which it is.
void PutDictionaryText(std::string_view text, Effort effort, Bytes& out) {
  if (effort == Effort::kBest && text.size() >= kMinCompressedBytes) {
    const size_t start = out.size();
    CompressFrame(text, out);
    if (out.size() - start < text.size()) return;
    out.resize(start);
  }
  out.Append(text);
}

bool ReadDictionaryText(std::string_view stored, size_t text_bytes, Bytes& pool) {
  const size_t end = pool.size() + text_bytes;
  if (stored.size() != text_bytes) {
    return DecompressFrame(stored, text_bytes, pool) && pool.size() == end;
  }
  pool.Append(stored);
  return true;
}

}  // namespace

void EncodeStrings(std::span<const TextRef> values, std::string_view pool, Effort effort,
                   Bytes& out) {
  assert(IsBlockSize(values.size()));
  absl::flat_hash_map<absl::string_view, int64_t> entries;
  Scratch<int64_t> references;
  Scratch<int64_t> sizes;
  Bytes text;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string_view value = values[i].In(pool);
    const auto [entry, is_new] = entries.try_emplace({value.data(), value.size()}, entries.size());
    if (is_new) {
      sizes.items[entry->second] = values[i].size;
      text.Append(value);
    }
    references.items[i] = entry->second;
  }
  PutVarint(entries.size(), out);
  if (entries.size() > 1) EncodeIntegers(references.first(values.size()), effort, out);
  EncodeIntegers(sizes.first(entries.size()), effort, out);
  PutDictionaryText(text.view(), effort, out);
}

bool DecodeStrings(std::string_view block, std::span<TextRef> out, Bytes& pool) {
  WireReader in(block);
  const uint64_t entry_count = in.Varint();
  if (!IsBlockSize(out.size()) || entry_count == 0 || entry_count > out.size()) return false;
  Scratch<int64_t> references;
  Scratch<int64_t> sizes;
  if (entry_count > 1 && !ReadIntegers(in, references.first(out.size()))) return false;
  if (!ReadIntegers(in, sizes.first(entry_count))) return false;

  Scratch<TextRef> entries;
  uint64_t end = pool.size();
  for (size_t i = 0; i < entry_count; ++i) {
    const uint64_t size = sizes.items[i];
    if (size > UINT32_MAX || end + size > UINT32_MAX) return false;
    entries.items[i] = {static_cast<uint32_t>(end), static_cast<uint32_t>(size)};
    end += size;
  }
  for (size_t i = 0; i < out.size(); ++i) {
    const uint64_t reference = entry_count > 1 ? references.items[i] : 0;
    if (reference >= entry_count) return false;
    out[i] = entries.items[reference];
  }
  return ReadDictionaryText(in.rest(), end - pool.size(), pool);
}

}  // namespace varve::compression
