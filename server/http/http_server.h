#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/base/status.h"
#include "server/http/connection.h"
#include "server/http/exchange.h"
#include "server/http/socket.h"

namespace varve::server {

struct HttpStatistics {
  std::atomic<uint64_t> connections = 0;
  std::array<std::atomic<uint64_t>, 600> replies_by_status{};
};

// Answers requests, on many threads at once.
class Handler {
 public:
  virtual ~Handler() = default;

  // `exchange` has received its head.
  virtual void Handle(Exchange& exchange) = 0;
  // Answers a request that cannot be handled, and whose head may be missing.
  virtual void Refuse(Exchange& exchange, HttpStatus status, std::string_view cause) = 0;

  // What a new connection is secured with; nothing for plain HTTP.
  virtual std::optional<Certificate> certificate() { return std::nullopt; }

  // What the server shares with its handler.
  virtual HttpStatistics& statistics() = 0;
  virtual ThreadPool& threads() = 0;
};

struct HttpOptions {
  // Each takes a thread. Prometheus opens up to 50, and a fleet of agents one each.
  size_t max_connections = 10'000;
  Timeouts timeouts;
};

// Serves each connection on the thread that accepted it, with blocking I/O: a request is never
// handed from one thread to another, and a slow client delays only itself. When the server is
// full, the connection that has been idle for longest makes way.
class HttpServer {
 public:
  // Starts at once. `handler` must outlive the server.
  HttpServer(Socket listener, const HttpOptions& options, Handler& handler);

  // Closes idle connections, makes Exchange::CheckClient fail, and waits for running handlers.
  ~HttpServer();

 private:
  struct Worker {
    std::thread thread;
    Connection* connection = nullptr;
    bool admitted = false;  // Whether that counts against the limit.
  };
  using WorkerHandle = std::list<Worker>::iterator;

  void AddWorkerLocked();
  void Work(WorkerHandle self);
  // Returns whether the worker is still needed.
  bool Attend(Worker& worker, const Socket& client);
  void Retire(WorkerHandle self);
  // Returns whether it found a connection to dismiss.
  bool MakeWayLocked();
  void Converse(Connection& connection, bool admitted);
  // `welcome` is the failure, if any, that the connection as a whole has met with.
  void Answer(Connection& connection, Exchange& exchange, const Status& welcome);

  const Socket listener_;
  const HttpOptions options_;
  Handler& handler_;
  HttpStatistics& statistics_;
  ConnectionCommons commons_;

  std::mutex mutex_;
  std::condition_variable worker_retired_;
  std::list<Worker> workers_;
  size_t accepting_ = 0;
  std::thread last_retired_;  // Joined by the next to retire.
  SteadyClock::time_point next_warning_;
};

}  // namespace varve::server
