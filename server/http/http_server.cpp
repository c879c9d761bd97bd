#include "server/http/http_server.h"

#include <new>
#include <system_error>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/logging.h"

namespace varve::server {
namespace {

// Threads kept waiting, so that a client that connects for each request starts none.
constexpr size_t kMaxAccepting = 4;
// Connections past the limit that are told so. Any more wait in the kernel's queue.
constexpr size_t kMaxRefusing = 64;
// After accept() fails, mostly for want of descriptors, which only time can free.
constexpr std::chrono::milliseconds kAcceptPause(20);
constexpr std::chrono::seconds kWarningInterval(10);

HttpStatus StatusOfBadHead(StatusCode code) {
  switch (code) {
    case StatusCode::kLimit:
      return HttpStatus::kHeadTooLarge;
    case StatusCode::kTimeout:
      return HttpStatus::kRequestTimeout;
    case StatusCode::kUnavailable:
      return HttpStatus::kUnavailable;
    default:
      return HttpStatus::kBadRequest;
  }
}

}  // namespace

HttpServer::HttpServer(Socket listener, const HttpOptions& options, Handler& handler)
    : listener_(std::move(listener)),
      options_(options),
      handler_(handler),
      statistics_(handler.statistics()) {
  const std::lock_guard lock(mutex_);
  AddWorkerLocked();
}

HttpServer::~HttpServer() {
  std::unique_lock lock(mutex_);
  commons_.stopping = true;
  listener_.StopReceiving();
  for (const Worker& worker : workers_) {
    if (worker.connection != nullptr) worker.connection->socket().StopReceiving();
  }
  worker_retired_.wait(lock, [&] { return workers_.empty(); });
  lock.unlock();
  if (last_retired_.joinable()) last_retired_.join();
}

void HttpServer::AddWorkerLocked() {
  const auto worker = workers_.emplace(workers_.end());
  try {
    worker->thread = std::thread(&HttpServer::Work, this, worker);
    ++accepting_;
  } catch (const std::system_error& error) {
    workers_.erase(worker);
    Log(Severity::kWarning, "new connections must wait: cannot start a thread: {}", error.what());
  }
}

void HttpServer::Work(WorkerHandle self) {
  while (!commons_.stopping) {
    const Result<Socket> client = listener_.Accept(options_.timeouts.tick);
    if (client.ok()) {
      if (!Attend(*self, *client)) break;
    } else if (!commons_.stopping) {
      std::this_thread::sleep_for(kAcceptPause);
      const std::lock_guard lock(mutex_);
      if (SteadyClock::now() < next_warning_) continue;
      next_warning_ = SteadyClock::now() + kWarningInterval;
      LogLine(Severity::kWarning, client.status().message());
    }
  }
  Retire(self);
}

bool HttpServer::Attend(Worker& worker, const Socket& client) {
  std::unique_lock lock(mutex_);
  if (commons_.stopping) return false;
  const bool admitted = statistics_.connections < options_.max_connections || MakeWayLocked();
  Timeouts timeouts = options_.timeouts;
  if (!admitted) timeouts.idle = timeouts.stall = timeouts.tick;
  Connection connection(client, timeouts, commons_);
  worker.connection = &connection;
  worker.admitted = admitted;
  if (admitted) ++statistics_.connections;
  if (--accepting_ == 0 && workers_.size() < options_.max_connections + kMaxRefusing) {
    AddWorkerLocked();
  }
  lock.unlock();

  try {
    Converse(connection, admitted);
  } catch (const std::bad_alloc&) {
    client.ResetOnClose();
    LogLine(Severity::kError, "dropped a connection: the system is out of memory");
  }

  lock.lock();
  worker.connection = nullptr;
  if (admitted) --statistics_.connections;
  if (accepting_ == kMaxAccepting) return false;
  ++accepting_;
  return true;
}

void HttpServer::Retire(WorkerHandle self) {
  std::unique_lock lock(mutex_);
  std::thread previous = std::exchange(last_retired_, std::move(self->thread));
  workers_.erase(self);
  worker_retired_.notify_all();
  lock.unlock();
  if (previous.joinable()) previous.join();
}

bool HttpServer::MakeWayLocked() {
  Connection* oldest = nullptr;
  auto oldest_since = SteadyClock::now() - options_.timeouts.idle_when_full;
  for (const Worker& worker : workers_) {
    if (worker.connection == nullptr || !worker.admitted) continue;
    if (const auto since = worker.connection->idle_since(); since < oldest_since) {
      oldest = worker.connection;
      oldest_since = since;
    }
  }
  return oldest != nullptr && oldest->Dismiss(oldest_since);
}

void HttpServer::Converse(Connection& connection, bool admitted) {
  Status welcome;
  if (const std::optional<Certificate> certificate = handler_.certificate()) {
    welcome = connection.StartTls(*certificate);
    if (!welcome.ok() && welcome.code() != StatusCode::kInvalid) return;
  }
  if (!admitted) {
    welcome = Error(StatusCode::kUnavailable, "the server is at its limit of {} connections",
                    options_.max_connections);
  }
  bool unread_input = false;
  while (connection.AwaitRequest()) {
    Exchange exchange(connection, handler_.threads());
    Answer(connection, exchange, welcome);
    ++statistics_.replies_by_status[static_cast<size_t>(exchange.response().status)];
    if (!exchange.reply_finished()) return connection.socket().ResetOnClose();
    if (exchange.keep_alive()) continue;
    unread_input = !exchange.body_done() || !connection.input().empty();
    break;
  }
  connection.StopSending();
  if (unread_input) connection.Drain();
}

void HttpServer::Answer(Connection& connection, Exchange& exchange, const Status& welcome) {
  Status head = welcome.ok() ? exchange.ReceiveHead() : welcome;
  if (head.ok()) head = connection.BeginRequest();
  if (!head.ok()) return handler_.Refuse(exchange, StatusOfBadHead(head.code()), head.message());
  handler_.Handle(exchange);
}

}  // namespace varve::server
