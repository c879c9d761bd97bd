#include "server/scrape/fetcher.h"

#include <absl/strings/match.h>
#include <curl/curl.h>

#include "engine/base/error.h"
#include "server/curl_list.h"
#include "server/http/text.h"
#include "server/protocol/content_coding.h"
#include "server/protocol/text.h"
#include "server/protocol/time_text.h"
#include "server/version.h"

namespace varve::server::scrape {
namespace {

// A page of this size, some ten thousand series, never fails for the size of others.
constexpr size_t kOrdinaryPageBytes = size_t{1} << 20;
constexpr long kMaxRedirects = 10;
constexpr long kMaxIdleConnections = 512;

}  // namespace

bool IsProxyUrl(const std::string& url) {
  constexpr std::array<std::string_view, 4> kSchemes = {"http", "https", "socks5", "socks5h"};
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), curl_url_cleanup);
  return std::ranges::contains(kSchemes, url.substr(0, url.find("://"))) &&
         curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), CURLU_NON_SUPPORT_SCHEME) ==
             CURLUE_OK;
}

class Fetcher::Transfer {
 public:
  Transfer(Fetcher& fetcher, const Target& target, void* owner)
      : fetcher_(fetcher),
        page_(std::make_unique<Page>(fetcher.held_bytes_)),
        timeout_ns_(target.timeout_ns) {
    const uint64_t own_limit = target.job->body_limit_bytes;
    page_->max_bytes =
        own_limit == 0 ? fetcher.max_bytes_ : std::min(fetcher.max_bytes_, own_limit);
    page_->owner = owner;
    page_->status = Prepare(target);
  }

  CURL* handle() const { return handle_.get(); }
  bool is_ready() const { return page_->status.ok(); }

  std::unique_ptr<Page> Finish(CURLcode code) {
    long status = 0;
    curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(handle(), CURLINFO_TOTAL_TIME, &page_->seconds);
    page_->is_open_metrics =
        absl::StartsWithIgnoreCase(Header("Content-Type"), "application/openmetrics-text");
    const std::string coding = Header("Content-Encoding");
    page_->is_packed = EqualsIgnoringCase(coding, "gzip");
    if (!page_->status.ok()) return std::move(page_);
    if (code == CURLE_OPERATION_TIMEDOUT) {
      Fail(fmt::format("no whole answer came within the timeout of {}",
                       FormatDuration(timeout_ns_)));
    } else if (code != CURLE_OK) {
      const std::string_view cause = error_[0] != 0 ? error_.data() : curl_easy_strerror(code);
      Fail(Excerpt(cause, cause.size()));
    } else if (status != 200) {
      Fail(fmt::format("the target answered with HTTP status {}", status));
    } else if (!page_->is_packed && !coding.empty() && !EqualsIgnoringCase(coding, "identity")) {
      Fail(fmt::format("the body's encoding is {}, and not gzip", Quoted(coding)));
    }
    return std::move(page_);
  }

 private:
  // Of the last answer, or empty.
  std::string Header(const char* name) const {
    curl_header* header = nullptr;
    curl_easy_header(handle(), name, 0, CURLH_HEADER, -1, &header);
    return header == nullptr ? "" : header->value;
  }
  void Set(CURLoption option, auto value) { curl_easy_setopt(handle(), option, value); }
  void SetIfGiven(CURLoption option, const std::string& text) {
    if (!text.empty()) Set(option, text.c_str());
  }
  void Fail(std::string cause) { page_->status = {StatusCode::kUnavailable, std::move(cause)}; }

  Status Prepare(const Target& target) {
    const Job& job = *target.job;
    Set(CURLOPT_URL, target.url().c_str());
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    // Like Prometheus, it takes no proxy from the environment.
    Set(CURLOPT_PROXY, job.proxy_url.c_str());
    Set(CURLOPT_NOPROXY, "");
    Set(CURLOPT_NOSIGNAL, 1L);
    // Or a look-up of a name that has timed out would be waited for.
    Set(CURLOPT_QUICK_EXIT, 1L);
    Set(CURLOPT_TIMEOUT_MS, static_cast<long>(timeout_ns_ / kNanosPerMilli));
    Set(CURLOPT_FOLLOWLOCATION, job.follow_redirects ? 1L : 0L);
    Set(CURLOPT_MAXREDIRS, kMaxRedirects);
    Set(CURLOPT_USERAGENT, fmt::format("varve/{}", kVersion).c_str());
    // Libcurl would unpack it on this thread, and take a stream that is cut off for a whole one.
    if (job.enable_compression) headers_.Add("Accept-Encoding: gzip");
    Set(CURLOPT_ERRORBUFFER, error_.data());
    Set(CURLOPT_WRITEFUNCTION, &Receive);
    Set(CURLOPT_WRITEDATA, this);
    // Prometheus's order, since a target may spell its labels differently in each format.
    headers_.Add(
        "Accept: application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.6,"
        "application/openmetrics-text;version=0.0.1;q=0.5,"
        "text/plain;version=1.0.0;escaping=allow-utf-8;q=0.4,text/plain;version=0.0.4;q=0.3,"
        "*/*;q=0.2");
    headers_.Add(
        fmt::format("X-Prometheus-Scrape-Timeout-Seconds: {}", FormatSeconds(timeout_ns_)));
    VARVE_TRY(Authenticate(job));
    if (target.scheme == "https" && !job.server_name.empty()) Rename(target);
    SetIfGiven(CURLOPT_CAINFO, job.ca_file);
    // The system's authorities would otherwise be trusted as well.
    if (!job.ca_file.empty()) Set(CURLOPT_CAPATH, nullptr);
    SetIfGiven(CURLOPT_SSLCERT, job.cert_file);
    SetIfGiven(CURLOPT_SSLKEY, job.key_file);
    Set(CURLOPT_SSL_VERIFYPEER, job.insecure_skip_verify ? 0L : 1L);
    Set(CURLOPT_SSL_VERIFYHOST, job.insecure_skip_verify ? 0L : 2L);
    Set(CURLOPT_HTTPHEADER, headers_.get());
    return {};
  }

