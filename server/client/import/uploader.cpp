// Requests are numbered, and the server commits them in that order. If one fails, it and all after
// it are sent again under new numbers. So a later line is always committed after an earlier one,
// though nothing here knows which lines share a series and time.

#include <algorithm>
#include <deque>
#include <future>
#include <random>
#include <thread>

#include "engine/base/error.h"
#include "server/client/import/destination.h"
#include "server/client/terminal.h"
#include "server/protocol/time_text.h"

namespace varve::client {
namespace {

using std::chrono::steady_clock;

constexpr size_t kInFlight = 8;
constexpr std::chrono::milliseconds kShortestPause(100);
constexpr std::chrono::milliseconds kLongestPause(5'000);

server::ImportReport ReportOf(const Document& data) {
  server::ImportReport report;
  report.refused = data.at("refused");
  report.lines = data.at("lines");
  report.samples = data.at("samples");
  report.undated = data.at("undated");
  for (const Document& refusal : data.at("refusals")) {
    report.refusals.push_back({refusal.at("line"), refusal.at("cause")});
  }
  return report;
}

class Uploader final : public Destination {
 public:
  Uploader(Remote remote, std::span<const engine::Label> labels, std::chrono::nanoseconds patience,
           Tally& tally)
      : remote_(std::move(remote)), labels_(labels), patience_(patience), tally_(tally) {
    StartSequence();
  }

  Status Add(Piece& piece) override {
    while (flying_.size() >= (alone_ > 0 ? 1 : kInFlight)) VARVE_TRY(LandFirst());
    if (alone_ > 0) --alone_;
    if (idle_.empty()) idle_.push_back(std::make_unique<Flight>(remote_));
    Flight& flight = *flying_.emplace_back(std::move(idle_.back()));
    idle_.pop_back();
    Bytes spare = std::move(flight.piece.text);
    flight.piece = {std::exchange(piece.text, std::move(spare)),
                    piece.format,
                    piece.database,
                    piece.precision,
                    piece.now,
                    piece.file,
                    piece.starts_file,
                    piece.source_lines};
    Launch(flight);
    return {};
  }

  Status Finish() override {
    while (!flying_.empty()) VARVE_TRY(LandFirst());
    return {};
  }

 private:
  struct Flight {
    explicit Flight(const Remote& remote) : connection(remote) {}

    Connection connection;
    Piece piece;
    std::future<Result<Reply>> reply;  // Not valid while it waits to be sent again.
  };

  void StartSequence() {
    std::random_device random;
    sequence_ = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
    next_position_ = 0;
  }

  void Launch(Flight& flight) {
    const Piece& piece = flight.piece;
    const std::string format(server::kImportFormatNames[static_cast<size_t>(piece.format)]);
    Arguments arguments = {{"format", format},
                           {"db", piece.database},
                           {"precision", piece.precision},
                           {"time", server::FormatSeconds(piece.now)},
                           {"sequence", sequence_},
                           {"position", std::to_string(next_position_++)}};
    for (const engine::Label& label : labels_) {
      arguments.emplace_back("label", fmt::format("{}={}", label.name, label.value));
    }
    flight.reply = std::async(std::launch::async, [&flight, arguments = std::move(arguments)] {
      return flight.connection.Send("/api/v1/import", arguments, flight.piece.text.view());
    });
  }

  Status LandFirst() {
    Flight& flight = *flying_.front();
    std::optional<steady_clock::time_point> first_failure;
    for (auto pause = kShortestPause;; pause = std::min(2 * pause, kLongestPause)) {
      if (!flight.reply.valid()) Launch(flight);
      const Result<Reply> reply = flight.reply.get();
      reached_ |= reply.ok();
      Status failure = reply.ok() ? Record(flight.piece, *reply) : reply.status();
      if (failure.ok()) break;
      if (!reached_) return failure;
      const bool is_first = !first_failure;
      if (is_first) first_failure = steady_clock::now();
      if (failure.code() != StatusCode::kUnavailable ||
          steady_clock::now() - *first_failure >= patience_) {
        return Explain(failure, flight.piece);
      }
      if (is_first) {
        Tell(fmt::format("note: {}; trying again", failure.message()));
        setbacks_ = std::min<size_t>(setbacks_ + 1, 20);
        alone_ = size_t{16} << setbacks_;
      }
      // Dropping a reply waits for it, so no request of the old sequence is left under way.
      for (const auto& later : flying_) later->reply = {};
      StartSequence();
      const std::chrono::milliseconds asked = reply.ok() ? reply->retry_after : pause;
      std::this_thread::sleep_for(std::clamp(asked, pause, kLongestPause));
    }
    idle_.push_back(std::move(flying_.front()));
    flying_.pop_front();
    return {};
  }

  // A reply that lists bad lines is an error by its status, but the rest of the piece is stored.
  Status Record(const Piece& piece, const Reply& reply) {
    const Document data = reply.Json()["data"];
    if (!data.contains("refusals")) {
      VARVE_TRY(reply.Check());
      return {StatusCode::kIo, "the reply is not Varve's"};
    }
    tally_.Add(piece, ReportOf(data));
    return {};
  }

  Status Explain(const Status& failure, const Piece& piece) const {
    return Error(failure.code(), "{}: {}", tally_.PlaceOf(piece), failure.message());
  }

  const Remote remote_;
  const std::span<const engine::Label> labels_;
  const std::chrono::nanoseconds patience_;
  Tally& tally_;

  std::deque<std::unique_ptr<Flight>> flying_;  // In the order of their lines.
  std::vector<std::unique_ptr<Flight>> idle_;
  std::string sequence_;
  uint64_t next_position_ = 0;
  bool reached_ = false;
  // A server in trouble gets this many pieces one at a time, and twice as many after each setback.
  size_t alone_ = 0;
  size_t setbacks_ = 0;
};

}  // namespace

std::unique_ptr<Destination> NewUploader(const Remote& remote,
                                         std::span<const engine::Label> labels,
                                         std::chrono::nanoseconds patience, Tally& tally) {
  return std::make_unique<Uploader>(remote, labels, patience, tally);
}

}  // namespace varve::client
