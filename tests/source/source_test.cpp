#include <algorithm>
#include <random>

#include "engine/source/header_set.hpp"
#include "engine/source/identifiers.hpp"
#include "engine/source/text_file.hpp"
#include "engine/support/json_writer.hpp"
#include "engine/support/text.hpp"
#include "engine/support/text_decoder.hpp"
#include "tests/support/support.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using source::HeaderSet;

[[nodiscard]] std::string normal(std::string_view bytes) { return source::normalize(bytes, "k.cu"); }

template <class Unit>
[[nodiscard]] std::string encoded(std::basic_string_view<Unit> text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t i = 0; i < sizeof unit; ++i) {
      bytes += static_cast<char>(unit >> 8 * (big_endian ? sizeof unit - 1 - i : i));
    }
  }
  return bytes;
}

[[nodiscard]] std::string text_of(const HeaderSet& headers, std::string_view name) {
  const auto file = std::ranges::find(headers.files(), name, &source::SourceFile::name);
  return file == headers.files().end() ? "(absent)" : file->text;
}

TEST_CASE("every encoding and line ending gives the same text") {
  const std::string wanted = "a // \u00E9\U0001F30A\n\nb\n";
  for (const bool big_endian : {false, true}) {
    CHECK(normal(encoded(u"\uFEFFa // \u00E9\U0001F30A\r\n\r\nb"sv, big_endian)) == wanted);
    CHECK(normal(encoded(U"\uFEFFa // \u00E9\U0001F30A\r\rb\0"sv, big_endian)) == wanted);
  }
  CHECK(normal("\uFEFF" + wanted) == wanted);
  CHECK(normal(wanted + "\x1A\r\n") == wanted);
  CHECK(normal(wanted + '\0') == wanted);
  CHECK(normal("// caf\xE9\nb") == "// caf\u00E9\nb\n");
  CHECK(normal("") == "\n");
}

TEST_CASE("invalid sequences give the text that stored cache keys were made from") {
  CHECK(normal("\xE2\x82") == "\u00E2\u0082\n");
  CHECK(normal("\xC0\xAF") == "\u00C0\u00AF\n");
  CHECK(normal("\xF8\x88\x80\x80\x80") == "\u00F8\u0088\u0080\u0080\u0080\n");
  CHECK(normal("\xE0\x83\xA9") == "\u00E9\n");
  CHECK(normal("\xED\xA0\x80\xF4\x90\x80\x80") == "\uFFFD\uFFFD\n");
  CHECK(normal("\xFF\xFE\x00\xD8x\0"sv) == "\uFFFDx\n");
  CHECK(normal("\xFF\xFE\0\0\x3C\xD8\0\0\x0A\xDF\0\0"sv) == "\U0001F30A\n");
}

TEST_CASE("an encoding that iconv lacks is named, with the file and the remedy") {
  std::string_view bytes = "text";
  const std::string error = error_of([&] { return TextDecoder("NO-SUCH-ENCODING", "k.cu").take(bytes); });
  CHECK_CONTAINS(error, "can't decode k.cu from NO-SUCH-ENCODING");
  CHECK_CONTAINS(error, "Save it as UTF-8");
}

TEST_CASE("JSON escapes UTF-8, and writes other bytes in hexadecimal") {
  CHECK(Json("\u00E9\U0001F30A").text() == R"("\u00e9\ud83c\udf0a")");
  CHECK(Json("\xED\xA0\x80").text() == R"({"hex":"eda080"})");
  CHECK(Json("\xF4\x90\x80\x80").text() == R"({"hex":"f4908080"})");
}

TEST_CASE("identifiers are found in code only, with how they are used") {
  source::Identifiers found("sin (x); local\\\n<3> a; std::sort; find; 12; // cos ##\n\"tan\";\n");
  CHECK(found.use_of("sin").called);
  CHECK(!found.use_of("x").called);
  CHECK(found.use_of("local").template_name);
  for (const char* absent : {"cos", "tan", "12"}) CHECK(!found.contains(absent));
  CHECK(!found.pastes_tokens());
  CHECK(found.may_mean_std("sort"));

  found.add("using namespace std; copy; a##b\n");
  CHECK(found.may_mean_std("copy"));
  CHECK(!found.may_mean_std("find"));
  CHECK(found.pastes_tokens());
}

TEST_CASE("every line of a continued macro may reach std") {
  CHECK(source::Identifiers("#define APPLY(f) \\\n  std::f(x)\nAPPLY(sort);\n").may_mean_std("sort"));
}

TEST_CASE("Unicode spaces become plain ones in code only") {
  CHECK(normal("int\u00A0x\u200B= 1'000;\xA0") == "int x = 1'000; \n");
  const std::string literals = "f(\"\u00A0\", R\"x(\"\u00A0\\ \n)x\");\n";
  CHECK(normal(literals) == literals);
}

