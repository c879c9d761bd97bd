#pragma once

// What each fuzz target defines. It states its properties with doctest's REQUIRE.

#include <doctest/doctest.h>

#include <string>
#include <string_view>
#include <vector>

namespace varve::fuzz {

// Valid inputs to start from.
std::vector<std::string> Seeds();

void TestOne(std::string_view input);

}  // namespace varve::fuzz
