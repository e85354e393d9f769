#include "engine/arguments/masked_compare.hpp"

namespace kiln::arguments {
namespace {

using detail::Word;

/// Long enough to vectorise, and short enough that a mismatch is seen early.
constexpr std::size_t chunk_words = 64;

[[gnu::always_inline]] inline bool agree_in_chunks(const Word* one, const Word* other, std::span<const Word> mask) {
  std::size_t i = 0;
  Word differences = 0;
  for (; i + chunk_words <= mask.size(); i += chunk_words) {
    for (std::size_t j = 0; j < chunk_words; ++j) differences |= (one[i + j] ^ other[i + j]) & mask[i + j];
    if (differences != 0) return false;
  }
  for (; i < mask.size(); ++i) differences |= (one[i] ^ other[i]) & mask[i];
  return differences == 0;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] bool agree_with_avx2(const Word* one, const Word* other, std::span<const Word> mask) {
  return agree_in_chunks(one, other, mask);
}
#endif

}  // namespace

bool agree(const Word* one, const Word* other, std::span<const Word> mask) {
#ifdef __x86_64__
  if (mask.size() >= chunk_words && __builtin_cpu_supports("avx2")) return agree_with_avx2(one, other, mask);
#endif
  return agree_in_chunks(one, other, mask);
}

Word fingerprint(const Word* words, std::span<const Word> mask) {
  Word sum = 0;
  for (std::size_t i = 0; i < mask.size(); ++i) sum += fingerprint_term(i, words[i] & mask[i]);
  return sum;
}

}  // namespace kiln::arguments
