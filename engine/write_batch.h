#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compression/buffer.h"
#include "engine/base/hash.h"
#include "engine/base/status.h"
#include "engine/model/label.h"
#include "engine/model/value.h"

namespace varve::engine {

// A row is a measurement and its tags; its fields are its series. The text is borrowed.
struct RowLabels {
  std::string_view measurement;
  // In any order. The engine sorts them, and refuses the row if a name repeats.
  std::vector<Label> tags;
};

// Turns a row's key, as its protocol spelled it, into labels. The engine remembers each key's
// fingerprint and asks only about those it does not know, so most keys are never parsed.
class KeyDecoder {
 public:
  virtual ~KeyDecoder() = default;

  // Replaces `out`. Its text must last until the next call. A failure refuses the key's points,
  // with its message as the cause. On success the measurement, names and values are valid UTF-8
  // and not empty, and no tag is named __name__.
  virtual Status Decode(std::string_view key, RowLabels& out) = 0;

  // The rest is for a decoder that refuses series which others accept. What the engine remembers
  // as having passed, it keeps apart for each value of rules().
  virtual Fingerprint rules() const { return {}; }
  // A failure refuses the points that hold a series of this name.
  virtual Status CheckSeriesName(std::string_view /*name*/) { return {}; }
};

// Keeps the order of writes that are prepared side by side, and still lets them share a sync.
class WriteTurn {
 public:
  virtual ~WriteTurn() = default;

  // Returns once the writes before this one have passed. A failure calls the write off.
  virtual Status Await() = 0;
  // The write has its place in the log's queue.
  virtual void Pass() = 0;
};

// One request's samples, in the form that every protocol decodes to. Decoders fill the members
// directly. Keys are borrowed from the request's body. Reuse a batch to keep its memory.
struct WriteBatch {
  struct Field {
    // Valid UTF-8. Empty for a protocol that has no fields and names a series by its measurement
    // alone: such samples join the series of that name however line protocol spelled it.
    std::string name;
    ValueType type;
  };
  // The fields of a point, as written. Not empty. Of two with one name, the later wins.
  using Layout = std::vector<Field>;

  // One row's values at one time.
  struct Point {
    // Must differ wherever the decoded labels could: add to the fingerprint of `key` one of all
    // else that the KeyDecoder goes by, such as the protocol and the database.
    Fingerprint key_fingerprint;
    std::string_view key;
    Timestamp time;
    uint32_t layout;  // An index into `layouts`.
    uint32_t origin;  // The decoder's own name for the point, such as its line number.
  };

  // Appends a string to the pool and returns its word.
  Word AddText(std::string_view text) {
    text_pool.Append(text);
    return TextWord(text_pool.size() - text.size(), text.size());
  }

  // Asks `make_room` for all that the write takes on its way into the log and the head. Those who
  // add to a batch call this as they go, and give up with its failure.
  Status Reserve(size_t catalog_bytes = 0) const {
    // Each has copies in the engine's columns, in the log's buffers and in the head.
    constexpr size_t kPointBytes = sizeof(Point) + 56;
    constexpr size_t kWordBytes = 3 * sizeof(Word);
    constexpr size_t kTextCopies = 4;
    if (!make_room) return {};
    return make_room(points.size() * kPointBytes + words.size() * kWordBytes +
                     text_pool.size() * kTextCopies + decoder_bytes + catalog_bytes);
  }

  void Clear() {
    layouts = std::vector<Layout>();
    decoder_bytes = 0;
    points.clear();
    words.clear();
    text_pool.clear();
  }

  std::vector<Layout> layouts;  // Unused and repeated ones are harmless, but cost time.
  Buffer<Point> points;         // Of two for one series and time, the later wins.
  Buffer<Word> words;           // For each point in turn, one word for each field of its layout.
  Bytes text_pool;
  WriteTurn* turn = nullptr;  // Null if the write waits for no other.
  // If not 0, the points are final steps of aggregates with this `every`, from another database.
  // Each has one unnamed field, a float or a histogram. The steps at their times become final here,
  // for all series of those aggregates. After a failure some may be stored.
  int64_t step_length_ns = 0;

  size_t decoder_bytes = 0;  // What the layouts take, and whatever else the decoder holds.
  // If set, it is called on the writer's thread with the bytes needed in all, and may wait.
  std::function<Status(size_t)> make_room;
};

// What a write does when some of its points are refused.
enum class OnRefusal : uint8_t { kStoreTheRest, kStoreNothing };

struct WriteOutcome {
  // Enough to mend a sender by, and few enough to keep a reply short.
  static constexpr size_t kMaxRefusalsListed = 20;

  struct Refusal {
    uint32_t origin;
    std::string cause;
  };

  size_t points_stored = 0;
  size_t points_refused = 0;
  std::vector<Refusal> refusals;  // The first ones, in the batch's order.
  size_t samples_stored = 0;
};

}  // namespace varve::engine
