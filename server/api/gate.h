#pragma once

#include <memory>

#include "server/access/credentials.h"
#include "server/access/exposure.h"
#include "server/config/config.h"

namespace varve::server {

// Decides on one request by its head alone, under the tokens that held when it came.
class Gate {
 public:
  // `request` must outlive it.
  Gate(const Request& request, std::shared_ptr<const Config> config, Exposure exposure);

  // Fails if a web page may be using its reader's browser to get in.
  Status CheckOrigin() const;
  // Fails if the caller lacks what is needed. No message repeats what the request offered.
  Status Check(Need need) const;

  bool knows_caller() const { return config_->tokens.empty() || caller_.token != nullptr; }
  // Everything if the server has no tokens, and nothing for a stranger. Lives as long as the gate.
  const Grant& grant() const;

 private:
  const Request& request_;
  const std::shared_ptr<const Config> config_;
  const Exposure exposure_;
  const Caller caller_;
};

}  // namespace varve::server
