#include "server/cluster/http_client.h"

#include <curl/curl.h>

#include <array>
#include <memory>

#include "engine/base/error.h"
#include "server/curl_list.h"
#include "server/version.h"

namespace varve::server {
namespace {

constexpr long kConnectSeconds = 5;
constexpr long kTransferBytes = 256 << 10;

size_t Append(const char* bytes, size_t /*unit*/, size_t size, std::string* body) {
  body->append(bytes, size);
  return size;
}

std::string HeaderOf(CURL* handle, const char* name) {
  curl_header* header = nullptr;
  curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header);
  return header == nullptr ? "" : header->value;
}

}  // namespace

HttpClient::~HttpClient() {
  for (CURL* const handle : idle_) curl_easy_cleanup(handle);
}

Result<HttpClient::Response> HttpClient::Send(const Request& request) {
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(Borrow(), curl_easy_cleanup);
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(handle.get(), option, value);
  };
  CurlList headers;
  for (const std::string& header : request.headers) headers.Add(header);
  if (request.body) {
    headers.Add("Content-Type: application/octet-stream");
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
    set(CURLOPT_POSTFIELDS, request.body->empty() ? "" : request.body->data());
  }
  if (!settings_.region.empty()) {
    set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", settings_.region).c_str());
    set(CURLOPT_USERNAME, settings_.access_key.c_str());
    set(CURLOPT_PASSWORD, settings_.secret_key.c_str());
  }
  if (!settings_.ca_file.empty()) set(CURLOPT_CAINFO, settings_.ca_file.c_str());
  Response response;
  std::array<char, CURL_ERROR_SIZE> error{};
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_USERAGENT, fmt::format("varve/{}", kVersion).c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, request.stall_seconds);
  set(CURLOPT_BUFFERSIZE, kTransferBytes);
  set(CURLOPT_ERRORBUFFER, error.data());
  set(CURLOPT_WRITEFUNCTION, &Append);
  set(CURLOPT_WRITEDATA, &response.body);

  if (const CURLcode code = curl_easy_perform(handle.get()); code != CURLE_OK) {
    return Status(StatusCode::kUnavailable,
                  error[0] != 0 ? error.data() : curl_easy_strerror(code));
  }
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &response.status);
  response.etag = HeaderOf(handle.get(), "ETag");
  response.bucket_region = HeaderOf(handle.get(), "x-amz-bucket-region");
  curl_easy_reset(handle.get());
  const std::lock_guard lock(mutex_);
  idle_.push_back(handle.release());
  return response;
}

std::string HttpClient::Escape(std::string_view text) {
  if (text.empty()) return {};
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped.get();
}

void* HttpClient::Borrow() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return curl_easy_init();
  CURL* const handle = idle_.back();
  idle_.pop_back();
  return handle;
}

}  // namespace varve::server
