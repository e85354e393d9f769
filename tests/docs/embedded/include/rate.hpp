#pragma once

constexpr int rate = 7;
