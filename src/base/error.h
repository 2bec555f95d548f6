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

// The user asked to stop. Not an Error, so that nothing takes it for a fault in a file.
class Interrupted : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "Stopped."; }
};

}  // namespace stepscope
