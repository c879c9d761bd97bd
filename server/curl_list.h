#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

namespace varve::server {

class CurlList {
 public:
  void Add(const std::string& item) {
    first_.reset(curl_slist_append(first_.release(), item.c_str()));
  }
  curl_slist* get() const { return first_.get(); }

 private:
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> first_{nullptr, curl_slist_free_all};
};

}  // namespace varve::server
