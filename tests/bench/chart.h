// The chart of measured ratios against their targets.
#pragma once

#include "support/test.h"

struct bar {
    const char *label;
    double ratio, target;
    bool lower_is_better;
};

// An SVG document, owned by the scope.
const char *chart_draw(const struct bar *bars, size_t count);
