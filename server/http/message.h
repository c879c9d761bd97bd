#pragma once

// Requests and replies, apart from their bodies.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace varve::server {

inline constexpr std::string_view kJsonType = "application/json";
inline constexpr std::string_view kPlainTextType = "text/plain; charset=utf-8";

enum class HttpStatus : uint16_t {
  kOk = 200,
  kNoContent = 204,
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kRequestTimeout = 408,
  kContentTooLarge = 413,
  kUnsupportedMediaType = 415,
  kUnprocessable = 422,
  kHeadTooLarge = 431,
  kClientLeft = 499,
  kInternalError = 500,
  kUnavailable = 503,  // Always sent with Retry-After.
};

struct Header {
  std::string name;
  std::string value;
};

struct Request {
  // The value of the first header with this name, in any case; empty if there is none.
  std::string_view header(std::string_view name) const;

  // Whether Content-Type, apart from its parameters, is `media_type`.
  bool HasMediaType(std::string_view media_type) const;
  bool AcceptsGzip() const;

  std::string method;
  std::string path;   // Decoded, with each run of slashes folded into one.
  std::string query;  // What follows the "?", still encoded.
  std::vector<Header> headers;
  bool is_http_1_0 = false;
  bool keep_alive = false;
};

struct Response {
  HttpStatus status = HttpStatus::kOk;
  std::string_view content_type;  // Empty for a reply without content.
  std::vector<Header> headers;
};

}  // namespace varve::server
