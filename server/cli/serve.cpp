#include "server/cli/serve.h"

#include <sys/resource.h>

#include <chrono>
#include <csignal>
#include <memory>

#include "engine/base/error.h"
#include "engine/base/logging.h"
#include "engine/database.h"
#include "server/api/api.h"
#include "server/cli/demo.h"
#include "server/cli/memory.h"
#include "server/cluster/membership.h"
#include "server/http/http_server.h"
#include "server/version.h"

namespace varve::server {
namespace {

constexpr uint64_t kMinMemoryBytes = uint64_t{64} << 20;
// The resident code of the program and its libraries, which is about 12 MiB. The rest is for the
// stacks of its threads and the gaps in its heap.
constexpr uint64_t kProgramBytes = uint64_t{20} << 20;
// Connections never take these, so the engine can always open its files.
constexpr rlim_t kReservedDescriptors = 128;
// Seldom enough that taking the pages again costs next to nothing.
constexpr std::chrono::minutes kReleaseInterval(1);

template <typename T>
Result<T> OfFlag(std::string_view flag, Result<T> value) {
  if (value.ok()) return value;
  return Error(StatusCode::kInvalid, "{}: {}", flag, value.status().message());
}

Result<uint64_t> MemoryBytes(std::string_view flag) {
  if (flag.empty()) return AvailableMemoryBytes();
  VARVE_ASSIGN(const uint64_t bytes, ParseSize(flag));
  if (bytes >= kMinMemoryBytes) return bytes;
  return Error(StatusCode::kInvalid, "{} is less than the {}MiB that Varve needs", flag,
               kMinMemoryBytes >> 20);
}

// Takes all the file descriptors that the process may have, and keeps connections within them.
HttpOptions HttpWithinDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  HttpOptions options;
  const rlim_t spare = limit.rlim_cur - std::min(kReservedDescriptors, limit.rlim_cur / 2);
  options.max_connections = std::min<rlim_t>(options.max_connections, spare);
  return options;
}

// Holds the signals that it awaits back from this thread and from those that it starts later.
class Signals {
 public:
  enum Wish : uint8_t { kNone, kReload, kStop };

  Signals() {
    sigemptyset(&stops_);
    sigaddset(&stops_, SIGINT);
    sigaddset(&stops_, SIGTERM);
    all_ = stops_;
    sigaddset(&all_, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &all_, nullptr);
  }

  // After kStop, the next such signal ends the process at once, which loses nothing.
  Wish Await(std::chrono::seconds patience) const {
    const timespec timeout = {.tv_sec = patience.count()};
    const int signal = sigtimedwait(&all_, nullptr, &timeout);
    if (signal < 0) return kNone;
    if (signal == SIGHUP) return kReload;
    pthread_sigmask(SIG_UNBLOCK, &stops_, nullptr);
    return kStop;
  }

 private:
  sigset_t stops_{};
  sigset_t all_{};
};

Exposure ExposureOf(const Address& resolved, bool no_auth) {
  if (no_auth) return Exposure::kIntended;
  return resolved.IsLoopback() ? Exposure::kLoopback : Exposure::kNetwork;
}

void WarnOfAccess(const Address& address, const Config& config, Exposure exposure) {
  if (exposure == Exposure::kIntended) {
    LogLine(Severity::kWarning,
            config.tokens.empty()
                ? "anyone who can reach this address can read, write and delete all data"
                : "requests need a token despite --no-auth, since the configuration has some");
  } else if (!address.IsLoopback() && !config.certificate) {
    LogLine(Severity::kWarning, "without [tls], secrets and data cross the network in plain text");
  }
}

Status Run(const ServeFlags& flags, Socket listener, uint64_t memory_bytes, const Config& config,
           Exposure exposure) {
  const Signals signals;
  const Address address = listener.LocalAddress();
  ApiOptions options = ApiOptions::ForMemory(memory_bytes);
  options.exposure = exposure;

  // Declared first, because they must be closed last. Only one is used.
  std::unique_ptr<engine::Database> alone;
  Membership membership;
  Api api(options, config);
  const HttpServer http(std::move(listener), HttpWithinDescriptorLimit(), api);
  const engine::Options engine{.directory = flags.data,
                               .memory_bytes = memory_bytes / 2 - kProgramBytes,
                               .retention = config.retention,
                               .aggregates = config.aggregates};
  if (config.bucket) {
    VARVE_ASSIGN(membership, Membership::Open(engine, *config.bucket));
    api.Start(*membership.node, &membership);
  } else {
    VARVE_ASSIGN(alone, engine::Database::Open(engine));
    api.Start(*alone);
  }
  VARVE_ASSIGN(const std::jthread demo, flags.demo ? StartDemo(*alone) : std::jthread());

  Log(Severity::kInfo, "Varve {} is ready at {}://{}, with data in {:?} and {} MiB of memory",
      kVersion, config.certificate ? "https" : "http", address.ToString(), flags.data,
      memory_bytes >> 20);
  WarnOfAccess(address, config, exposure);
  for (Signals::Wish wish; (wish = signals.Await(kReleaseInterval)) != Signals::kStop;) {
    // A reload logs its own failure.
    if (wish == Signals::kReload) static_cast<void>(api.config().Reload());
    ReleaseFreeMemory();
  }
  LogLine(Severity::kInfo, "stopping");
  return {};
}

Status ServeFolder(const ServeFlags& flags) {
  if (flags.data.empty()) return {StatusCode::kInvalid, "--data: the folder's name is empty"};
  VARVE_ASSIGN(const Address named, OfFlag("--listen", Address::Parse(flags.listen)));
  VARVE_ASSIGN(const uint64_t memory_bytes, OfFlag("--memory", MemoryBytes(flags.memory)));
  VARVE_ASSIGN(const Config config, flags.config ? LoadConfig(*flags.config) : Config());
  VARVE_ASSIGN(const Address address, named.Resolve());
  const Exposure exposure = ExposureOf(address, flags.no_auth);
  VARVE_TRY(CheckExposure(exposure, config.tokens));
  TuneAllocator(memory_bytes);
  ReleaseStartUpCode();
  // A closed pipe or socket, or a file size limit, should fail one write and not end the server.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // The port comes first, so that a server that cannot have it leaves the data folder alone.
  VARVE_ASSIGN(Socket listener, Socket::Listen(address));
  VARVE_TRY(Run(flags, std::move(listener), memory_bytes, config, exposure));
  LogLine(Severity::kInfo, "stopped");
  return {};
}

}  // namespace

Status Serve(const ServeFlags& flags) {
  if (!flags.demo) return ServeFolder(flags);
  VARVE_ASSIGN(const DemoFolder folder, DemoFolder::Create());
  ServeFlags in_folder = flags;
  in_folder.data = folder.data();
  in_folder.config = folder.config();
  return ServeFolder(in_folder);
}

}  // namespace varve::server
