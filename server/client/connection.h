#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/base/status.h"
#include "server/json/document.h"

namespace varve::client {

using server::json::Document;
using Arguments = std::vector<std::pair<std::string, std::string>>;

// Where the server is, and how to be let in.
struct Remote {
  std::string url = "http://127.0.0.1:8086";
  std::string token;
  std::string ca_file;  // In place of the system's authorities.
};

struct Reply {
  // The reply's JSON, or null if it has none.
  Document Json() const;
  // Ok for a success. Otherwise the server's words, with kInvalid for a bad request, kUnavailable
  // for what may pass, and kIo for the rest.
  Status Check() const;

  long status = 0;
  std::string body;
  std::chrono::seconds retry_after{0};
};

// One kept-alive connection, for one thread at a time. A server that cannot be reached, or that
// breaks off, is kUnavailable.
class Connection {
 public:
  using Sink = std::function<Status(std::string_view)>;

  explicit Connection(const Remote& remote);
  ~Connection();

  // Posts `data`, with the arguments in the URL.
  Result<Reply> Send(std::string_view path, const Arguments& arguments, std::string_view data);
  // Posts a form. The body of a success goes to `sink` as it comes, if there is one.
  Result<Reply> Ask(std::string_view path, const Arguments& arguments, const Sink& sink = {});
  // The `data` of a successful GET.
  Result<Document> Fetch(std::string_view path, const Arguments& arguments = {});

 private:
  class Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace varve::client
