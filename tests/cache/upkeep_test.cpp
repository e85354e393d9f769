// The cache's size limits, what it costs to enforce them, and the maintenance commands.

#include "cache/maintenance.hpp"
#include "tests/cache/fixture.hpp"

using namespace kiln::cache;
using namespace kiln::test;

TEST_CASE_FIXTURE(CacheFixture, "eviction matches a model of least recently used, under both limits") {
  settings.max_entries = 12;
  settings.max_bytes = 6000;
  const Store store(settings);
  std::vector<std::pair<int, std::uint64_t>> oldest_first;
  const auto model_bytes = [&] {
    std::uint64_t sum = 0;
    for (const auto& entry : oldest_first) sum += entry.second;
    return sum;
  };
  for (int step = 0; step < 600; ++step) {
    const auto [action, which] = Digest::of(std::to_string(step));
    const int number = static_cast<int>(which % 30);
    const Key chosen = key(number, number % 4);
    const auto known = std::ranges::find(oldest_first, number, &std::pair<int, std::uint64_t>::first);
    if (action % 4 == 0) {
      REQUIRE(store.peek(chosen).has_value() == (known != oldest_first.end()));
    } else if (action % 4 == 1) {
      REQUIRE(store.find(chosen).has_value() == (known != oldest_first.end()));
      if (known != oldest_first.end()) std::rotate(known, known + 1, oldest_first.end());
    } else {
      REQUIRE(store.put(chosen, blob(step)));
      if (known != oldest_first.end()) oldest_first.erase(known);
      oldest_first.emplace_back(number, blob(step).size() + entry_overhead_bytes);
      while (oldest_first.size() > 12 || model_bytes() > 6000) oldest_first.erase(oldest_first.begin());
      REQUIRE(files(".entry").bytes == model_bytes());
    }
  }
}

TEST_CASE_FIXTURE(CacheFixture, "a blob larger than the whole cache evicts nothing") {
  settings.max_bytes = 1000;
  const Store store(settings);
  CHECK(store.put(key(1), std::string(1000 - entry_overhead_bytes, 'x')));
  CHECK_FALSE(store.put(key(2), std::string(1001 - entry_overhead_bytes, 'x')));
  CHECK(store.find(key(1)));
  check_one_warning("KILN_CACHE_MAX_BYTES");
}

TEST_CASE_FIXTURE(CacheFixture, "the limits survive changes made by hand") {
  settings.max_entries = 5;
  const Store store(settings);
  for (int i = 0; i < 7; ++i) REQUIRE(store.put(key(i), blob(i)));
  const fs::path size_file = settings.directory / "kiln.ledger";
  SUBCASE("size file removed") { fs::remove(size_file); }
  SUBCASE("size file changed") { temp.write(size_file, contents(size_file).replace(0, 1, "\1")); }
  SUBCASE("size file truncated") { fs::resize_file(size_file, 70); }
  SUBCASE("entries removed") { fs::remove_all(path_of(key(0)).parent_path()); }
  for (int i = 7; i < 12; ++i) REQUIRE(store.put(key(i), blob(i)));
  CHECK(files(".entry").count == 5);
  for (int i = 7; i < 12; ++i) CHECK(store.find(key(i)) == blob(i));
}

TEST_CASE_FIXTURE(CacheFixture, "the work of a hit and of a put doesn't grow with a full cache") {
  const auto calls_with = [&](int entries) {
    settings.max_entries = static_cast<std::uint64_t>(entries);
    settings.directory = temp.path() / std::to_string(entries);
    for (int i = 0; i < entries; ++i) plant(key(i), encode_entry(key(i), "x"));
    const Store store(settings);
    REQUIRE(store.put(key(-1), "counts"));
    const long start = file_calls;
    REQUIRE(Store(settings).find(key(-1)));
    const long hit = file_calls - start;
    for (int i = 0; i < 50; ++i) REQUIRE(store.put(key(entries + i), "evicts"));
    return std::pair(hit, (file_calls - start - hit) / 50);
  };
  const auto few = calls_with(100);
  CHECK(few.first == 4);
  CHECK(few == calls_with(2000));
}

TEST_CASE_FIXTURE(CacheFixture, "maintenance of a directory that doesn't exist finds nothing and makes nothing") {
  CHECK(stats(settings).at(0).entries == 0);
  CHECK(verify(settings).empty());
  CHECK(prune(settings).entries == 0);
  CHECK(clear(settings).entries == 0);
  CHECK_FALSE(fs::exists(settings.directory));
}

TEST_CASE_FIXTURE(CacheFixture, "maintenance reports every entry, and removes only what the cache wrote") {
  const fs::path tier = temp.path() / "tier";
  REQUIRE(Store({.directory = tier}).put(key(9, 9), "in the tier"));
  settings.read_only_tiers = {tier};
  const Store store(settings);
  for (int i = 1; i <= 4; ++i) REQUIRE(store.put(key(i, i % 2), "12345678"));
  plant(key(2), contents(path_of(key(2))).replace(60, 1, "!"));
  plant(key(5), newer_entry);
  const Claim live = store.lock(key(1), reject_all);
  temp.write("cache/kiln.work/" + key(0).id.hex() + ".draft", "abandoned");

  const std::vector<fs::path> foreign = {
      temp.write("cache/notes.txt", "mine"),
      temp.write("cache/kiln.work/my.lock", "mine"),
      temp.write(path_of(key(2)).parent_path() / "my.entry", "mine"),
      temp.write(path_of(key(6)) / "inside", "mine"),
      temp.write("outside/" + key(7).id.hex() + ".entry", "mine"),
      path_of(key(7, 7)),
      path_of(key(8)),
  };
  fs::create_directory_symlink(temp.path() / "outside", path_of(key(7, 7)).parent_path());
  fs::create_symlink(foreign[0], path_of(key(8)));
  CHECK_FALSE(store.put(key(7, 7), "through a link"));

  const std::vector<TierStats> totals = stats(settings);
  CHECK(totals.at(0).entries == 4);
  CHECK(totals.at(0).bytes == 4 * 80);
  CHECK(totals.at(0).newer_format_entries == 1);
  CHECK(totals.at(1).entries == 1);
  CHECK(entries(settings).back().key == key(9, 9));
  const std::vector<EntryInfo> checked = verify(settings);
  CHECK(std::ranges::count(checked, Condition::sound, &EntryInfo::condition) == 4);
  CHECK(std::ranges::count(checked, Condition::not_a_file, &EntryInfo::condition) == 2);
  const auto damaged = std::ranges::find(checked, Condition::bad_checksum, &EntryInfo::condition);
  REQUIRE((damaged != checked.end()));
  CHECK(damaged->path == path_of(key(2)));

  CHECK(store.find(key(1, 1)));
  settings.max_entries = 2;
  const Removed pruned = prune(settings);
  CHECK(pruned.entries == 2);
  CHECK(pruned.bytes == 2 * 80);
  CHECK(pruned.leftovers == 1);
  CHECK((store.find(key(1, 1)) && store.find(key(4))));

  CHECK(clear(settings).entries == 2);
  CHECK_FALSE(fs::exists(path_of(key(1, 1)).parent_path()));
  CHECK(files(".lock").count == 2);
  CHECK(contents(path_of(key(5))) == newer_entry);
  CHECK(store.find(key(9, 9)) == "in the tier");
  for (const fs::path& path : foreign) CHECK(contents(path) == "mine");
}
