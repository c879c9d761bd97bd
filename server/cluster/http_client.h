#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/status.h"

namespace varve::server {

// Makes requests over connections that it keeps open. Thread-safe.
class HttpClient {
 public:
  static constexpr long kStallSeconds = 15;

  struct Settings {
    std::string ca_file;  // Empty for the system's authorities.
    // All three are set to sign requests as S3 asks.
    std::string region;
    std::string access_key;
    std::string secret_key;
  };
  struct Request {
    const char* method;
    std::string url;
    std::vector<std::string> headers;
    std::optional<std::string_view> body;
    long stall_seconds = kStallSeconds;  // How long it may go without a byte either way.
  };
  struct Response {
    long status = 0;
    std::string body;
    std::string etag;
    std::string bucket_region;
  };

  explicit HttpClient(Settings settings) : settings_(std::move(settings)) {}
  ~HttpClient();

  // Fails with kUnavailable if no whole response comes.
  Result<Response> Send(const Request& request);

  // For a segment of a path, or a value of a query.
  static std::string Escape(std::string_view text);

 private:
  void* Borrow();

  const Settings settings_;
  std::mutex mutex_;
  std::vector<void*> idle_;
};

}  // namespace varve::server
