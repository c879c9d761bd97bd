#include "server/cli/demo.h"

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <system_error>

#include "engine/base/error.h"
#include "engine/base/logging.h"
#include "server/cli/demo_world.h"
#include "server/protocol/line_protocol.h"

namespace varve::server {
namespace {

constexpr std::string_view kConfig = R"toml([[policy]]
raw = "2d"
tiers = [{ every = "15m", keep = "14d" }, { every = "1h", keep = "1y" }]

[[aggregate]]
name = "service:requests:rate5m"
query = 'sum by (service) (rate(http_requests_total[5m]))'
every = "1m"
)toml";

// In seconds. History is sparser than the last hours, so that the demo starts quickly.
constexpr int64_t kHistory = int64_t{30} * 24 * 3600;
constexpr int64_t kHistoryInterval = 60;
constexpr int64_t kRecent = int64_t{3} * 3600;
constexpr int64_t kLiveInterval = 5;

constexpr size_t kBatchBytes = size_t{1} << 20;

class Feed {
 public:
  explicit Feed(engine::Database& database)
      : database_(&database), next_((Now() - kHistory) / kHistoryInterval * kHistoryInterval) {}

  // Writes all readings that are due.
  Status CatchUp() {
    engine::WriteBatch batch;
    for (const int64_t now = Now(); next_ <= now;) {
      std::string lines;
      while (next_ <= now && lines.size() < kBatchBytes) {
        world_.AppendReadings(next_, lines);
        next_ += now - next_ > kRecent ? kHistoryInterval : kLiveInterval;
      }
      VARVE_ASSIGN(const IngestReport report,
                   WriteLineProtocol(lines, {.precision = Precision::kSecond}, batch, *database_));
      if (report.refused != 0) return {StatusCode::kUnprocessable, report.refusals.front().cause};
    }
    return {};
  }

  void operator()(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (!stopped.wait_for(lock, stop, std::chrono::seconds(1),
                             [&] { return stop.stop_requested(); })) {
      if (const Status status = CatchUp(); !status.ok()) {
        Log(Severity::kWarning, "the demo cannot write: {}", status.message());
      }
    }
  }

 private:
  static int64_t Now() { return SystemClock().Now() / kNanosPerSecond; }

  engine::Database* database_;
  DemoWorld world_;
  int64_t next_;
};

}  // namespace

Result<DemoFolder> DemoFolder::Create() {
  std::string path = std::filesystem::temp_directory_path() / "varve-demo-XXXXXX";
  const auto failure = [&] {
    return Error(StatusCode::kUnavailable, "cannot make the demo's folder {:?}: {}", path,
                 std::generic_category().message(errno));
  };
  if (mkdtemp(path.data()) == nullptr) return failure();
  DemoFolder folder(path);
  if (!(std::ofstream(folder.config()) << kConfig << std::flush)) return failure();
  return folder;
}

DemoFolder::~DemoFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

Result<std::jthread> StartDemo(engine::Database& database) {
  LogLine(Severity::kInfo,
          "making up a month of data; all that this demo holds goes when it stops");
  Feed feed(database);
  VARVE_TRY(feed.CatchUp());
  VARVE_TRY(database.Compact());
  return std::jthread(feed);
}

}  // namespace varve::server