TEST_CASE("a backslash continues its own line and no other") {
  CHECK(normal("#define A \\ \t\r\n1") == "#define A \\\n1\n");
  CHECK(normal("// C:\\") == "// C:\\\n\n");
}

TEST_CASE("a file that isn't source is refused, and the error names it") {
  const TempDir dir;
  CHECK_CONTAINS(error_of([] { return normal("a\nb\0c"sv); }), "k.cu has a NUL byte on line 2");
  CHECK_CONTAINS(error_of([] { return normal("\xFF\xFEx\0y"sv); }), "k.cu is UTF-16 that ends within a character");
  CHECK_CONTAINS(error_of([&] { return source::read_file(dir.path() / "gone.cu"); }), "gone.cu\": No such file");
  CHECK_CONTAINS(error_of([&] { return source::read_file(dir.path()); }), "it is a directory");
  CHECK(source::read_file(dir.write("k.cu", "a\r\n")) == "a\n");
}

TEST_CASE("includes are rewritten in place, and only real ones") {
  const TempDir dir;
  dir.write("a.h", "");
  dir.write("array/x", "");
  HeaderSet headers({dir.path()}, {});
  const std::string inert =
      "// #include \"a.h\"\n/*\n#include \"a.h\"\n*/\nR\"(\n#include \"a.h\"\n)\";\n"
      "// \\\n#include \"a.h\"\n#include <array>\n#include \"a.h\n#error can't\n\"/*\";\n";
  CHECK(headers.resolve(inert) == inert);
  CHECK(headers.files().empty());
  CHECK(headers.resolve(inert + " /**/ # /**/ include<a.h> // x\n") ==
        inert + " /**/ # /**/ include \"kiln@0/a.h\" // x\n");
  CHECK(headers.resolve("#inc\\\nlude \"a\\\n.h\"\nx\n") == "#\\\n\\\ninclude \"kiln@0/a.h\"\nx\n");
  CHECK(headers.resolve("#if __has_include(<a.h>) && __has_include(\"b.h\")\n") ==
        "#if __has_include(\"kiln@0/a.h\") && __has_include(\"b.h\")\n");
  CHECK(headers.files().size() == 1);
}

TEST_CASE("headers are found in a compiler's order") {
  const TempDir dir;
  dir.write("0/sub/a.h", "#include \"b.h\"\n#include <b.h>\n#include \"../../1/c.h\"\n");
  dir.write("0/sub/b.h", "");
  dir.write("0/b.h", "#include_next <b.h>\n");
  dir.write("1/b.h", "#include_next \"b.h\"\n");
  dir.write("1/c.h", "");
  const fs::path far = dir.write("far away/d.h", "");
  HeaderSet headers({dir.path() / "0", dir.path() / "missing", dir.path() / "1"}, {});
  CHECK(headers.resolve(concat("#include <sub/a.h>\n#include \"", far.string(), "\"\n")) ==
        "#include \"kiln@0/sub/a.h\"\n#include \"kiln@abs/d.h\"\n");
  CHECK(text_of(headers, "kiln@0/sub/a.h") ==
        "#include \"kiln@0/sub/b.h\"\n#include \"kiln@0/b.h\"\n#include \"kiln@0/_up/1/c.h\"\n");
  CHECK(text_of(headers, "kiln@0/b.h") == "#include \"kiln@2/b.h\"\n");
  CHECK(text_of(headers, "kiln@2/b.h") == "#include <b.h>\n");
}

TEST_CASE("one file has one name, and two files have two") {
  const TempDir dir;
  const fs::path once = dir.write("once.h", "#pragma once\n#include \"loop/cycle.h\"\n");
  dir.write("cycle.h", "#include \"loop/cycle.h\"\n#include \"once.h\"\n");
  const fs::path spaced = dir.write("a b.h", "");
  const fs::path plain = dir.write("a_b.h", "");
  fs::create_directory_symlink(".", dir.path() / "loop");
  fs::create_directory(dir.path() / "sub");
  fs::create_symlink(once, dir.path() / "sub/link.h");
  HeaderSet headers({dir.path()}, {});
  CHECK(headers.resolve("#include \"once.h\"\n#include \"sub/link.h\"\n") ==
        "#include \"kiln@0/once.h\"\n#include \"kiln@0/once.h\"\n");
  CHECK(headers.files().size() == 2);
  CHECK(headers.resolve("#include \"a b.h\"\n#include \"a_b.h\"\n") ==
        "#include \"kiln@0/a_b.h\"\n#include \"kiln@0/a_b.h~2\"\n");
  CHECK(headers.with_real_paths("kiln@0/a_b.h~2(1), kiln@0/a_b.h:2, kiln@9") ==
        concat(plain.string(), "(1), ", spaced.string(), ":2, kiln@9"));
}

