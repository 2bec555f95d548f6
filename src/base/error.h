#pragma once

#include <stdexcept>

namespace stepscope {

// A failure whose message is written for the user: the file, the cause and the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The request is wrong, whatever the traces hold.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace stepscope
