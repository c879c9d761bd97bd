#include "server/client/connection.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <optional>

#include "engine/base/error.h"
#include "server/curl_list.h"
#include "server/http/text.h"
#include "server/protocol/text.h"
#include "server/version.h"

namespace varve::client {
namespace {

constexpr long kConnectSeconds = 10;
// Small enough to stay in the processor's cache between libcurl's copy and the kernel's.
constexpr long kTransferBytes = 256 << 10;
constexpr size_t kShownBytes = 2000;

bool IsSuccess(long status) { return status / 100 == 2; }

std::string Encode(const Arguments& arguments) {
  std::string encoded;
  for (const auto& [name, value] : arguments) {
    char separator = '=';
    for (const std::string* text : {&name, &value}) {
      const std::unique_ptr<char, decltype(&curl_free)> escaped(
          curl_easy_escape(nullptr, text->c_str(), static_cast<int>(text->size())), curl_free);
      encoded.append(escaped.get()).push_back(std::exchange(separator, '&'));
    }
  }
  if (!encoded.empty()) encoded.pop_back();
  return encoded;
}

StatusCode CodeOf(CURLcode code) {
  switch (code) {
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_SSL_CACERT_BADFILE:
      return StatusCode::kInvalid;
    case CURLE_PEER_FAILED_VERIFICATION:
      return StatusCode::kIo;
    default:
      return StatusCode::kUnavailable;
  }
}

std::string_view AdviceOn(CURLcode code) {
  if (code == CURLE_COULDNT_CONNECT) return "; start `varve serve`, or give --url";
  return code == CURLE_PEER_FAILED_VERIFICATION ? "; to trust its authority, give --ca-file" : "";
}

}  // namespace

Document Reply::Json() const {
  Document document = Document::parse(body, nullptr, /*allow_exceptions=*/false);
  return document.is_object() ? std::move(document) : Document();
}

Status Reply::Check() const {
  if (IsSuccess(status)) return {};
  const Document error = Json()["error"];
  std::string cause = error.is_string() ? error.get<std::string>()
                                        : fmt::format("HTTP {}: {}", status, server::Trim(body));
  cause = server::Excerpt(cause, kShownBytes);
  switch (status) {
    case 400:
      return {StatusCode::kInvalid, cause};
    case 401:
      return Error(StatusCode::kIo, "{}; put a token's secret in VARVE_TOKEN", cause);
    case 429:
    case 502:
    case 503:
    case 504:
      return {StatusCode::kUnavailable, cause};
    default:
      return {StatusCode::kIo, cause};
  }
}

class Connection::Handle {
 public:
  explicit Handle(const Remote& remote) : url_(remote.url), token_(server::Trim(remote.token)) {
    while (url_.ends_with('/')) url_.pop_back();
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_USERAGENT, fmt::format("varve/{}", server::kVersion).c_str());
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_ACCEPT_ENCODING, "gzip");
    Set(CURLOPT_BUFFERSIZE, kTransferBytes);
    Set(CURLOPT_UPLOAD_BUFFERSIZE, kTransferBytes);
    Set(CURLOPT_ERRORBUFFER, error_.data());
    Set(CURLOPT_WRITEFUNCTION, &Receive);
    Set(CURLOPT_WRITEDATA, this);
    if (!remote.ca_file.empty()) Set(CURLOPT_CAINFO, remote.ca_file.c_str());
  }

  // A request with no `body` is a GET.
  Result<Reply> Perform(std::string_view target, std::optional<std::string_view> body,
                        std::string_view media_type, const Sink& sink) {
    if (std::ranges::any_of(token_, server::IsControl)) {
      return Status(StatusCode::kInvalid, "VARVE_TOKEN holds a control character");
    }
    // An empty Expect saves a round trip for each large body.
    server::CurlList headers;
    headers.Add("Expect:");
    if (!token_.empty()) headers.Add("Authorization: Bearer " + token_);
    if (body) {
      headers.Add(fmt::format("Content-Type: {}", media_type));
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body->size()));
      Set(CURLOPT_POSTFIELDS, body->empty() ? "" : body->data());
    } else {
      Set(CURLOPT_HTTPGET, 1L);
    }
    Set(CURLOPT_HTTPHEADER, headers.get());
    Set(CURLOPT_URL, fmt::format("{}{}", url_, target).c_str());

    reply_ = {};
    sink_ = &sink;
    error_[0] = '\0';
    const CURLcode code = curl_easy_perform(curl_.get());
    VARVE_TRY(std::exchange(sink_failure_, {}));
    if (code != CURLE_OK) {
      return Error(CodeOf(code), "{}: {}{}",
                   reply_.status == 0 ? "cannot reach the server" : "the reply broke off",
                   error_[0] != '\0' ? error_.data() : curl_easy_strerror(code), AdviceOn(code));
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &reply_.status);
    reply_.retry_after = std::chrono::seconds(seconds);
    return std::move(reply_);
  }

 private:
  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(curl_.get(), option, value);
  }

  static size_t Receive(char* bytes, size_t, size_t size, Handle* self) {
    curl_easy_getinfo(self->curl_.get(), CURLINFO_RESPONSE_CODE, &self->reply_.status);
    if (*self->sink_ && IsSuccess(self->reply_.status)) {
      self->sink_failure_ = (*self->sink_)({bytes, size});
    } else {
      self->reply_.body.append(bytes, size);
    }
    return self->sink_failure_.ok() ? size : CURL_WRITEFUNC_ERROR;
  }

  std::string url_;
  const std::string token_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(),
                                                                  curl_easy_cleanup};
  // Of the request under way.
  Reply reply_;
  const Sink* sink_ = nullptr;
  Status sink_failure_;
};

Connection::Connection(const Remote& remote) : handle_(std::make_unique<Handle>(remote)) {}
Connection::~Connection() = default;

Result<Reply> Connection::Send(std::string_view path, const Arguments& arguments,
                               std::string_view data) {
  return handle_->Perform(fmt::format("{}?{}", path, Encode(arguments)), data,
                          "text/plain; charset=utf-8", {});
}

Result<Reply> Connection::Ask(std::string_view path, const Arguments& arguments, const Sink& sink) {
  return handle_->Perform(path, Encode(arguments), "application/x-www-form-urlencoded", sink);
}

Result<Document> Connection::Fetch(std::string_view path, const Arguments& arguments) {
  VARVE_ASSIGN(const Reply reply,
               handle_->Perform(fmt::format("{}?{}", path, Encode(arguments)), {}, {}, {}));
  VARVE_TRY(reply.Check());
  Document data = reply.Json()["data"];
  if (data.is_null()) return Error(StatusCode::kIo, "the reply to {} is not Varve's", path);
  return data;
}

}  // namespace varve::client
