#pragma once

namespace varve::server::json {

// Does what query::PrintValue does, and needs as much room. It is quicker for values with decimals,
// whose printing is most of the cost of a large answer.
char* PrintNumber(double value, char* out);

}  // namespace varve::server::json
