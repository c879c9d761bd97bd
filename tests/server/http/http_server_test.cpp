#include <doctest/doctest.h>

#include <list>
#include <thread>
#include <vector>

#include "tests/server/http/echo_server.h"

namespace varve::server::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("many clients share a budget that is smaller than their bodies") {
  EchoServer echo({}, /*budget_bytes=*/100'000);
  echo.space.patience = std::chrono::minutes(1);
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (uint32_t seed = 0; seed < 8; ++seed) {
    threads.emplace_back([&, seed] {
      const std::string text = Text(50'000 + 40'000 * seed, seed);
      for (int i = 0; i < 10; ++i) CHECK((Client(echo.port()).Post("/stream", text).body == text));
    });
  }
  threads.clear();
  CHECK(Eventually([&] { return echo.counts.connections == 0; }));
  CHECK(echo.counts.replies_by_status[200] == 80);
  CHECK(echo.space.small.usage().bytes + echo.space.large.usage().bytes == 0);
}

TEST_CASE("with no room, a large body gets 503 and a small one passes") {
  EchoServer echo({}, /*budget_bytes=*/0);
  echo.space.patience = 10ms;
  MemoryBudget::Lease hog(echo.space.large);
  REQUIRE(hog.Grow(1, nullptr).ok());
  const Reply reply = Client(echo.port()).Post("/", Text(1'000'000));
  CHECK(reply.status == 503);
  CHECK(reply.header("retry-after") == "5");
  CHECK(Client(echo.port()).Post("/", Text(200'000)).status == 200);
}

TEST_CASE("stalled clients hold up nobody") {
  const EchoServer echo;
  std::list<Client> stalled;
  for (int i = 0; i < 20; ++i) {
    stalled.emplace_back(echo.port()).Send("GET / HT");
    stalled.emplace_back(echo.port()).Send(Head("POST", "/", ContentLength(4'000'000)) + "x");
  }
  CHECK(Client(echo.port()).Post("/", Text(4'000'000)).status == 200);
}

TEST_CASE("a connection that stalls or idles is closed") {
  const EchoServer echo({.timeouts = {.idle = 1000ms, .stall = 200ms, .tick = 10ms}});
  Client idle(echo.port());
  Client in_head(echo.port());
  in_head.Send("GET / HT");
  Client in_body(echo.port());
  in_body.Send(Head("POST", "/", ContentLength(2)) + "x");
  CHECK(in_head.Receive().status == 408);
  CHECK(in_body.Receive().Says("stalled"));
  CHECK(idle.SeesEnd());
}

TEST_CASE("a connection past the limit is told to try again") {
  const EchoServer echo({.max_connections = 1, .timeouts = {.idle_when_full = 0ms}});
  {
    Client busy(echo.port());
    busy.Send(Head("GET", "/wait"));
    REQUIRE(Eventually([&] { return echo.waiting.load(); }));
    const Reply reply = Client(echo.port()).Get("/");
    CHECK(reply.status == 503);
    CHECK(reply.Says("limit of 1 connections"));
  }
  CHECK(Eventually([&] { return Client(echo.port()).Get("/").status == 200; }));
}

TEST_CASE("on a full server, the connection that has been idle for longest makes way") {
  const EchoServer echo({.max_connections = 3, .timeouts = {.idle_when_full = 0ms}});
  const std::string unfinished_post =
      Head("POST", "/", "Expect: 100-continue\r\n" + ContentLength(2));
  const auto make_busy = [&](Client& client) {
    client.Send(unfinished_post);
    REQUIRE(client.Receive().status == 100);
  };
  Client busy(echo.port());
  make_busy(busy);
  Client silent(echo.port());
  REQUIRE(Eventually([&] { return echo.counts.connections == 2; }));
  Client in_head(echo.port());
  in_head.Send("GET / HT");
  REQUIRE(Eventually([&] { return echo.counts.connections == 3; }));

  Client first(echo.port());
  make_busy(first);
  CHECK(silent.SeesEnd());
  Client second(echo.port());
  make_busy(second);
  // It hears why, unless the server had not yet looked at its bytes.
  const Reply reply = in_head.Receive();
  CHECK((reply.status == 0 || (reply.status == 503 && reply.Says("limit of connections"))));
  CHECK(Client(echo.port()).Get("/").status == 503);

  busy.Send("ok");
  CHECK(busy.Receive().body == "ok");
}

TEST_CASE("a byte now and then does not keep a request alive") {
  const EchoServer echo({.timeouts = {.stall = 200ms, .tick = 50ms}});
  const auto dribble = [&](const std::string& opening) {
    Client client(echo.port());
    client.Send(opening);
    const std::jthread sender([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) client.Send("x");
    });
    return client.Receive();
  };
  CHECK(dribble("GET / HTTP/1.1\r\nSlow: ").status == 408);
  CHECK(dribble(Head("POST", "/", ContentLength(1'000'000))).Says("less than 1 KiB"));
}

TEST_CASE("a client that reads no reply is dropped") {
  const EchoServer echo({.timeouts = {.stall = 200ms, .tick = 10ms}});
  const Client deaf(echo.port());
  const std::string request = Head("POST", "/", ContentLength(4'000'000)) + Text(4'000'000);
  for (int i = 0; i < 4; ++i) deaf.Send(request);
  CHECK(Eventually([&] { return echo.counts.connections == 0; }));
}

TEST_CASE("long heads share a limit, which ordinary requests never meet") {
  const EchoServer echo;
  const std::string long_target = "/?" + std::string(1'000'000, 'x');
  std::list<Client> unfinished;
  for (int i = 0; i < 18; ++i) unfinished.emplace_back(echo.port()).Send("GET " + long_target);
  REQUIRE(Eventually([&] { return echo.counts.replies_by_status[503] != 0; }));
  CHECK(Client(echo.port()).Get("/?" + std::string(10'000, 'x')).status == 200);
  unfinished.clear();
  REQUIRE(Eventually([&] { return echo.counts.connections == 0; }));

  Client client(echo.port());
  for (int i = 0; i < 18; ++i) CHECK(client.Get(long_target).status == 200);
}

TEST_CASE("a handler learns that its client has left") {
  const EchoServer echo;
  Client(echo.port()).Send(Head("GET", "/wait"));
  CHECK(Eventually([&] { return echo.last_failure == StatusCode::kCanceled; }));
}

TEST_CASE("a stop closes idle connections and tells busy ones to try again") {
  EchoServer echo;
  Client idle(echo.port());
  CHECK(idle.Get("/").status == 200);
  Client sending(echo.port());
  sending.Send(Head("POST", "/", "Expect: 100-continue\r\n" + ContentLength(2)));
  CHECK(sending.Receive().status == 100);
  Client waiting(echo.port());
  waiting.Send(Head("GET", "/wait"));
  REQUIRE(Eventually([&] { return echo.waiting.load(); }));

  echo.server.Stop();
  CHECK(idle.SeesEnd());
  CHECK(sending.Receive().status == 503);
  CHECK(waiting.Receive().status == 503);
}

TEST_CASE("a port that is taken is named") {
  const EchoServer echo;
  const Result<Socket> second = Socket::Listen({"127.0.0.1", echo.port()});
  CHECK(std::string(second.status().message()) ==
        "cannot listen on 127.0.0.1:" + std::to_string(echo.port()) + ": Address already in use");
}

}  // namespace
}  // namespace varve::server::test
