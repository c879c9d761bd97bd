#include "server/json/document.h"

namespace varve::server::json {

std::string Dump(const Document& document) {
  return document.dump(-1, ' ', false, Document::error_handler_t::replace);
}

}  // namespace varve::server::json
