#include "server/api/page.h"

#include <algorithm>

namespace varve::server {
namespace {

// The page runs only its own files, talks only to this server, cannot be framed, and cannot turn a
// string into markup or code. Chromium itself sets style attributes when text is typed over.
constexpr const char* kSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "style-src-attr 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

}  // namespace

const PageFile* FindPageFile(const Request& request) {
  if (request.method != "GET" && request.method != "HEAD") return nullptr;
  const std::span<const PageFile> files = PageFiles();
  const auto file = std::ranges::find(files, request.path, &PageFile::path);
  return file == files.end() ? nullptr : &*file;
}

Status SendPageFile(Exchange& exchange, const PageFile& file) {
  exchange.response().headers = {
      {"Content-Security-Policy", kSecurityPolicy},
      {"Cache-Control", file.immutable ? "max-age=31536000, immutable" : "no-cache"}};
  return exchange.Reply(HttpStatus::kOk, file.media_type, file.content);
}

}  // namespace varve::server
