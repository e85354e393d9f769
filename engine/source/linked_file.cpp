#include "engine/source/linked_file.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <optional>
#include <sstream>
#include <system_error>

#include "engine/source/header_set.hpp"
#include "engine/source/text_file.hpp"
#include "engine/support/text.hpp"

namespace kiln::source {
namespace {

[[nodiscard]] std::string bytes_on_disk(const std::filesystem::path& path) {
  std::error_code failure;
  const bool regular = std::filesystem::is_regular_file(path, failure);
  std::ifstream file;
  if (regular) file.open(path, std::ios::binary);
  if (!file.is_open()) {
    if (regular) failure.assign(errno, std::generic_category());
    throw Error(concat("can't link ", in_quotes(path.string()), ": ", failure ? failure.message() : "it isn't a file"));
  }
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

[[nodiscard]] std::optional<LinkInput::Kind> binary_kind_of(std::string_view bytes) {
  using enum LinkInput::Kind;
  constexpr std::size_t machine_at = 18;
  constexpr char cuda_machine = '\xBE';
  if (bytes.starts_with("\177ELF") && bytes.size() > machine_at)
    return bytes[machine_at] == cuda_machine ? cubin : object;
  if (bytes.starts_with("!<arch>\n")) return library;
  if (bytes.starts_with("\x50\xED\x55\xBA")) return fatbin;
  if (bytes.starts_with("\xED\x43\x4E\x7F") || bytes.starts_with("BC\xC0\xDE")) return lto_ir;
  return std::nullopt;
}

[[nodiscard]] bool is_named_as_binary(const std::filesystem::path& path) {
  constexpr std::array<std::string_view, 6> extensions{".cubin", ".fatbin", ".o", ".a", ".ltoir", ".bc"};
  return std::ranges::count(extensions, path.extension().native()) != 0;
}

}  // namespace

LinkedFile read_linked_file(const std::filesystem::path& path, std::vector<std::filesystem::path> include_dirs,
                            std::span<const Define> defines, const std::shared_ptr<const MemoryFiles>& memory,
                            std::string_view first_includes) {
  if (path.empty()) throw Error("can't link a file with an empty name");
  LinkedFile file{memory ? path : std::filesystem::absolute(path), {.name = path.filename()}, {}};
  LinkInput& input = file.input;
  input.bytes = memory && memory->covers(path) ? memory->bytes_of(path) : bytes_on_disk(file.path);
  const std::string name = in_quotes(file.path.string());
  std::string headers_digest;
  if (const auto kind = binary_kind_of(input.bytes)) {
    input.kind = *kind;
  } else if (is_named_as_binary(path)) {
    throw Error(concat("can't link ", name, ": it is no cubin, fatbin, object file, static library or LTO-IR"));
  } else if (path.extension() == ".ptx") {
    input.kind = LinkInput::Kind::ptx;
    // NVRTC counts a final NUL in the size of its PTX.
    input.bytes = normalize(input.bytes.substr(0, input.bytes.find_last_not_of('\0') + 1), name);
  } else {
    include_dirs.insert(include_dirs.begin(), file.path.has_parent_path() ? file.path.parent_path() : ".");
    HeaderSet headers(std::move(include_dirs), defines, memory);
    input.bytes = headers.resolve(
        concat(first_includes, first_includes.empty() ? "" : "#line 1\n", normalize(input.bytes, name)));
    input.headers = headers.files();
    headers_digest = headers.digest().hex();
  }
  file.digest = cache::Digest::of(concat(cache::Digest::of(input.bytes).hex(), headers_digest, input.name));
  return file;
}

}  // namespace kiln::source
