#pragma once

/// Marks what the shared library exports.
#define KILN_API __attribute__((visibility("default")))
