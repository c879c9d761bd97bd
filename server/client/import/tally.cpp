#include "server/client/import/tally.h"

#include "engine/base/error.h"
#include "server/client/terminal.h"

namespace varve::client {
namespace {

// More would only bury the first ones.
constexpr uint64_t kMaxFaultsTold = 100;

}  // namespace

void Tally::Add(const Piece& piece, const server::ImportReport& report) {
  for (const server::Refusal& refusal : report.refusals) {
    Refuse(piece.file, LineOf(piece, refusal.number), refusal.cause);
  }
  faults_ += report.refused - report.refusals.size();
  stored_ += report.samples;
  undated_ += piece.source_lines.empty() ? report.undated : 0;
  lines_before_ = (piece.starts_file ? 0 : lines_before_) + report.lines;
}

void Tally::Refuse(std::string_view file, uint64_t line, std::string_view cause) {
  ++faults_;
  if (faults_told_ == kMaxFaultsTold) return;
  ++faults_told_;
  Tell(fmt::format("{}:{}: {}", file, line, Printable(cause)));
}

std::string Tally::PlaceOf(const Piece& piece) const {
  return fmt::format("{}:{}", piece.file, LineOf(piece, 1));
}

Status Tally::Conclude() const {
  if (undated_ > 0) {
    Tell(fmt::format("note: {} had no timestamp, and took the time at which the file last changed",
                     Counted(undated_, "line")));
  }
  if (faults_ == 0) return {};
  const uint64_t untold = faults_ - faults_told_;
  return Error(StatusCode::kUnprocessable, "{} bad {} left out{}", FormatCount(faults_),
               faults_ == 1 ? "line or cell was" : "lines or cells were",
               untold == 0 ? "" : fmt::format(", {} of them not listed", FormatCount(untold)));
}

uint64_t Tally::LineOf(const Piece& piece, uint32_t number) const {
  if (!piece.source_lines.empty()) return piece.source_lines.at(number - 1);
  return (piece.starts_file ? 0 : lines_before_) + number;
}

}  // namespace varve::client
