#pragma once

#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

// Log lines for tests.
namespace nanwatch::logs {

// A loss that falls, and never repeats itself.
inline double usual_loss(int step, int rank = 0) {
  return 0.5 + 100.0 / (200 + step) + 0.013 * ((step * 7 + rank * 3) % 5) + 0.0011 * rank;
}

// One process of an icefall job, which logs a batch a second from `start`.
struct Icefall {
  int rank = 0;
  int world = 2;
  int start = 0;

  [[nodiscard]] std::string line(int batch, std::string_view text) const {
    const int second = start + batch;
    return fmt::format("2031-04-{:02} {:02}:{:02}:{:02},{:03} INFO [train.py:90] ({}/{}) {}\n",
                       1 + second / 86400, second / 3600 % 24, second / 60 % 60, second % 60,
                       rank % 1000, rank, world, text);
  }

  [[nodiscard]] std::string started(int batch = 0) const { return line(batch, "Training started"); }

  [[nodiscard]] std::string record(int batch, double loss) const {
    return line(batch, fmt::format("Epoch 1, batch {}, loss[loss={:.4g}, over 900.00 frames. ], "
                                   "batch size: 8, lr: 1.00e-02",
                                   batch, loss));
  }

  // Every `interval` batches in [from, to), NaN in [bad_from, bad_to).
  [[nodiscard]] std::string records(int from, int to, int bad_from = INT32_MAX,
                                    int bad_to = INT32_MAX, int interval = 1) const {
    std::string text;
    for (int batch = from; batch < to; batch += interval) {
      text += record(batch, batch >= bad_from && batch < bad_to ? NAN : usual_loss(batch, rank));
    }
    return text;
  }
};

// A Megatron line, which has a field for every rule.
struct Megatron {
  int step = 0;
  std::optional<double> loss = usual_loss(step);
  double grad_norm = 0.3 + 0.01 * (step % 7);
  double loss_scale = 4096;
  int skipped = 0;

  [[nodiscard]] std::string text() const {
    return fmt::format(
        " iteration {}/ 900000 | {}loss scale: {} | grad norm: {:.3f} | number of skipped "
        "iterations: {} | number of nan iterations: 0 |\n",
        step, loss ? fmt::format("lm loss: {:.6E} | ", *loss) : "", loss_scale, grad_norm, skipped);
  }
};

// Steps 1 to `last`, with `change` applied to those in [from, to).
inline std::string megatron(int last, int from = 0, int to = 0,
                            const std::function<void(Megatron&)>& change = {}) {
  std::string text;
  for (int step = 1; step <= last; ++step) {
    Megatron line{step};
    if (step >= from && step < to) change(line);
    text += line.text();
  }
  return text;
}

}  // namespace nanwatch::logs
