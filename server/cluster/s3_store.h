#pragma once

#include <atomic>

#include "engine/object_store.h"
#include "server/cluster/http_client.h"
#include "server/cluster/settings.h"

namespace varve::server {

// A bucket of S3, or of a store that speaks its protocol. What may pass is tried a few times.
class S3Store final : public engine::ObjectStore {
 public:
  // With the retries.
  struct Traffic {
    std::atomic<uint64_t> requests = 0;
    std::atomic<uint64_t> sent_bytes = 0;
    std::atomic<uint64_t> received_bytes = 0;
  };

  S3Store(BucketAddress address, HttpClient::Settings settings, std::string session_token)
      : address_(std::move(address)),
        session_token_(std::move(session_token)),
        client_(std::move(settings)) {}

  const Traffic& traffic() const { return traffic_; }

  std::string NameOf(std::string_view key) const override;
  Result<Object> Get(std::string_view key) override;
  Status ReadAt(std::string_view key, uint64_t offset, std::span<char> out) override;
  Result<std::vector<Entry>> List(std::string_view prefix) override;
  Result<std::string> Put(std::string_view key, std::string_view bytes,
                          std::optional<std::string_view> replacing) override;
  Status Upload(std::string_view key, uint64_t size, const Content& content) override;
  Status Remove(std::string_view key) override;

 private:
  struct Call {
    const char* method;
    std::string_view key;
    std::string query;  // Sorted by name, and each name has an "=": libcurl signs it as it stands.
    std::optional<std::string_view> body;
    std::vector<std::string> headers;
    const char* result = nullptr;  // The root of the XML that a success has, if any.
    long stall_seconds = HttpClient::kStallSeconds;
  };

  Result<HttpClient::Response> Send(Call call);
  Status UploadParts(std::string_view key, const std::string& upload, uint64_t size,
                     const Content& content);

  const BucketAddress address_;
  const std::string session_token_;
  HttpClient client_;
  Traffic traffic_;
};

}  // namespace varve::server
