#pragma once

constexpr int scale = 10;
