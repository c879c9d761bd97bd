#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <string>

#include "tests/server/http/echo_server.h"

namespace varve::server::test {
namespace {

const std::string kChunked = "Transfer-Encoding: chunked\r\n";
const std::string kGzipped = "Content-Encoding: gzip\r\n";
const std::string kAcceptGzip = "Accept-Encoding: br, GZIP;q=0.5\r\n";

struct Connected {
  EchoServer echo;
  Client client{echo.port()};
};

TEST_CASE_FIXTURE(Connected, "one connection carries bodies of every size, plain and in chunks") {
  for (const size_t size : {0, 1, 16'383, 16'384, 65'536, 65'537, 3'000'000}) {
    CAPTURE(size);
    const std::string text = Text(size);
    CHECK((client.Post("/", text).body == text));
    client.Send(Head("POST", "/", kChunked));
    for (size_t at = 0, step = 1; at < size; at += step, step *= 3) {
      client.Send(Chunk(text.substr(at, step)));
    }
    client.Send(Chunk(""));
    CHECK((client.Receive().body == text));
  }
}

TEST_CASE_FIXTURE(Connected, "requests may arrive a byte at a time, or several at once") {
  const std::string requests = Head("POST", "/", ContentLength(3)) + "one\r\n" +
                               Head("POST", "/", kChunked) +
                               "2;note=x\r\ntw\r\n1\r\no\r\n0\r\nTrailer: y\r\n\r\n" +
                               Head("POST", "/ignore", ContentLength(0));
  for (const size_t step : {size_t{1}, requests.size()}) {
    for (size_t at = 0; at < requests.size(); at += step) client.Send(requests.substr(at, step));
    CHECK(client.Receive().body == "one");
    CHECK(client.Receive().body == "two");
    CHECK(client.Receive().status == 204);
  }
}

TEST_CASE_FIXTURE(Connected, "100 Continue comes only if the body is wanted") {
  const std::string expect = "Expect: 100-Continue\r\n";
  client.Send(Head("POST", "/", expect + ContentLength(2)));
  CHECK(client.Receive().status == 100);
  client.Send("ok");
  CHECK(client.Receive().body == "ok");

  client.Send(Head("POST", "/", expect + ContentLength(EchoServer::kMaxBodyBytes + 1)));
  CHECK(client.Receive().status == 413);
}

TEST_CASE_FIXTURE(Connected, "gzip goes both ways, as one member") {
  for (const char* path : {"/", "/stream"}) {
    for (const size_t size : {5'000, 3'000'000}) {
      const std::string text = Text(size);
      const Reply reply = client.Post(path, Zip(text), kGzipped + kAcceptGzip);
      CHECK(reply.header("content-encoding") == "gzip");
      CHECK(reply.body.size() < size * 3 / 4);
      CHECK((Unzip(reply.body) == text));
    }
  }
  std::string noise(300'000, ' ');
  std::ranges::generate(noise, std::mt19937(1));
  for (const std::string& odd : {noise, std::string(300'000, '\0'), noise.substr(0, 1024)}) {
    CHECK((Unzip(client.Post("/stream", odd, kAcceptGzip).body) == odd));
  }
  CHECK(client.Post("/", "short", kAcceptGzip).body == "short");
  CHECK(client.Post("/", Text(5'000), "Accept-Encoding: gzip;q=0.0\r\n").body == Text(5'000));
  CHECK(client.Post("/", "", kGzipped).status == 200);
}

TEST_CASE_FIXTURE(Connected, "a body of exactly the limit passes, and one byte more does not") {
  const std::string most(EchoServer::kMaxBodyBytes, 'x');
  CHECK(client.Post("/", most).body.size() == most.size());
  CHECK(client.Post("/", Zip(most), kGzipped).body.size() == most.size());

  // The client is still sending when it is refused, and must get to read why.
  SUBCASE("plain") { client.Send(Head("POST", "/", ContentLength(most.size() + 1)) + most + "x"); }
  SUBCASE("in chunks") { client.Send(Head("POST", "/", kChunked) + Chunk(most) + Chunk(most)); }
  SUBCASE("unpacked") {
    const std::string packed = Zip(most + "x");
    client.Send(Head("POST", "/", kGzipped + ContentLength(packed.size())) + packed);
  }
  const Reply reply = client.Receive();
  CHECK(reply.status == 413);
  CHECK(reply.Says("limit of 4 MiB"));
}

TEST_CASE_FIXTURE(Connected, "a body that is cut off is refused") {
  SUBCASE("plain") { client.Send(Head("POST", "/", ContentLength(10)) + "12345"); }
  SUBCASE("before the last chunk") { client.Send(Head("POST", "/", kChunked) + Chunk("12345")); }
  client.StopSending();
  const Reply reply = client.Receive();
  CHECK(reply.status == 400);
  CHECK(reply.Says("cut off after 5 bytes"));
}

TEST_CASE("a malformed request is refused, and nothing after it is read as a request") {
  const EchoServer echo;
  for (const std::string& request : {
           std::string("not http\r\n\r\n"),
           Head("GET", "/%zz"),
           Head("POST", "/", "Content-Length: -1\r\n"),
           Head("POST", "/", ContentLength(1) + ContentLength(2)),
           Head("POST", "/", ContentLength(1) + kChunked),
           Head("POST", "/", "Transfer-Encoding: gzip\r\n"),
           Head("POST", "/", kChunked) + "zz\r\n",
       }) {
    CAPTURE(request);
    Client client(echo.port());
    client.Send(request + Head("GET", "/"));
    CHECK(client.Receive().status == 400);
    client.StopSending();
    CHECK(client.SeesEnd());
  }
}

TEST_CASE_FIXTURE(Connected, "a long URL passes, up to the limit on a head") {
  CHECK(client.Get("/?" + Text(900'000)).status == 200);
  SUBCASE("bytes") { CHECK(client.Get("/?" + Text(1'100'000)).status == 431); }
  SUBCASE("headers") {
    std::string headers;
    for (size_t i = 0; i <= kMaxHeaders; ++i) headers += "A: b\r\n";
    CHECK(client.Get("/", headers).status == 431);
  }
}

TEST_CASE_FIXTURE(Connected, "a reply to HEAD has a length and no body") {
  client.Send(Head("HEAD", "/", ContentLength(3)) + "abc");
  CHECK(client.Receive(/*has_body=*/false).header("content-length") == "3");
  CHECK(client.Post("/", "next").body == "next");
}

TEST_CASE_FIXTURE(Connected, "HTTP/1.0 keeps a connection only if asked, and gets no chunks") {
  client.Send("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  CHECK(client.Receive().header("connection") == "keep-alive");
  client.Send("POST /stream HTTP/1.0\r\n" + ContentLength(4) + "\r\nbody");
  const Reply reply = client.Receive();
  CHECK(reply.body == "body");
  CHECK(reply.header("connection") == "close");
}

TEST_CASE_FIXTURE(Connected, "a reply that is abandoned never looks whole") {
  CHECK(client.Post("/abandon", "half and half").status == 0);
}

}  // namespace
}  // namespace varve::server::test
