# shellcheck shell=bash
# What the scripts here share. Each works in a new folder, `work`, outside the checkout and with a space in its name.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
work=$(realpath "$(mktemp -d -t 'kiln test.XXXXXX')")
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

unset "${!KILN_@}" DESTDIR
export KILN_DEVICE=cpu KILN_CACHE_DIR=$work/cache

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

# quietly COMMAND...: shows what it printed only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$*"$'\n'"$output"
}

# prints TEXT COMMAND...: it must succeed, and print the text.
prints() {
  local output
  output=$("${@:2}" 2>&1) || fail "${*:2}"$'\n'"$output"
  [[ $output == *"$1"* ]] || fail "${*:2} didn't print \"$1\":"$'\n'"$output"
}

# refuses TEXT COMMAND...: it must fail, and print the text, however that is wrapped.
refuses() {
  local output
  if output=$("${@:2}" 2>&1); then fail "${*:2} succeeded:"$'\n'"$output"; fi
  [[ $(tr -s '\n ' ' ' <<<"$output") == *"$1"* ]] || fail "${*:2} didn't print \"$1\":"$'\n'"$output"
}

# runs PROGRAM FOLDER: from an empty cache the consumer gives the right results, with all of kiln from the folder.
runs() {
  rm -rf "$KILN_CACHE_DIR"
  prints "heat=3 embedded=42 compiles=2" "$1" run "$2"
}

# warms COMMAND: the kiln command builds for the CPU what the consumer recorded in run.jsonl.
warms() {
  rm -rf "$KILN_CACHE_DIR"
  prints "cpu: 2 built, 0 already there, 0 failed" "$1" warm --arch cpu "$work/run.jsonl"
}