TEST_CASE("the digest follows content and shadowing, and not the folder") {
  const auto fill = [](const TempDir& dir) {
    dir.write("1/a.h", "#include <b.h>\n#if __has_include(<c.h>)\n#include <binary.h>\n#endif\n");
    dir.write("1/b.h", "int b;\n");
    dir.write("1/binary.h", "\0x"sv);
  };
  const auto resolved = [](const TempDir& dir) {
    HeaderSet headers({dir.path() / "0", dir.path() / "1"}, {});
    (void)headers.resolve("#include <a.h>\n");
    return headers;
  };
  const TempDir here;
  const TempDir there;
  fill(here);
  fill(there);
  const HeaderSet first = resolved(here);
  CHECK_CONTAINS(text_of(first, "kiln@1/binary.h"), "#error \"binary.h has a NUL byte");
  there.write("1/b.h", "int b;\r\n");
  CHECK(resolved(there).digest() == first.digest());

  there.write("1/b.h", "int c;\n");
  const HeaderSet edited = resolved(there);
  CHECK(edited.digest() != first.digest());
  CHECK(edited.headers()[0].digest == first.headers()[0].digest);
  CHECK(edited.headers()[1].digest != first.headers()[1].digest);
  CHECK(edited.headers()[1].path == there.path() / "1/b.h");

  here.write("0/b.h", "int c;\n");
  const cache::Digest shadowed = resolved(here).digest();
  CHECK(shadowed != first.digest());
  here.write("0/c.h", "");
  CHECK(resolved(here).digest() != shadowed);
}

TEST_CASE("computed includes are foreseen through macros, or added later") {
  const TempDir dir;
  for (const char* name : {"a.h", "b.h", "c.h", "late.h", "output.txt"}) dir.write(name, "");
  dir.write("config.h", "#define SECOND <b.h>\n#define LOG \"output.txt\"\n");
  HeaderSet headers({dir.path()}, std::vector<Define>{"FIRST=\"a.h\"", {"THIRD", "c.h"}});
  (void)headers.resolve(
      "#include \"config.h\"\n#define ONE FIRST\n#include ONE\n#include SECOND\n#include STR(THIRD)\n");
  for (const char* name : {"a.h", "b.h", "c.h"})
    CHECK(text_of(headers, name) == concat("#include \"kiln@0/", name, "\"\n"));
  CHECK(text_of(headers, "output.txt") == "(absent)");

  HeaderSet copy = headers;
  CHECK(copy.add("late.h"));
  CHECK(!copy.add("late.h"));
  CHECK(!copy.add("nowhere.h"));
  CHECK(copy.digest() != headers.digest());
}

TEST_CASE("a computed include that could mean two files is an error, not a guess") {
  const TempDir dir;
  for (const fs::path folder : {"x", "y"}) {
    dir.write(folder / "main.h", "#include PART\n");
    dir.write(folder / "part.h", "");
  }
  HeaderSet headers({dir.path()}, std::vector<Define>{"PART=\"part.h\""});
  (void)headers.resolve("#include <x/main.h>\n");
  CHECK(text_of(headers, "part.h") == "#include \"kiln@0/x/part.h\"\n");
  (void)headers.resolve("#include <y/main.h>\n");
  CHECK_CONTAINS(text_of(headers, "part.h"), "#error");
}

TEST_CASE("rewriting includes keeps the line count of random text") {
  const TempDir dir;
  dir.write("a.h", "");
  const std::vector<std::string_view> tokens{"#",
                                             "include",
                                             "\n",
                                             "\n#include ",
                                             "\"",
                                             "<a.h>",
                                             "\"a.h\"",
                                             "\\",
                                             "/*",
                                             "*/",
                                             "//",
                                             "R\"(",
                                             ")\"",
                                             "'",
                                             "1",
                                             " ",
                                             "\n#if __has_include(",
                                             "_next",
                                             "\n#define A ",
                                             "A",
                                             "<",
                                             "\xC2",
                                             "\xA0"};
  std::minstd_rand random(1);
  for (int round = 0; round < 3'000; ++round) {
    std::string bytes;
    for (int n = 0; n < 12; ++n) bytes += tokens[random() % tokens.size()];
    const std::string text = normal(bytes);
    REQUIRE(std::ranges::count(HeaderSet({dir.path()}, {}).resolve(text), '\n') == std::ranges::count(text, '\n'));
  }
}

}  // namespace
}  // namespace kiln::test
