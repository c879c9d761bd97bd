#pragma once

#include <string_view>

#include "engine/read/source.h"

namespace varve::engine {

// Hears what a check or a repair finds, as it goes.
class Reporter {
 public:
  enum class Certainty : uint8_t { kSure, kGuess };

  virtual ~Reporter() = default;

  // The message names a file and an offset. The losses that follow are that file's.
  virtual void Fault(std::string_view message) = 0;
  // Samples that cannot be read. A guess rests on bytes that fail their checksum.
  virtual void Loss(const Series& series, TimeRange times, Certainty certainty) = 0;
  // The same, of series that cannot be named for sure. All time means that it is unknown too.
  virtual void UnnamedLoss(TimeRange times) = 0;
  // Steps were lost, and any among these of the aggregate's cannot be computed again.
  virtual void FinalStepsAtRisk(std::string_view aggregate, TimeRange steps) = 0;
  // What is no fault, or what was done about one.
  virtual void Note(std::string_view message) = 0;
};

// Reports each series of a source that was read from damaged bytes, as far as it can be read.
// `times` stand in for those that cannot.
void GuessLosses(const Source& source, TimeRange times, Reporter& reporter);

}  // namespace varve::engine
