#include <doctest/doctest.h>

#include <thread>

#include "server/http/memory_budget.h"
#include "server/http/pool.h"
#include "server/http/socket.h"
#include "server/http/url.h"
#include "tests/server/running_server.h"

namespace varve::server {
namespace {

TEST_CASE("a target's slashes are folded before it is decoded") {
  Request request;
  REQUIRE(ParseTarget("http://host:1//a///b%2F%2fc+d?x=%20?", request).ok());
  CHECK(request.path == "/a/b//c+d");
  CHECK(request.query == "x=%20?");
}

TEST_CASE("parameters are decoded, and may repeat") {
  Parameters parameters;
  REQUIRE(parameters.Add("m%5B%5D=a+b&&flag&m[]=c%3Dd=e").ok());
  CHECK((parameters.GetAll("m[]") == std::vector<std::string_view>{"a b", "c=d=e"}));
  CHECK((parameters.Get("m[]") == "a b"));
  CHECK(parameters.Get("flag").empty());
  for (const char* broken : {"a=%", "a=%1", "a=%-1", "%zz=1"}) CHECK(!parameters.Add(broken).ok());
  for (size_t i = 3; i < Parameters::kMaxCount; ++i) REQUIRE(parameters.Add("a").ok());
  CHECK(!parameters.Add("a").ok());
}

TEST_CASE("addresses are read as URLs spell them") {
  for (const std::string text : {"127.0.0.1:8086", "[::1]:0", "localhost:65535"}) {
    CHECK(Address::Parse(text)->ToString() == text);
  }
  CHECK(Address::Parse(":80")->host == "0.0.0.0");
  for (const char* text : {"", "8086", "host", "host:", "host:65536", "::1", "http://host:80"}) {
    CHECK_MESSAGE(!Address::Parse(text).ok(), text);
  }
}

TEST_CASE("one lease at a time may stand outside a budget") {
  const auto never_wait = [] { return Status(StatusCode::kUnavailable, "full"); };
  MemoryBudget budget(100, 1000);
  MemoryBudget::Lease huge(budget);
  MemoryBudget::Lease first(budget);
  MemoryBudget::Lease second(budget);
  CHECK(!huge.TryGrow(1001));
  CHECK(huge.Grow(1000, never_wait).ok());
  CHECK(first.Grow(60, never_wait).ok());
  CHECK(second.Grow(40, never_wait).ok());
  CHECK(!second.Grow(41, never_wait).ok());
  CHECK(budget.usage().bytes == 1100);

  huge.Shrink(1);
  CHECK(!second.Grow(41, never_wait).ok());
  first.Shrink(0);
  huge.Shrink(0);
  CHECK(second.Grow(500, never_wait).ok());
  CHECK(budget.usage().bytes == 500);
}

TEST_CASE("slow holders give way only to a waiter, and only beyond half of a budget") {
  MemoryBudget budget(100);
  MemoryBudget::Lease first(budget);
  MemoryBudget::Lease second(budget);
  REQUIRE((first.TryGrow(50) && second.TryGrow(40)));
  CHECK(!first.IsInTheWay());
  CHECK(!second.IsInTheWay());

  std::jthread waiter(
      [&] { CHECK(MemoryBudget::Lease(budget).Grow(20, [] { return Status(); }).ok()); });
  REQUIRE(test::Eventually([&] { return budget.usage().waiters == 1; }));
  CHECK(second.IsInTheWay());
  CHECK(!first.IsInTheWay());
  second.Shrink(0);
}

TEST_CASE("a pool keeps memory up to its limit") {
  BufferPool pool(100);
  pool.Borrow()->resize(100);
  CHECK(pool.BorrowEmpty()->empty());
  CHECK(pool.Borrow()->capacity() == 100);
  pool.Borrow()->resize(101);
  CHECK(pool.Borrow()->capacity() == 0);
}

}  // namespace
}  // namespace varve::server
