#include "server/cluster/s3_store.h"

#include <fmt/ranges.h>

#include <pugixml.hpp>
#include <random>
#include <thread>

#include "engine/base/error.h"
#include "server/access/token.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

using Response = HttpClient::Response;

// S3 takes up to 10,000 parts, each but the last of at least 5 MiB.
constexpr uint64_t kPartBytes = 5 << 20;
constexpr uint64_t kMaxParts = 10'000;
// S3 may take minutes to join the parts, and sends only a space now and then.
constexpr long kJoinSeconds = 600;
constexpr int kMaxAttempts = 4;
constexpr int kFirstPauseMs = 50;

// Empty unless the text is whole.
class Xml {
 public:
  explicit Xml(std::string_view text) {
    if (!document_.load_buffer(text.data(), text.size())) document_.reset();
  }
  pugi::xml_node operator[](const char* root) const { return document_.child(root); }

 private:
  pugi::xml_document document_;
};

std::string VersionOf(std::string_view etag) { return std::string(Trim(etag, "\"")); }

// Of an error only the code is shown, since the rest may quote the request and its credentials.
Status Judge(const Response& response, std::string_view method, const char* result) {
  // A listing, or the end of a multipart upload, may fail or break off after it has sent 200.
  const bool is_success = response.status / 100 == 2;
  if (is_success && result == nullptr && (method == "DELETE" || !response.etag.empty())) return {};
  const Xml xml(response.body);
  if (is_success && result != nullptr && xml[result]) return {};
  const std::string_view code = xml["Error"].child_value("Code");
  std::string cause =
      fmt::format("the store answered {} {}", response.status,
                  is_success && code.empty() ? "without S3's result or ETag" : Excerpt(code, 100));
  if (response.status / 100 == 3 && !response.bucket_region.empty()) {
    cause += fmt::format("; the bucket's region is {}", Quoted(response.bucket_region));
  }
  if (code == "NoSuchKey") return {StatusCode::kNotFound, cause};
  if (response.status == 412) return {StatusCode::kCanceled, cause};
  // 409 is for conditional writes that met each other. A bare 404 is a proxy's. An upload is gone
  // if its end was sent twice, and can be begun again.
  const bool may_pass = is_success || (response.status >= 500 && response.status != 501) ||
                        response.status == 409 || (response.status == 404 && code.empty()) ||
                        response.status == 429 || code == "RequestTimeout" ||
                        code == "NoSuchUpload";
  return {may_pass ? StatusCode::kUnavailable : StatusCode::kIo, cause};
}

void Pause(int attempt) {
  thread_local std::minstd_rand random(std::random_device{}());
  const int longest_ms = kFirstPauseMs << attempt;
  const int ms = std::uniform_int_distribution(longest_ms / 2, longest_ms)(random);
  std::this_thread::sleep_for(std::chrono::milliseconds(ms));
}

}  // namespace

std::string S3Store::NameOf(std::string_view key) const {
  return fmt::format("{}/{}{}", address_.bucket_url, address_.prefix, key);
}

Result<S3Store::Object> S3Store::Get(std::string_view key) {
  VARVE_ASSIGN(Response response, Send({"GET", key}));
  return Object{std::move(response.body), VersionOf(response.etag)};
}

Status S3Store::ReadAt(std::string_view key, uint64_t offset, std::span<char> out) {
  const std::string range = fmt::format("Range: bytes={}-{}", offset, offset + out.size() - 1);
  VARVE_ASSIGN(const Response response, Send({.method = "GET", .key = key, .headers = {range}}));
  if (response.body.size() != out.size())
    return Damage(NameOf(key), offset, "it is not of the size that was stored");
  response.body.copy(out.data(), out.size());
  return {};
}

Result<std::vector<S3Store::Entry>> S3Store::List(std::string_view prefix) {
  const std::string query =
      "list-type=2&prefix=" + HttpClient::Escape(address_.prefix + std::string(prefix));
  constexpr const char* kListing = "ListBucketResult";
  std::vector<Entry> entries;
  for (std::string from;;) {
    VARVE_ASSIGN(const Response response,
                 Send({.method = "GET", .query = from + query, .result = kListing}));
    const Xml xml(response.body);
    const pugi::xml_node page = xml[kListing];
    for (const pugi::xml_node object : page.children("Contents")) {
      std::string_view key = object.child_value("Key");
      if (!TakePrefix(key, address_.prefix)) continue;
      entries.push_back({std::string(key), VersionOf(object.child_value("ETag"))});
    }
    if (!page.child("IsTruncated").text().as_bool()) return entries;
    const std::string token = HttpClient::Escape(page.child_value("NextContinuationToken"));
    const std::string before = std::exchange(from, fmt::format("continuation-token={}&", token));
    if (token.empty() || from == before) {
      return Error(StatusCode::kIo, "the listing of {} has no way to its next page",
                   NameOf(prefix));
    }
  }
}

