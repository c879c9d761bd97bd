#pragma once

namespace varve::server::line {

// Each search returns the first byte in [next, end) that it looks for, or `end`. None knows of
// escapes, and none reads outside the range.
struct ByteSearch {
  using Function = const char* (*)(const char* next, const char* end);

  // The searches in the best vector instructions that Highway may use on this processor.
  static ByteSearch Choose();
  // The same, chosen once.
  static const ByteSearch& Best() {
    static const ByteSearch best = Choose();
    return best;
  }

  Function key_end;      // A space or a line feed.
  Function comma;        // A comma.
  Function delimiter;    // A comma, an equals sign, a space or a line feed.
  Function string_stop;  // A quote, a backslash or a line feed.
  Function unusual;      // A backslash, a control byte or a byte that is not ASCII.
  Function quote_or_hash;
};

}  // namespace varve::server::line
