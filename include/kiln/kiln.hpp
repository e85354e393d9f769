#pragma once

#include <kiln/adapt.hpp>
#include <kiln/annotations.hpp>
#include <kiln/buffer.hpp>
#include <kiln/device.hpp>
#include <kiln/engine.hpp>
#include <kiln/error.hpp>
#include <kiln/frozen.hpp>
#include <kiln/kernel.hpp>
#include <kiln/launch.hpp>
#include <kiln/options.hpp>
#include <kiln/plan.hpp>
#include <kiln/range.hpp>
#include <kiln/record.hpp>
#include <kiln/space.hpp>
#include <kiln/stream.hpp>
