#include "server/http/wire_format.h"

// Beast 1.81 uses std::aligned_storage, which C++23 deprecates.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/fields.hpp>
#include <boost/beast/http/message.hpp>
#pragma GCC diagnostic pop

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/http/url.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

namespace http = boost::beast::http;
using Text = boost::beast::string_view;
using ErrorCode = boost::beast::error_code;

Status HeadTooLarge() {
  return Error(StatusCode::kLimit,
               "the request line and headers pass the limit of {} KiB or {} headers; send a long "
               "query by POST",
               kMaxHeadBytes >> 10, kMaxHeaders);
}

}  // namespace

class RequestParser::Beast final : public http::basic_parser<true> {
 public:
  explicit Beast(Request& request) : request_(request) {
    header_limit(kMaxHeadBytes);
    body_limit(boost::none);
  }

  Result<size_t> ParseHead(std::string_view input) {
    VARVE_ASSIGN(const size_t used, Put(input));
    // Beast's own limit counts only what one call sees.
    head_bytes_ += used;
    if (head_bytes_ > kMaxHeadBytes) return HeadTooLarge();
    if (is_header_done()) VARVE_TRY(FinishHead());
    return used;
  }

  Result<size_t> ParseChunks(std::string_view input, Bytes& body) {
    body_ = &body;
    eager(true);
    VARVE_ASSIGN(const size_t used, Put(input));
    if (!is_done() && input.size() - used > kMaxHeadBytes) {
      return Status(StatusCode::kInvalid, "malformed HTTP request: a chunk's header does not end");
    }
    return used;
  }

 private:
  Result<size_t> Put(std::string_view input) {
    ErrorCode error;
    const size_t used = put(boost::asio::buffer(input.data(), input.size()), error);
    if (!error || error == http::error::need_more) return used;
    if (error == http::error::header_limit) return HeadTooLarge();
    return Error(StatusCode::kInvalid, "malformed HTTP request: {}", error.message());
  }

  Status FinishHead() {
    request_.keep_alive = keep_alive();
    // Under any other coding the body's end is unknown, and it would be read as the next request.
    for (const auto& [name, value] : request_.headers) {
      if (EqualsIgnoringCase(name, "Transfer-Encoding") && !EqualsIgnoringCase(value, "chunked")) {
        return Error(StatusCode::kInvalid, "unsupported Transfer-Encoding {}", Quoted(value));
      }
    }
    return ParseTarget(target_, request_);
  }

  void on_request_impl(http::verb, Text method, Text target, int version, ErrorCode&) override {
    request_.method = method;
    request_.is_http_1_0 = version == 10;
    target_ = target;
  }

  void on_field_impl(http::field, Text name, Text value, ErrorCode& error) override {
    if (body_ != nullptr) return;  // A trailer.
    if (request_.headers.size() == kMaxHeaders) error = http::error::header_limit;
    request_.headers.push_back({name, value});
  }

  size_t on_chunk_body_impl(uint64_t, Text piece, ErrorCode&) override {
    body_->Append(piece);
    return piece.size();
  }

  void on_response_impl(int, Text, int, ErrorCode&) override {}
  void on_header_impl(ErrorCode&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, ErrorCode&) override {}
  size_t on_body_impl(Text, ErrorCode&) override { return 0; }
  void on_chunk_header_impl(uint64_t, Text, ErrorCode&) override {}
  void on_finish_impl(ErrorCode&) override {}

  Request& request_;
  std::string target_;
  size_t head_bytes_ = 0;
  Bytes* body_ = nullptr;
};

RequestParser::RequestParser(Request& request) : beast_(std::make_unique<Beast>(request)) {}

RequestParser::~RequestParser() = default;

Result<size_t> RequestParser::ParseHead(std::string_view input) { return beast_->ParseHead(input); }

bool RequestParser::head_done() const { return beast_->is_header_done(); }

std::optional<uint64_t> RequestParser::content_length() const {
  if (beast_->chunked()) return std::nullopt;
  return beast_->content_length().value_or(0);
}

Result<size_t> RequestParser::ParseChunks(std::string_view input, Bytes& body) {
  return beast_->ParseChunks(input, body);
}

bool RequestParser::chunks_done() const { return beast_->is_done(); }

std::string SerializeHead(const Response& response) {
  http::response_header<> head;
  head.result(static_cast<unsigned>(response.status));
  if (response.status == HttpStatus::kClientLeft) head.reason("Client Closed Request");
  if (!response.content_type.empty()) head.set(http::field::content_type, response.content_type);
  for (const auto& [name, value] : response.headers) head.insert(name, value);
  const http::fields::writer writer(head, head.version(), head.result_int());
  return boost::beast::buffers_to_string(writer.get());
}

}  // namespace varve::server