  // Libcurl sends neither kind on to another host that a redirect names.
  Status Authenticate(const Job& job) {
    if (!job.username.empty() || !job.password.empty()) {
      VARVE_ASSIGN(const std::string username, job.username.Read());
      VARVE_ASSIGN(const std::string password, job.password.Read());
      Set(CURLOPT_USERNAME, username.c_str());
      Set(CURLOPT_PASSWORD, password.c_str());
    }
    if (job.credentials.empty()) return {};
    VARVE_ASSIGN(const std::string credentials, job.credentials.Read());
    const std::string header =
        fmt::format("Authorization: {} {}", job.credentials_type, credentials);
    if (std::ranges::any_of(header, IsControl)) {
      return {StatusCode::kInvalid, "the credentials hold a control character"};
    }
    headers_.Add(header);
    return {};
  }

  // A certificate is checked against the URL's host, so that is given the name, and led elsewhere.
  void Rename(const Target& target) {
    const std::string& name = target.job->server_name;
    const bool has_port = target.address.contains(':') && !target.address.ends_with(']');
    Set(CURLOPT_URL, fmt::format("https://{}{}", name, target.resource).c_str());
    routes_.Add(fmt::format("{}:443:{}{}", name, target.address, has_port ? "" : ":443"));
    Set(CURLOPT_CONNECT_TO, routes_.get());
    headers_.Add("Host: " + target.address);
  }

  static size_t Receive(const char* data, size_t /*unit*/, size_t size, Transfer* self) {
    Page& page = *self->page_;
    const size_t grown = page.body.size() + size;
    if (grown > page.max_bytes ||
        (grown > kOrdinaryPageBytes && page.held_bytes > self->fetcher_.max_bytes_)) {
      page.status = self->fetcher_.TooLarge(page, grown > page.max_bytes);
    } else {
      page.body.Append({data, size});
      page.held_bytes += size;
    }
    return page.status.ok() ? size : 0;
  }

  const Fetcher& fetcher_;
  std::unique_ptr<Page> page_;
  const int64_t timeout_ns_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  CurlList headers_;
  CurlList routes_;
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(),
                                                                    curl_easy_cleanup};
};

Fetcher::Fetcher(size_t max_bytes) : max_bytes_(max_bytes), multi_(curl_multi_init()) {
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, kMaxIdleConnections);
}

Fetcher::~Fetcher() {
  for (const auto& [handle, transfer] : transfers_) curl_multi_remove_handle(multi_, handle);
  transfers_.clear();
  curl_multi_cleanup(multi_);
}

void Fetcher::Start(const Target& target, void* owner) {
  auto transfer = std::make_unique<Transfer>(*this, target, owner);
  if (!transfer->is_ready()) return ended_.push_back(transfer->Finish(CURLE_OK));
  CURL* const handle = transfer->handle();
  curl_multi_add_handle(multi_, handle);
  transfers_[handle] = std::move(transfer);
}

std::vector<std::unique_ptr<Fetcher::Page>> Fetcher::Await(std::chrono::milliseconds patience) {
  int count = 0;
  if (ended_.empty())
    curl_multi_poll(multi_, nullptr, 0, static_cast<int>(patience.count()), nullptr);
  curl_multi_perform(multi_, &count);
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    CURL* const handle = message->easy_handle;
    ended_.push_back(transfers_[handle]->Finish(message->data.result));
    curl_multi_remove_handle(multi_, handle);
    transfers_.erase(handle);
  }
  return std::exchange(ended_, {});
}

void Fetcher::Wake() { curl_multi_wakeup(multi_); }

void Fetcher::Unpack(Page& page) {
  if (!page.status.ok() || !std::exchange(page.is_packed, false)) return;
  Bytes plain;
  size_t room = std::min(page.max_bytes, kOrdinaryPageBytes);
  page.status = Decompress(ContentCoding::kGzip, page.body.view(), room, plain);
  std::unique_lock lock(large_page_mutex_, std::defer_lock);
  if (page.status.code() == StatusCode::kLimit && room < page.max_bytes) {
    lock.lock();
    const size_t others = std::min(held_bytes_ - page.body.size(), max_bytes_);
    room = std::min(page.max_bytes, max_bytes_ - others);
    page.status = Decompress(ContentCoding::kGzip, page.body.view(), room, plain);
  }
  if (page.status.code() == StatusCode::kLimit)
    page.status = TooLarge(page, room == page.max_bytes);
  if (!page.status.ok()) return;
  held_bytes_ += plain.size() - page.body.size();
  page.body = std::move(plain);
}

Status Fetcher::TooLarge(const Page& page, bool alone) const {
  if (alone && page.max_bytes < max_bytes_) {
    return Error(StatusCode::kLimit, "the body passes the body_size_limit of {} bytes",
                 page.max_bytes);
  }
  return Error(StatusCode::kLimit,
               "the body passes the limit of {} bytes for all scrapes under way; raise --memory",
               max_bytes_);
}

}  // namespace varve::server::scrape
