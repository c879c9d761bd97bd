#pragma once

#include <cassert>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace varve {

enum class StatusCode : uint8_t {
  kOk,
  kInvalid,        // The input is malformed.
  kUnprocessable,  // The input is well formed, but has no answer.
  kLimit,          // A stated limit would be passed; the message names it.
  kCanceled,
  kTimeout,
  kUnavailable,  // May pass: the same call can succeed later.
  kNotFound,
  kIo,
  kCorruption,  // Stored bytes are damaged; the message names the file and offset.
};

// Success, or what went wrong and where. Success is a null pointer, so it costs nothing to pass.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message)
      : failure_(std::make_shared<const Failure>(Failure{code, std::move(message)})) {}

  bool ok() const { return failure_ == nullptr; }
  StatusCode code() const { return ok() ? StatusCode::kOk : failure_->code; }
  std::string_view message() const { return ok() ? std::string_view() : failure_->message; }

 private:
  struct Failure {
    StatusCode code;
    std::string message;
  };
  std::shared_ptr<const Failure> failure_;
};

// A value, or the failure that stands in its place.
template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
    requires std::is_convertible_v<U, T>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a Result does not convert to T.
  Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}
  Result(Status failure) : status_(std::move(failure)) { assert(!status_.ok()); }

  bool ok() const { return status_.ok(); }
  const Status& status() const { return status_; }

  // Requires: ok().
  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T&& operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace varve

#define VARVE_CONCAT_INNER(a, b) a##b
#define VARVE_CONCAT(a, b) VARVE_CONCAT_INNER(a, b)

// Returns from the calling function if `expression`, a Status, is a failure.
#define VARVE_TRY(expression) VARVE_TRY_VIA(VARVE_CONCAT(varve_status_, __COUNTER__), expression)
// NOLINTBEGIN(bugprone-macro-parentheses): some arguments are declarations.
#define VARVE_TRY_VIA(status, expression)                                 \
  do {                                                                    \
    if (::varve::Status status = (expression); !status.ok()) [[unlikely]] \
      return status;                                                      \
  } while (false)

// Moves the value of `expression`, a Result, into `target`, or returns its failure.
#define VARVE_ASSIGN(target, expression) \
  VARVE_ASSIGN_VIA(VARVE_CONCAT(varve_result_, __COUNTER__), target, expression)
#define VARVE_ASSIGN_VIA(result, target, expression) \
  auto result = (expression);                        \
  if (!result.ok()) [[unlikely]]                     \
    return result.status();                          \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
