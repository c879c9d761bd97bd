#include "engine/base/time.h"

#include <chrono>

namespace varve {

const Clock& SystemClock() {
  class System final : public Clock {
   public:
    Timestamp Now() const override {
      return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    }
  };
  static const System clock;
  return clock;
}

}  // namespace varve
