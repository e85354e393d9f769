#pragma once

// KILN_DETAIL_FOR_EACH(macro, a, b) is macro(a) macro(b), for up to 256 items. A macro can't call itself, so each step
// leaves the next call unexpanded, and the nested SCAN macros go over the result often enough to finish.
#define KILN_DETAIL_FOR_EACH(macro, ...) __VA_OPT__(KILN_DETAIL_SCAN_256(KILN_DETAIL_STEP(macro, __VA_ARGS__, )))
#define KILN_DETAIL_STEP(macro, first, ...) \
  macro(first) __VA_OPT__(KILN_DETAIL_NEXT_STEP KILN_DETAIL_CALL(macro, __VA_ARGS__))
#define KILN_DETAIL_NEXT_STEP() KILN_DETAIL_STEP
#define KILN_DETAIL_CALL ()

#define KILN_DETAIL_SCAN_256(...) \
  KILN_DETAIL_SCAN_64(KILN_DETAIL_SCAN_64(KILN_DETAIL_SCAN_64(KILN_DETAIL_SCAN_64(__VA_ARGS__))))
#define KILN_DETAIL_SCAN_64(...) \
  KILN_DETAIL_SCAN_16(KILN_DETAIL_SCAN_16(KILN_DETAIL_SCAN_16(KILN_DETAIL_SCAN_16(__VA_ARGS__))))
#define KILN_DETAIL_SCAN_16(...) \
  KILN_DETAIL_SCAN_4(KILN_DETAIL_SCAN_4(KILN_DETAIL_SCAN_4(KILN_DETAIL_SCAN_4(__VA_ARGS__))))
#define KILN_DETAIL_SCAN_4(...) KILN_DETAIL_SCAN(KILN_DETAIL_SCAN(KILN_DETAIL_SCAN(KILN_DETAIL_SCAN(__VA_ARGS__))))
#define KILN_DETAIL_SCAN(...) __VA_ARGS__
