#pragma once

// The verbs that talk to a server: import, export, query and status.

#include <functional>
#include <optional>

namespace CLI {
class App;
}

namespace varve::client {

// Call the result once `app` has parsed. It runs the verb that was chosen and gives the exit code,
// or gives nothing if the verb is not one of these.
std::function<std::optional<int>()> AddVerbs(CLI::App& app);

}  // namespace varve::client
