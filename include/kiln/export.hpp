#pragma once

/// Marks a name that libkiln.so exports.
#define KILN_API __attribute__((visibility("default")))
