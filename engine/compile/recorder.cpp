#include "engine/compile/recorder.hpp"

#include <kiln/error.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include "engine/support/text.hpp"

namespace kiln::compile {
namespace {

/// After this a line is appended without the lock. At worst it is then there twice.
constexpr std::chrono::seconds record_lock_wait{3};

/// The record, open, and locked once `lock` has succeeded.
class OpenRecord {
 public:
  explicit OpenRecord(const std::filesystem::path& path)
      : descriptor_(::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666)) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
  }
  OpenRecord(const OpenRecord&) = delete;
  OpenRecord& operator=(const OpenRecord&) = delete;
  ~OpenRecord() {
    // A child forked meanwhile shares the lock, so closing alone may not free it.
    (void)set_lock(F_UNLCK);
    ::close(descriptor_);
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  [[nodiscard]] bool lock() const {
    const auto deadline = std::chrono::steady_clock::now() + record_lock_wait;
    while (!set_lock(F_WRLCK)) {
      const bool busy = errno == EAGAIN || errno == EACCES || errno == EINTR;
      if (!busy || std::chrono::steady_clock::now() > deadline) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return true;
  }

  /// 0, or the error.
  [[nodiscard]] int write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return errno;
      bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
    return 0;
  }

 private:
  [[nodiscard]] bool set_lock(short type) const {
    struct flock whole{};
    whole.l_type = type;
    return ::fcntl(descriptor_, F_OFD_SETLK, &whole) == 0;
  }

  int descriptor_;
};

/// The same for a line that an editor saved with a mark before it or blanks around it.
[[nodiscard]] cache::Digest digest_of_line(std::string_view line) {
  line.remove_prefix(std::min(line.find('{'), line.size()));
  return cache::Digest::of(line.substr(0, line.rfind('}') + 1));
}

}  // namespace

Recorder::Recorder(const std::filesystem::path& path) {
  std::error_code ignored;
  // A later chdir must not move the record.
  if (!path.empty()) path_ = std::filesystem::current_path(ignored) / path;
}

void Recorder::add(const RecordedVariant& variant) {
  const std::string line = record_line(variant);
  if (line.size() > max_record_line_bytes) {
    throw Error(concat("a variant of ", with_commas(line.size()), " bytes is too large to record: the limit is ",
                       with_commas(max_record_line_bytes), ". Move part of its source into a header"));
  }
  try {
    const std::lock_guard lock(mutex_);
    append(line);
  } catch (const std::system_error& error) {
    throw Error(concat("can't record in ", in_quotes(path_.string()), ": ", error.code().message(),
                       ". Set KILN_RECORD to a file that can be written"));
  }
}

std::uint64_t Recorder::catch_up(int descriptor) {
  struct stat status{};
  if (::fstat(descriptor, &status) != 0) throw std::system_error(errno, std::generic_category());
  if (!S_ISREG(status.st_mode)) return 0;
  if (status.st_ino != inode_ || static_cast<std::uint64_t>(status.st_size) < read_bytes_) {
    inode_ = status.st_ino;
    read_bytes_ = 0;
    lines_.clear();
  }
  std::string line;
  std::array<char, 16'384> block{};
  for (std::uint64_t offset = read_bytes_;;) {
    const ssize_t count = ::pread(descriptor, block.data(), block.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw std::system_error(errno, std::generic_category());
    if (count == 0) {
      if (!line.empty()) lines_.insert(digest_of_line(line));
      return offset;
    }
    for (const char c : std::string_view(block.data(), static_cast<std::size_t>(count))) {
      ++offset;
      if (c == '\n') {
        lines_.insert(digest_of_line(line));
        line.clear();
        read_bytes_ = offset;
      } else if (line.size() <= max_record_line_bytes) {
        line += c;
      }
    }
  }
}

void Recorder::append(const std::string& line) {
  const cache::Digest digest = digest_of_line(line);
  const OpenRecord record(path_);
  // Most ranks find the line there, and take no lock.
  catch_up(record.descriptor());
  if (lines_.contains(digest)) return;
  const bool locked = record.lock();
  const std::uint64_t size = catch_up(record.descriptor());
  if (lines_.contains(digest)) return;

  // An editor, or a writer that was killed, may have left the last line open.
  if (const int error = record.write(concat(size == read_bytes_ ? "" : "\n", line, '\n')); error != 0) {
    [[maybe_unused]] const bool undone = locked && ::ftruncate(record.descriptor(), static_cast<off_t>(size)) == 0;
    throw std::system_error(error, std::generic_category());
  }
  lines_.insert(digest);
}

}  // namespace kiln::compile
