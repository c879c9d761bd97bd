#pragma once

#include <future>
#include <string_view>
#include <vector>

#include "engine/database.h"
#include "server/api/services.h"
#include "server/http/http_server.h"

namespace varve::server {

// Routes requests to their endpoints. It answers from the start, so that clients hear "try again"
// while the database is still recovering.
class Api final : public Handler {
 public:
  explicit Api(const ApiOptions& options, Config config = {})
      : services_(options, std::move(config)) {}

  // Call once. `database` has the configuration's retention, and must outlive this object.
  void Start(engine::Database& database, const Membership* membership = nullptr);
  LiveConfig& config() { return services_.config; }

  // Those of the route table, for checking it.
  static std::vector<std::string_view> Paths();

  void Handle(Exchange& exchange) override;
  void Refuse(Exchange& exchange, HttpStatus status, std::string_view cause) override;
  std::optional<Certificate> certificate() override { return config().current()->certificate; }
  HttpStatistics& statistics() override { return services_.http; }
  ThreadPool& threads() override { return services_.threads; }

 private:
  // Fails only if the reply could not be sent whole.
  Status Dispatch(Exchange& exchange);

  Services services_;
  std::promise<engine::Database*> started_;
  const std::shared_future<engine::Database*> database_ = started_.get_future();
};

}  // namespace varve::server
