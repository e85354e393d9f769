# out=FOLDER contexts=FOLDER programs="page.name ..." awk -f extract_blocks.awk PAGE.md...
# Writes each named block to `out`, and pages.cpp, which includes the pages' contexts. See CMakeLists.txt.

function refuse(where, message) {
  print where ": error: " message > "/dev/stderr"
  failed = 1
}

function write(name, text) {
  printf "%s", text > (ENVIRON["out"] "/" name)
  close(ENVIRON["out"] "/" name)
}

function begin_page(    line) {
  if (fence) refuse(where, "this block has no end")
  fence = ""
  page = tolower(FILENAME)
  sub(/.*\//, "", page)
  sub(/\.md$/, "", page)
  gsub(/-/, "_", page)
  context = ENVIRON["contexts"] "/" page ".cpp"
  if ((getline line < context) <= 0) return
  unity = unity "#include \"" context "\"\n"
  do {
    if (sub(/^#include "/, "", line) && sub(/\.(inc|text)".*/, "", line)) included[line] = 1
  } while ((getline line < context) > 0)
  close(context)
}

function is_program(id) { return index(" " ENVIRON["programs"] " ", " " id " ") }

function end_block(    id, program) {
  if (tolower(language) ~ /^(c|cc|cpp|cxx|c\+\+|h|hpp|cu|cuda)$/ && language != "cpp") {
    return refuse(where, "write this block's language as cpp")
  }
  if (language == "cpp" ? name == "foreign" : language != "text" || name == "") return
  if (name !~ /^[a-z][a-z0-9_]*$/) {
    return refuse(where, "nothing compiles this block. Name it, as in ```cpp my_name: see tests/docs/CMakeLists.txt")
  }
  id = page "." name
  if (id in place) return refuse(where, "the name " name " is taken, at " place[id])
  place[id] = where

  program = id
  if (language == "cpp" && is_program(id)) {
    write(id ".cpp", origin body)
  } else if (language == "text" && sub(/_output$/, "", program) && is_program(program)) {
    write(id ".txt", body)
  } else if (body ~ /int main\(/) {
    refuse(where, "add " id " to the programs in tests/docs/CMakeLists.txt")
  } else if (id in included) {
    write(id ".inc", origin body)
    write(id ".text", "R\"manual(" (language == "cpp" ? origin : "") body ")manual\"\n")
  } else {
    refuse(where, "nothing uses this block. Include " id ".inc or " id ".text in " context)
  }
}

FNR == 1 { begin_page() }

fence && $1 == fence && NF == 1 {
  end_block()
  fence = ""
  next
}

fence { body = body $0 "\n" }

!fence && match($1, /^(```+|~~~+)/) {
  fence = substr($1, 1, RLENGTH)
  split(substr($0, index($0, fence) + length(fence)), words)
  language = words[1]
  name = words[2]
  body = ""
  where = FILENAME ":" FNR
  origin = "#line " (FNR + 1) " \"" FILENAME "\"\n"
}

END {
  if (fence) refuse(where, "this block has no end")
  for (left = split(ENVIRON["programs"], programs); left > 0; --left) {
    if (!(programs[left] in place)) {
      refuse("tests/docs/CMakeLists.txt", "no page shows the program " programs[left])
    } else if (!((programs[left] "_output") in place)) {
      refuse(place[programs[left]], "the page doesn't say what this program prints")
    }
  }
  if (failed) exit 1
  write("pages.cpp", unity)
}
