#pragma once

#include "trainer/engine/engine.h"

/* Replaces one entry in the op table of an engine of that precision. False if there is no such fault. */
bool plant_fault_f32(Engine *engine, const char *fault);
bool plant_fault_f64(Engine *engine, const char *fault);
