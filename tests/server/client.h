#pragma once

// An HTTP client that can also misbehave. It shares no code with the server's HTTP layer.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace varve::server::test {

struct Reply {
  // Empty if there is none. `name` is in lower case.
  std::string header(const std::string& name) const;
  bool Says(std::string_view text) const { return body.contains(text); }

  int status = 0;  // 0 if the connection ended before the reply did.
  std::map<std::string, std::string> headers;
  std::string body;
};

// One connection to a port on loopback. `headers` are whole lines, each with its CR LF.
class Client {
 public:
  explicit Client(uint16_t port);
  Client(const Client&) = delete;
  ~Client();

  Reply Get(std::string_view target, std::string_view headers = "");
  Reply Post(std::string_view target, std::string_view body, std::string_view headers = "");

  void Send(std::string_view bytes) const;
  void StopSending() const;
  Reply Receive(bool has_body = true);
  // Waits for the server to close the connection. False if it sends anything first.
  bool SeesEnd();

 private:
  bool Fill();
  bool Take(size_t count, std::string& out);
  bool TakeLine(std::string& line);
  bool TakeBody(Reply& reply);

  int descriptor_;
  std::string input_;
};

// The head of a request, for a test that sends the body itself.
std::string Head(std::string_view method, std::string_view target, std::string_view headers = "");
std::string ContentLength(size_t bytes);
std::string Chunk(std::string_view bytes);
std::string UrlEncode(std::string_view text);

// By zlib. Unzip gives what the first member holds, and nothing if that is broken or not all.
std::string Zip(std::string_view content);
std::string Unzip(std::string_view packed);

}  // namespace varve::server::test
