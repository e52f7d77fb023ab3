#include <archive.h>
#include <archive_entry.h>
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <random>

#include "checkpoint/formats/pickle.h"
#include "checkpoint/formats/zip_range.h"
#include "checkpoint/scan_cache.h"
#include "checkpoint/scanner.h"
#include "support/temp_dir.h"

namespace nanwatch {
namespace {

using namespace std::literals;

std::string safetensors(const std::vector<std::vector<float>>& tensors) {
  std::string header;
  std::string data;
  for (const std::vector<float>& values : tensors) {
    const std::size_t start = data.size();
    data.append(reinterpret_cast<const char*>(values.data()), 4 * values.size());
    header += fmt::format(R"({}"w{}":{{"dtype":"F32","shape":[{}],"data_offsets":[{},{}]}})",
                          header.empty() ? '{' : ',', start, values.size(), start, data.size());
  }
  const std::uint64_t size = (header += '}').size();
  return std::string(reinterpret_cast<const char*>(&size), 8) + header + data;
}

TEST_CASE("libarchive stands at a member's data once it has read the header") {
  for (const char* options : {"zip:compression=store", "zip:compression=store,zip:zip64"}) {
    const std::vector<std::string> contents = {"first", "", std::string(70'000, 'x'), "last"};
    std::string bytes(100'000, '\0');
    std::size_t used = 0;
    archive* writer = archive_write_new();
    archive_write_set_format_zip(writer);
    REQUIRE(archive_write_set_options(writer, options) == ARCHIVE_OK);
    archive_write_open_memory(writer, bytes.data(), bytes.size(), &used);
    for (const std::string& content : contents) {
      archive_entry* entry = archive_entry_new();
      archive_entry_set_pathname(entry, fmt::format("root/{}", content.size()).c_str());
      archive_entry_set_filetype(entry, AE_IFREG);
      archive_entry_set_size(entry, static_cast<la_int64_t>(content.size()));
      archive_write_header(writer, entry);
      archive_write_data(writer, content.data(), content.size());
      archive_entry_free(entry);
    }
    archive_write_free(writer);

    MemorySource file("odd" + bytes.substr(0, used) + "more");
    const auto range = open_extent(file, {3, used});
    std::vector<std::string> found;
    for (const ZipMember& member : list_zip(*range)) {
      found.push_back(range->text(member.data.offset, member.data.size));
    }
    CHECK(found == contents);
  }
}

TEST_CASE("a pickle's rarer opcodes") {
  MemorySource source(
      "\x80\x05}("
      "U\x01i\x8B\x02\0\0\0\x00\xFF"  // A Python 2 string, and LONG4.
      "\x8D\x01\0\0\0\0\0\0\0s(K\x01"
      "2\x91"                                           // DUP, in a frozenset.
      "T\x01\0\0\0ocm\nC\n)}\x92N0(NN1"                 // NEWOBJ_EX, POP and POP_MARK.
      "X\x01\0\0\0b\x96\x02\0\0\0\0\0\0\0..u.after"s);  // A bytearray.
  const Pickle pickle(source, 0);
  CHECK(pickle.root().at("i").integer == -256);
  CHECK(pickle.root().at("s").counts() == Shape{1, 1});
  CHECK(pickle.root().at("o").callee->text == "m.C");
  CHECK(pickle.root().at("b").kind == PickleNode::Kind::kOther);
  CHECK(pickle.end() == source.size() - 5);
}

TEST_CASE("a pickle's opcodes from before protocol 2") {
  MemorySource source(
      "(dp0\nVyes\nI01\nsS'long'\nL-5000000000L\nsVhuge\nL" + std::string(2000, '9') +
      "L\nsVfloat\nF-inf\nsVself\ng0\nsVinst\n(I3\nim\nC\nsVobj\n(cm\nD\nI4\nos(0Vext\n\x82\x01s.");
  const Pickle pickle(source, 0);
  const PickleNode& root = pickle.root();
  CHECK(root.at("yes").integer == 1);
  CHECK(root.at("long").integer == -5'000'000'000);
  for (const char* key : {"huge", "float", "ext"})
    CHECK(root.at(key).kind == PickleNode::Kind::kOther);
  CHECK(&root.at("self") == &root);
  CHECK(root.at("inst").callee->text == "m.C");
  CHECK(root.at("inst").arguments->counts() == Shape{3});
  CHECK(root.at("obj").callee->text == "m.D");
  CHECK(root.at("obj").arguments->counts() == Shape{4});
}

TEST_CASE("a malformed pickle is refused") {
  for (const std::string& bytes :
       {""s, "."s, "N"s, "N(."s, "Nt."s, "h\x00."s, "Nr\xFF\xFF\xFF\xFF."s, "NNa."s, "}(Nu."s,
        "}NNsNa."s, "\x8E\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF."s, "cos\nsystem"s, "Ix\n."s, "(Nd."s,
        "(o."s, "S\n."s, "g-1\n."s, "Np9999\n."s}) {
    CAPTURE(bytes);
    MemorySource source(bytes);
    CHECK_THROWS_AS(Pickle(source, 0), Error);
  }
}

TEST_CASE("any view, read in any two parts, yields exactly its elements") {
  std::vector<std::uint32_t> numbers(60'000);
  for (std::uint32_t i = 0; i < numbers.size(); ++i) numbers[i] = i;
  MemorySource storage({reinterpret_cast<const char*>(numbers.data()), 4 * numbers.size()});
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases every time.
  for (int round = 0; round < 500; ++round) {
    const std::uint32_t offset = random() % 9;
    Shape shape;
    Shape strides;
    std::vector<std::uint32_t> expected = {offset};
    for (std::size_t rank = random() % 4; shape.size() < rank;) {
      shape.push_back(random() % 5);
      strides.push_back(Shape{0, 1, 1, 2, 3, 4, 12, 900, 5000}[random() % 9]);
      for (const std::uint32_t start : std::exchange(expected, {})) {
        for (std::size_t i = 0; i < shape.back(); ++i)
          expected.push_back(start + i * strides.back());
      }
    }
    const TensorView view = TensorView::of(offset, shape, strides);
    std::vector<std::uint32_t> once(view.elements());
    const std::size_t cut = random() % (once.size() + 1);
    ViewReader reader(storage, view, 4);
    reader.read(cut, once.size() - cut, reinterpret_cast<unsigned char*>(once.data() + cut));
    reader.read(0, cut, reinterpret_cast<unsigned char*>(once.data()));
    std::vector<std::uint32_t> found;
    for (const std::uint32_t number : once) found.insert(found.end(), view.repeat, number);
    std::ranges::sort(found);
    std::ranges::sort(expected);
    CHECK(found == expected);
    CHECK(view.end() == (expected.empty() ? 0 : expected.back() + 1));
  }
}

TEST_CASE("names give a checkpoint's place") {
  const auto mark = [](std::string_view name) {
    const ProgressMark found = guessed_mark(group_key(name));
    return fmt::format("{} {}", found.epoch.value_or(-1), found.step.value_or(-1));
  };
  CHECK(mark("epoch=3-step=900.ckpt") == "3 900");
  CHECK(mark("epoch-2-checkpoint-50.pt") == "2 50");
  CHECK(mark("network.012.opt.pt") == "12 -1");
  CHECK(mark("12epoch.pth") == "12 -1");
  CHECK(mark("checkpoint_3_2400.pt") == "-1 2400");
  CHECK(mark("model.ckpt-7000.data-00000-of-00002") == "-1 7000");
  CHECK(mark("val_loss=38.7500-step-60.index") == "-1 60");
  CHECK(mark("G_5000.pth") == "-1 5000");
  for (const char* name : {"bad-model-3.pt", "model_rank_3.pt", "model-00001-of-00002.safetensors",
                           "model.fp16.safetensors", "last-v2.ckpt", "w-0.7500.pt"}) {
    CAPTURE(name);
    CHECK(mark(name) == "-1 -1");
  }
}

TEST_CASE("names give a tensor's part") {
  CHECK(part_of("a.pt", "optimizer_g/state/0/delta") == StatePart::kOptimizer);
  CHECK(part_of("a.pt", "G_optimizer/state/0/sum") == StatePart::kOptimizer);
  CHECK(part_of(".metadata", "app/optim/state/fc.weight/step") == StatePart::kOptimizer);
  CHECK(part_of("adagrad.pt", "state/0/sum") == StatePart::kOptimizer);
  CHECK(part_of("model.ckpt-1.index", "dense/kernel/Adam_1") == StatePart::kOptimizer);
  CHECK(part_of("zero_pp_rank_0_optim_states.pt", "flat/0") == StatePart::kOptimizer);
  CHECK(part_of("model_optim_rng.pt", "model/embedding") == StatePart::kModel);
  CHECK(part_of("a.pt", "model/schema.weight") == StatePart::kModel);
  CHECK(part_of("a.pt", "model_avg/w") == StatePart::kAveraged);
  CHECK(part_of("500_gpt_ema.pth", "w") == StatePart::kAveraged);
  CHECK(part_of("scheduler.pt", "lr") == StatePart::kOther);
}

TEST_CASE("a tensor cut into jobs is counted once, on any number of threads") {
  const TempDir dir;
  std::vector<float> values(4 * 1024 * 1024 + 3, 1);
  values.front() = values[values.size() / 2] = values[values.size() / 2 + 1] = values.back() = NAN;
  const ScanPlan plan = make_plan({dir.write("a.safetensors", safetensors({values}))});
  REQUIRE(plan.jobs.size() == 2);
  for (const std::size_t threads : {1, 4}) {
    const std::vector<Counts> counts = ScanEngine({.threads = threads}).count(plan, plan.jobs);
    CHECK(counts[0].nan + counts[1].nan == 4);
  }
}

TEST_CASE("a file that changes under a scan is not clean") {
  const TempDir dir;
  const std::string content = safetensors({{1}, {2}});
  for (const std::string& later : {""s, content + content}) {
    const std::string path = dir.write("a.safetensors", content);
    ScanEngine engine({.threads = 1});
    const ScanResult result = scan_checkpoint({.entries = {path}}, engine, nullptr,
                                              [&](double) { dir.write("a.safetensors", later); });
    CHECK(result.objection() == "still being written, or deleted: it changed while it was read");
  }
}

TEST_CASE("the search for a usable checkpoint reads no more than it must") {
  const TempDir dir;
  for (int step = 1; step <= 5; ++step) {
    dir.write(fmt::format("step-{}.safetensors", step), safetensors({{1, step > 3 ? NAN : 2}}));
  }
  ScanEngine engine({});
  std::vector<std::int64_t> read;
  ScanCache scans(find_checkpoints({dir.path()}, NamedFiles::kAreCheckpoints),
                  [&](const Checkpoint& checkpoint) {
                    read.push_back(*checkpoint.mark.step);
                    return scan_checkpoint(checkpoint, engine, nullptr);
                  });
  CHECK(scans.newest_usable() == 2);
  CHECK(read == std::vector<std::int64_t>{5, 4, 3});
}

TEST_CASE("a distributed scan answers as a lone one does, whatever becomes of its tasks") {
  const TempDir dir;
  const ScanPlan plan = make_plan(
      {dir.write("a.safetensors", safetensors({{NAN}, {2, 3}, {INFINITY}, {4}, {NAN, 5}, {6}}))});
  ScanEngine engine({});
  const std::vector<Counts> alone = engine.count(plan, plan.jobs);
  const auto join = [&](std::size_t task, DistributedScan::Timing timing) {
    return std::make_unique<DistributedScan>(TaskLaunch{.task = task, .tasks = 3, .id = "1"},
                                             dir.path(), timing);
  };
  const auto serve = [&](std::size_t task, DistributedScan::Timing timing) {
    return std::async(std::launch::async, [distributed = join(task, timing)] {
      ScanEngine own({});
      distributed->serve(own);
    });
  };

  SUBCASE("all serve, for one scan after another") {
    const std::future<void> helpers[] = {serve(1, {}), serve(2, {})};
    const auto leader = join(0, {});
    CHECK(leader->count(plan, engine, {}) == alone);
    CHECK(leader->count(plan, engine, {}) == alone);
    CHECK(leader->shares_received() == 4);
  }
  SUBCASE("one never comes") {
    const std::future<void> helpers[] = {serve(2, {})};
    const auto leader = join(0, {.gathering = 1ms});
    CHECK(leader->count(plan, engine, {}) == alone);
    CHECK(leader->shares_received() == 1);
  }
  SUBCASE("they come and fall silent") {
    const std::unique_ptr<DistributedScan> dead[] = {join(1, {.heartbeat = 1h}),
                                                     join(2, {.heartbeat = 1h})};
    const auto leader = join(0, {.silence = 20ms});
    CHECK(leader->count(plan, engine, {}) == alone);
    CHECK(leader->shares_received() == 0);
  }
  SUBCASE("the leader never comes") { serve(1, {.silence = 20ms}).get(); }
  CHECK_FALSE(std::filesystem::exists(dir.path(".nanwatch-scan-1")));
}

}  // namespace
}  // namespace nanwatch
