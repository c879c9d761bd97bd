#pragma once

#include <memory>

#include "engine/head/head.h"
#include "engine/read/source.h"

namespace varve::engine {

// Requires: the head has samples.
std::shared_ptr<const Source> OpenSource(std::shared_ptr<const HeadView> head);

}  // namespace varve::engine