Result<std::string> S3Store::Put(std::string_view key, std::string_view bytes,
                                 std::optional<std::string_view> replacing) {
  std::vector<std::string> headers;
  if (replacing) {
    headers.push_back(replacing->empty() ? "If-None-Match: *"
                                         : fmt::format("If-Match: \"{}\"", *replacing));
  }
  const Result<Response> response = Send({"PUT", key, "", bytes, std::move(headers)});
  if (response.ok()) return VersionOf(response->etag);
  // That is S3's answer if the object to replace is gone.
  if (response.status().code() != StatusCode::kNotFound) return response.status();
  return Status(StatusCode::kCanceled, std::string(response.status().message()));
}

Status S3Store::Upload(std::string_view key, uint64_t size, const Content& content) {
  if (size <= kPartBytes) {
    std::string bytes(size, '\0');
    VARVE_TRY(content(0, bytes));
    return Put(key, bytes, std::nullopt).status();
  }
  constexpr const char* kBegun = "InitiateMultipartUploadResult";
  VARVE_ASSIGN(const Response begun, Send({"POST", key, "uploads=", "", {}, kBegun}));
  const std::string upload =
      "uploadId=" + HttpClient::Escape(Xml(begun.body)[kBegun].child_value("UploadId"));
  Status uploaded = UploadParts(key, upload, size, content);
  // If this fails too, the parts are left for the bucket's lifecycle rule.
  if (!uploaded.ok()) std::ignore = Send({"DELETE", key, upload});
  return uploaded;
}

Status S3Store::Remove(std::string_view key) {
  const Status removed = Send({"DELETE", key}).status();
  return removed.code() == StatusCode::kNotFound ? Status() : removed;
}

Result<Response> S3Store::Send(Call call) {
  auto& [method, key, query, body, headers, result, stall_seconds] = call;
  // Keys have no character that needs escaping. The store checks the body against its signed hash.
  HttpClient::Request request{method, key.empty() ? address_.bucket_url + "/" : NameOf(key),
                              std::move(headers), body, stall_seconds};
  if (!query.empty()) request.url.append("?").append(query);
  request.headers.push_back(
      fmt::format("x-amz-content-sha256: {:02x}", fmt::join(Sha256(body.value_or("")), "")));
  if (!session_token_.empty()) request.headers.push_back("x-amz-security-token: " + session_token_);

  for (int attempt = 0;; Pause(attempt++)) {
    Result<Response> response = client_.Send(request);
    ++traffic_.requests;
    traffic_.sent_bytes += body.value_or("").size();
    if (response.ok()) traffic_.received_bytes += response->body.size();
    const Status status = response.ok() ? Judge(*response, method, result) : response.status();
    if (status.ok()) return response;
    if (status.code() == StatusCode::kUnavailable && attempt + 1 < kMaxAttempts) continue;
    return Error(status.code(), "{} {} failed: {}", method, NameOf(key), status.message());
  }
}

Status S3Store::UploadParts(std::string_view key, const std::string& upload, uint64_t size,
                            const Content& content) {
  const uint64_t part_bytes = std::max(kPartBytes, size / kMaxParts + 1);
  std::string bytes;
  std::string parts;
  for (uint64_t offset = 0, number = 1; offset < size; offset += part_bytes, ++number) {
    bytes.resize(std::min(part_bytes, size - offset));
    VARVE_TRY(content(offset, bytes));
    VARVE_ASSIGN(const Response part,
                 Send({"PUT", key, fmt::format("partNumber={}&{}", number, upload), bytes}));
    parts +=
        fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number, part.etag);
  }
  parts = fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts);
  return Send({"POST", key, upload, parts, {}, "CompleteMultipartUploadResult", kJoinSeconds})
      .status();
}

}  // namespace varve::server
