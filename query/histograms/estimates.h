// What can be told of the observations in a native histogram. Within an exponential bucket they are
// taken to be spread evenly on a logarithmic scale, and within any other on a linear one.

#pragma once

#include <string>
#include <vector>

#include "query/runtime/histograms.h"

namespace varve::query {

// For one thread. It keeps its memory from one histogram to the next.
class Estimator {
 public:
  // Requires: 0 <= q <= 1.
  double Quantile(double q, const Histogram& histogram);
  // The share of the observations that lie between two values.
  double Fraction(double lower, double upper, const Histogram& histogram);
  double Variance(const Histogram& histogram);
  // Takes out the observations above `limit`, or else those below. If there were any, the sum
  // becomes an estimate.
  void Trim(double limit, bool above, Histogram& histogram);

  // Whether the last quantile or fraction was of a histogram that counts NaNs, in no bucket.
  bool met_nan() const { return met_nan_; }

 private:
  // Lists the bins. The zero bucket reaches only to a side on which there are others.
  void Load(const Histogram& histogram);
  double RankOf(double value, bool custom) const;

  std::vector<Histogram::Bin> bins_;
  double binned_count_ = 0;
  bool met_nan_ = false;
};

// As in {count:3, sum:5, (1,2]:3}.
std::string Spell(const Histogram& histogram);

}  // namespace varve::query
