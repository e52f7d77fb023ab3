#pragma once

#include <csignal>
#include <functional>

namespace nanwatch {

// Holds SIGTERM and SIGINT back except during open_during(), so that one which comes a moment
// before or after an event loop cannot cut a commit short. Make it before any thread: each inherits
// it.
class SignalGate {
 public:
  SignalGate() {
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGTERM);
    sigaddset(&held, SIGINT);
    ::pthread_sigmask(SIG_BLOCK, &held, &open_);
  }

  void open_during(const std::function<void()>& work) const {
    sigset_t closed;
    ::pthread_sigmask(SIG_SETMASK, &open_, &closed);
    work();
    ::pthread_sigmask(SIG_SETMASK, &closed, nullptr);
  }

 private:
  sigset_t open_{};
};

}  // namespace nanwatch
