#include <sys/mman.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tests/results/model.hpp"
#include "tests/results/rig.hpp"

namespace limits {

struct Link {
  int value;
  std::optional<std::shared_ptr<Link>> next;
};

}  // namespace limits

KILN_ADAPT(limits::Link, value, next);

namespace limits {
namespace {

[[nodiscard]] kiln::Record nested(int depth) {
  kiln::Record record = kiln::Record().add("leaf", 7);
  for (int level = 1; level < depth; ++level) record = kiln::Record().add("in", record);
  return record;
}

/// Memory that faults when it is read. A test crashes if kiln reads it before refusing the launch.
class Unreadable {
 public:
  explicit Unreadable(std::size_t bytes)
      : bytes_(bytes), address_(::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    REQUIRE(address_ != MAP_FAILED);
  }
  Unreadable(const Unreadable&) = delete;
  Unreadable& operator=(const Unreadable&) = delete;
  ~Unreadable() { ::munmap(address_, bytes_); }

  template <class T>
  [[nodiscard]] std::span<const T> as() const {
    return {static_cast<const T*>(address_), bytes_ / sizeof(T)};
  }

 private:
  std::size_t bytes_;
  void* address_;
};

}  // namespace

TEST_CASE("a chain of pointers runs, and a cycle is refused with its path") {
  on_each_rig([](Rig& rig) {
    const auto last = std::make_shared<Link>(Link{2, {}});
    const auto first = std::make_shared<Link>(Link{1, last});
    const std::string body = "put(x.value, x.next->value, x.next->next.has_value());";
    CHECK(rig.seen(body, first) == "1 2 0");
    last->next = first;
    CHECK_CONTAINS(rig.refusal(body, first), "argument 1 .next.next leads back to an object that holds it");
    last->next.reset();
    CHECK(rig.run(body, first) == "1 2 0");
  });
}

TEST_CASE("a closure may be 64 levels deep, and no more") {
  on_each_rig([](Rig& rig) {
    std::string path;
    for (int level = 1; level < 64; ++level) path += ".in";
    CHECK(rig.seen("put(x" + path + ".leaf);", nested(64)) == "7");
    CHECK_CONTAINS(rig.refusal("", nested(65)), "argument 1 " + path + ".in is more than 64 levels deep");
  });
}

TEST_CASE("a closure over 1 GB is refused before it is read") {
  on_each_rig([](Rig& rig) {
    const Unreadable memory((std::size_t{1} << 30U) + 8);
    CHECK_CONTAINS(rig.refusal("", 1, kiln::Record().add("table", memory.as<double>())),
                   "argument 2 .table takes the flattened closure past its limit of 1 GB");
    const Unreadable more(std::size_t{2} << 30U);
    CHECK_CONTAINS(rig.refusal("", more.as<model::Grid>()), "argument 1 takes the flattened closure past its limit");
    CHECK(rig.run("put(x);", 1) == "1");
  });
}

TEST_CASE("shared_ptrs that double the closure at each level are refused, not expanded") {
  on_each_rig([](Rig& rig) {
    auto level = std::make_shared<kiln::Record>(kiln::Record().add("leaf", 1));
    for (int i = 0; i < 50; ++i) level = std::make_shared<kiln::Record>(kiln::Record().add("a", level).add("b", level));
    CHECK_CONTAINS(rig.refusal("", level), "1 GB");
  });
}

TEST_CASE("a vector of 10,000 fields makes no more source than one of 10") {
  on_each_rig([](Rig& rig) {
    const model::Field field{"c", rig.device.upload(std::vector{1.0F, 2.0F}),
                             std::make_shared<const model::Grid>(model::Grid{1, 2, 0})};
    const std::vector few(10, field);
    const std::vector many(10'000, field);
    const std::string body = "float sum = 0; for (const auto& field : x) sum += field(0, 1); put(sum);";
    CHECK(rig.run(body, many) == "20000");
    // Only the digits of sizes and the guard against copies differ.
    CHECK(rig.plan(body, many).source.size() <= rig.plan(body, few).source.size() + 100);
  });
}

}  // namespace limits
