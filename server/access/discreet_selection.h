#pragma once

// An aggregate is computed from everybody's series. So what its evaluation read, and why it failed,
// is not for a token with a `match`.

#include <memory>

#include "engine/snapshot.h"

namespace varve::server {

// The same series, with an account that says only whether an aggregate was left out.
std::unique_ptr<engine::Selection> WithoutAccount(std::unique_ptr<engine::Selection> selection);

// The same, unless it is an aggregate's failure, whose name and cause it then leaves out.
Status WithoutAggregateCause(const Status& status);

}  // namespace varve::server
