#include "cache/file_lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <utility>

namespace kiln::cache {
namespace {

using Clock = std::chrono::steady_clock;

constexpr off_t ownership_byte = 0;
/// Held while checking that the name leads to this file and unlinking it, which makes the two one step.
constexpr off_t unlinking_byte = 1;

constexpr std::chrono::microseconds first_pause(200);
constexpr std::chrono::microseconds longest_pause(50'000);

enum class Attempt : std::uint8_t { locked, busy, unsupported };

/// Open file description locks exclude threads as well as processes, and reach across NFS, Lustre and GPFS.
int set_lock(const File& file, short type, off_t start, off_t length) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = start;
  range.l_len = length;
  return ::fcntl(file.descriptor(), F_OFD_SETLK, &range);
}

Attempt lock_byte(const File& file, off_t byte) {
  if (set_lock(file, F_WRLCK, byte, 1) == 0) return Attempt::locked;
  if (errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP || errno == EINVAL) return Attempt::unsupported;
  if (errno != EAGAIN && errno != EACCES) file.fail("lock");
  return Attempt::busy;
}

std::chrono::milliseconds since(Clock::time_point start) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
}

}  // namespace

FileLock::FileLock(const File& folder, std::string name, std::optional<mode_t> create_mode, OnRelease on_release)
    : folder_(folder),
      name_(std::move(name)),
      create_mode_(create_mode),
      on_release_(on_release),
      process_(::getpid()) {}

FileLock::~FileLock() {
  // A forked child shares the lock, but it is the parent's to release.
  if (::getpid() != process_) return;
  try {
    if (acquired_ && on_release_ == OnRelease::remove_file) unlink();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later sweep removes the file.
  }
  unlock();
}

void FileLock::unlock() noexcept {
  // Closing isn't enough while a forked child has the descriptor too.
  if (file_) set_lock(file_, F_UNLCK, 0, 0);
}

void FileLock::reopen() {
  unlock();
  file_ = folder_.open(name_, O_RDWR | (create_mode_ ? O_CREAT : 0), create_mode_.value_or(0));
  if (file_ && !file_.status().is_regular()) throw std::runtime_error(name_ + " is not a regular file");
}

bool FileLock::try_acquire() {
  return with_retries([&] {
    reopen();
    if (!file_) return false;
    const Attempt attempt = lock_byte(file_, ownership_byte);
    acquired_ = attempt == Attempt::unsupported || (attempt == Attempt::locked && is_current());
    exclusive_ = acquired_ && attempt == Attempt::locked;
    return acquired_;
  });
}

bool FileLock::acquire(const Wait& wait) {
  const Clock::time_point start = Clock::now();
  Clock::time_point last_progress = start;
  std::optional<FileStatus> last_seen;
  for (auto pause = first_pause; !try_acquire(); pause = std::min(pause * 5 / 4, longest_pause)) {
    if ((wait.needless && wait.needless()) || since(start) >= wait.limit) return false;
    try {
      if (const FileStatus seen = file_.status(); seen != last_seen) {
        last_seen = seen;
        last_progress = Clock::now();
      } else if (since(last_progress) >= wait.patience && unlink()) {
        if (wait.on_depose) wait.on_depose();
        continue;
      }
    } catch (const std::system_error& error) {
      // The owner removed the file from another machine.
      if (!is_transient(error)) throw;
    }
    std::this_thread::sleep_for(pause);
  }
  file_.touch();
  return true;
}

bool FileLock::is_current() const {
  const std::optional<FileStatus> named = folder_.status_of(name_);
  return named && named->inode == file_.status().inode;
}

bool FileLock::unlink() {
  if (lock_byte(file_, unlinking_byte) == Attempt::busy) return false;
  return is_current() && folder_.remove(name_);
}

}  // namespace kiln::cache
