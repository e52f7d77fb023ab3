#include "resume/scan_process.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>

#include "resume/advice_json.h"
#include "resume/live_scan.h"
#include "util/error.h"
#include "util/files.h"
#include "util/log.h"
#include "util/process.h"

namespace nanwatch {
namespace {

// Marks the answer among whatever else a launcher prints.
constexpr std::string_view kAnswerMark = "nanwatch-advice: ";
// A launcher may have to wait for its allocation.
constexpr Duration kChildLimit = std::chrono::hours(12);

// Before any thread is started, since each inherits it.
void yield_to_the_job() {
  ::setpriority(PRIO_PROCESS, 0, 19);
  // The lowest of the best-effort class. In the idle class a busy job would starve the scan.
  constexpr int kThisProcess = 1;
  constexpr int kLowestBestEffort = 2 << 13 | 7;
  ::syscall(SYS_ioprio_set, kThisProcess, 0, kLowestBestEffort);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

std::string read_request() {
  std::string request;
  for (int byte = 0; (byte = std::getchar()) != EOF;) request += static_cast<char>(byte);
  return request;
}

int send_answer(const Json& answer) {
  return write_all(STDOUT_FILENO, fmt::format("\n{}{}\n", kAnswerMark, json_text(answer))) ? 0 : 2;
}

Json answer_in(const CommandResult& result) {
  std::optional<Json> advice;
  std::istringstream lines(result.output);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t at = line.find(kAnswerMark); at != std::string::npos) {
      advice = Json::parse(line.substr(at + kAnswerMark.size()));
    } else if (!line.empty()) {
      log::info("scan: {}", line.starts_with("nanwatch: ") ? line.substr(10) : line);
    }
  }
  if (!advice) throw Error("{}", result.failure.empty() ? "it gave no answer" : result.failure);
  return *advice;
}

}  // namespace

ResumeAdvice scan_in_child(const std::vector<std::string>& command, const RunHistory& history,
                           const std::stop_token& stop) {
  return resume_advice_from(answer_in(run_command(command, encode(history), kChildLimit, stop)));
}

Inspection inspect_in_child(const std::vector<std::string>& command, const std::string& path,
                            const std::stop_token& stop) {
  const Json answer = answer_in(run_command(command, path, kChildLimit, stop));
  const auto number = [&](const char* key) -> std::optional<std::int64_t> {
    if (answer.at(key).is_null()) return std::nullopt;
    return answer.at(key).get<std::int64_t>();
  };
  return {answer.at("usable"), number("epoch"), number("step"), answer.at("damage"),
          answer.at("mostly_damaged")};
}

int answer_inspection_request(const ScanOptions& options) {
  yield_to_the_job();
  const std::string path = read_request();
  Inspection found;
  for (const Checkpoint& checkpoint : find_checkpoints({path}, NamedFiles::kMayBeLogs)) {
    if (checkpoint.path == path) found = inspection_of(ScanSession(options).scan(checkpoint));
  }
  return send_answer({{"usable", found.usable},
                      {"epoch", json_or_null(found.epoch)},
                      {"step", json_or_null(found.step)},
                      {"damage", found.damage},
                      {"mostly_damaged", found.mostly_damaged}});
}

int answer_scan_request(const ScanOptions& options, const std::string& keep_folder) {
  yield_to_the_job();
  ScanSession session(options);
  if (session.served()) return 0;
  const std::string request = read_request();
  ReadThrottle throttle(engine_settings(options).bytes_per_second);
  const ResumeAdvice advice =
      advise_live(decode_history(request),
                  {[&](const Checkpoint& checkpoint) { return session.scan(checkpoint); }, throttle,
                   keep_folder});
  if (advice.scanned > 0 && !session.device_text().empty()) {
    log::info("counted on {}", session.device_text());
  }
  Json answer = Json::object();
  add_resume_json(advice, answer);
  return send_answer(answer);
}

}  // namespace nanwatch
