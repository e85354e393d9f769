#pragma once

constexpr int offset = 2;
