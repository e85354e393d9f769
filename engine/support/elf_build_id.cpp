#include "engine/support/elf_build_id.hpp"

#include <elf.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <fstream>

#include "cache/hex.hpp"
#include "engine/support/arithmetic.hpp"

namespace kiln {
namespace {

template <class T>
[[nodiscard]] bool read_at(std::ifstream& file, std::uint64_t offset, T& value) {
  return file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&value), sizeof value).good();
}

[[nodiscard]] std::string id_in_notes(std::ifstream& file, const Elf64_Phdr& segment) {
  const std::uint64_t step = segment.p_align == 8 ? 8 : 4;
  struct {
    Elf64_Nhdr head;
    std::array<char, 4> owner;
  } note{};
  for (std::uint64_t at = 0; at < segment.p_filesz && read_at(file, segment.p_offset + at, note);) {
    if (note.head.n_type == NT_GNU_BUILD_ID && std::memcmp(note.owner.data(), "GNU", 4) == 0) {
      std::string id;
      for (int byte = 0; id.size() < note.head.n_descsz && (byte = file.get()) >= 0;) {
        id += static_cast<char>(byte);
      }
      return cache::to_hex(id);
    }
    at = round_up(round_up(at + sizeof note.head + note.head.n_namesz, step) + note.head.n_descsz, step);
  }
  return "";
}

}  // namespace

std::string elf_build_id(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Elf64_Ehdr header{};
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return "";
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return "";
  Elf64_Phdr segment{};
  for (std::uint64_t i = 0; i < header.e_phnum && read_at(file, header.e_phoff + i * header.e_phentsize, segment);
       ++i) {
    if (segment.p_type != PT_NOTE) continue;
    if (std::string id = id_in_notes(file, segment); !id.empty()) return id;
  }
  return "";
}

}  // namespace kiln
