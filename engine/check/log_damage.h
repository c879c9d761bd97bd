#pragma once

// Reads the log without changing it, and goes on past damage.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/check/files.h"
#include "engine/check/reporter.h"
#include "engine/head/head.h"

namespace varve::engine {

struct SegmentImage {
  uint64_t number;
  std::string path;
  FileImage file;
  Status gap;  // Fails if segments are missing before this one.
};

// Those after `sealed_through`, oldest first. They take less memory than a server's heads did.
Result<std::vector<SegmentImage>> ReadLog(const NumberedFiles& files, uint64_t sealed_through);

// A record, or the damaged bytes up to the next.
struct Stretch {
  uint64_t offset;
  std::string_view bytes;
  bool sound;
};

// Cuts a segment into stretches. Unless it is `whole`, they stop where a torn tail begins.
std::vector<Stretch> StretchesOf(std::string_view file, uint64_t salt, bool whole);

// What a segment holds, as far as that can be read.
struct SegmentContent {
  // Of the first of `segments`.
  static SegmentContent Of(std::span<const SegmentImage> segments);

  void Report(Reporter& reporter) const;

  std::string path;
  std::shared_ptr<const HeadView> head;  // Whole requests only. Null if there are none.
  std::vector<Status> faults;
  uint64_t torn_bytes = 0;
  // Sound records that use names which only a damaged one defined.
  size_t orphans = 0;
  std::shared_ptr<const HeadView> guessed;  // What those and the damaged ones seem to hold.
};

}  // namespace varve::engine
