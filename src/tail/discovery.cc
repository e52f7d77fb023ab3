#include "tail/discovery.h"

#include <algorithm>
#include <filesystem>

#include "util/error.h"

namespace nanwatch {
namespace {

class Walk {
 public:
  Walk(FileSystem& files, const WantedName& wanted) : files_(files), wanted_(wanted) {}

  void add_path(const std::string& path) {
    if (path == kStandardInput) return add_log({.path = path, .named = true, .pipe = true});
    const std::string folder = folder_of(path);
    network_ = files_.is_network(path) || files_.is_network(folder);
    if (add_existing(path, true)) return;
    bool any = false;
    if (path.find_first_of("*?[{") != std::string::npos) {
      count_call();
      for (const std::string& match : files_.glob(path)) {
        network_ = network_ || (!any && files_.is_network(match));
        any = add_existing(match, false) || any;
      }
    }
    if (any) return;
    result_.missing.push_back(path);
    result_.folders.push_back(folder);
  }

  Discovery finish() {
    auto& logs = result_.logs;
    std::ranges::sort(logs, [](const FoundLog& a, const FoundLog& b) {
      return std::tie(a.path, b.named) < std::tie(b.path, a.named);
    });
    logs.erase(std::ranges::unique(logs, {}, &FoundLog::path).begin(), logs.end());
    std::ranges::sort(result_.folders);
    result_.folders.erase(std::ranges::unique(result_.folders).begin(), result_.folders.end());
    return std::move(result_);
  }

 private:
  bool add_existing(const std::string& given, bool named) {
    count_call();
    const auto info = files_.stat(given);
    if (!info) return false;
    std::string path = std::filesystem::path(given).lexically_normal();
    if (given.find("..") != std::string::npos) path = given;  // It may lead through a link.
    if (info->kind == FileKind::kFolder) {
      add_folder(path.size() > 1 && path.ends_with('/') ? path.substr(0, path.size() - 1) : path,
                 0);
    } else if (info->kind == FileKind::kOther) {
      if (named) result_.problems.push_back(path + " is a device or a socket, not a log");
    } else if (named ||
               (info->kind == FileKind::kFile && wanted_(path.substr(path.rfind('/') + 1)))) {
      result_.folders.push_back(folder_of(path));
      add_log({path, named, info->kind == FileKind::kPipe, network_});
    }
    return true;
  }

  void add_folder(const std::string& folder, int depth) {
    if (depth > kMaxFolderDepth) {
      result_.problems.push_back(fmt::format("{} is more than {} folders deep, and was passed over",
                                             folder, kMaxFolderDepth));
      return;
    }
    std::vector<FileSystem::Child> children;
    try {
      count_call();
      children = files_.list(folder);
    } catch (const Error& problem) {
      result_.problems.push_back(fmt::format("cannot list {}: {}", folder, problem.what()));
    }
    result_.folders.push_back(folder);
    const std::string prefix = folder == "." ? "" : folder.ends_with('/') ? folder : folder + '/';
    for (const auto& [name, kind, inode] : children) {
      if (result_.over_limit) return;
      if (name.starts_with('.') || name == "__pycache__" || name == "site-packages") continue;
      if (kind == FileKind::kFolder) add_folder(prefix + name, depth + 1);
      if (kind == FileKind::kFile && wanted_(name)) {
        add_log({.path = prefix + name, .network = network_});
      }
    }
  }

  void add_log(FoundLog log) {
    result_.over_limit = result_.logs.size() >= kMaxLogFiles;
    if (!result_.over_limit) result_.logs.push_back(std::move(log));
  }

  void count_call() { result_.network_calls += network_ ? 1 : 0; }

  FileSystem& files_;
  const WantedName& wanted_;
  bool network_ = false;
  Discovery result_;
};

}  // namespace

Discovery discover(FileSystem& files, const std::vector<std::string>& paths,
                   const WantedName& wanted) {
  Walk walk(files, wanted);
  for (const std::string& path : paths) walk.add_path(path);
  return walk.finish();
}

std::string folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

}  // namespace nanwatch
