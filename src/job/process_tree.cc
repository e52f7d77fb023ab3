#include "job/process_tree.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "util/error.h"
#include "util/process.h"

namespace nanwatch {
namespace {

struct ProcessStat {
  ProcessId id;
  pid_t parent = 0;
};

// The fields are those of /proc/PID/stat in proc(5).
std::optional<ProcessStat> read_stat(pid_t pid) {
  constexpr int kStartTimeField = 22;
  std::string text;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), text, '\0');
  const std::size_t name_end = text.rfind(')');  // The name may hold spaces and brackets.
  if (name_end == std::string::npos) return std::nullopt;
  std::istringstream fields(text.substr(name_end + 1));
  ProcessStat stat{.id = {.pid = pid}};
  std::string state;
  fields >> state >> stat.parent;
  std::string skipped;
  for (int field = 5; field < kStartTimeField; ++field) fields >> skipped;
  fields >> stat.id.started;
  if (!fields || state == "Z" || state == "X") return std::nullopt;
  return stat;
}

// Those of `tree` that still live, and their descendants. Parents come first.
std::vector<ProcessId> with_descendants(std::vector<ProcessId> tree) {
  std::erase_if(tree, [](const ProcessId& process) { return !process.alive(); });
  std::multimap<pid_t, ProcessId> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const std::string name = entry.path().filename();
    pid_t pid = 0;
    std::from_chars(name.data(), name.data() + name.size(), pid);
    if (const auto stat = read_stat(pid)) children.emplace(stat->parent, stat->id);
  }
  std::set<pid_t> known = {::getpid()};
  for (const ProcessId& process : tree) known.insert(process.pid);
  for (std::size_t at = 0; at < tree.size(); ++at) {
    for (auto [child, end] = children.equal_range(tree[at].pid); child != end; ++child) {
      if (known.insert(child->second.pid).second) tree.push_back(child->second);
    }
  }
  return tree;
}

}  // namespace

std::optional<ProcessId> ProcessId::find(pid_t pid) {
  const auto stat = read_stat(pid);
  return stat ? std::optional(stat->id) : std::nullopt;
}

bool ProcessId::alive() const {
  const auto now = find(pid);
  return now && now->started == started;
}

std::string end_process_tree(ProcessId root, Duration grace, const std::stop_token& stop) {
  // The whole tree, because a shell script that gets SIGTERM leaves its children running.
  const std::vector<ProcessId> tree = with_descendants({root});
  for (const ProcessId& process : tree) {
    if (::kill(process.pid, SIGTERM) != 0 && errno == EPERM && process.pid == root.pid) {
      return fmt::format("cannot signal process {}: {}", root.pid, errno_text());
    }
  }
  const auto deadline = std::chrono::steady_clock::now() + grace;
  while (std::ranges::any_of(tree, &ProcessId::alive) && pause_for(Duration(50), stop)) {
    if (std::chrono::steady_clock::now() < deadline) continue;
    for (const ProcessId& process : with_descendants(tree)) ::kill(process.pid, SIGKILL);
    break;
  }
  return "";
}

}  // namespace nanwatch
