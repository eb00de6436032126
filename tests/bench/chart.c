#include "bench/chart.h"

// Every target is at the same place, so a bar that crosses the line has met its own.
enum { LABEL_WIDTH = 430, TARGET_WIDTH = 120, LONGEST_BAR = 300, WIDTH = 900, TOP = 34, ROW = 26 };

static void draw_bar(GString *svg, const struct bar *bar, int y) {
    double margin = bar->lower_is_better ? bar->target / bar->ratio : bar->ratio / bar->target;
    g_autofree char *label = g_markup_escape_text(bar->label, -1);
    g_string_append_printf(svg,
                           "<text x='%d' y='%d' text-anchor='end'>%s</text>\n"
                           "<rect x='%d' y='%d' width='%.0f' height='16' fill='%s'/>\n"
                           "<text x='%d' y='%d'><tspan font-weight='bold'>%.2f×</tspan> (%s %g)</text>\n",
                           LABEL_WIDTH - 8, y + 13, label, LABEL_WIDTH, y,
                           MIN(margin * TARGET_WIDTH, LONGEST_BAR), margin >= 1 ? "#2b7bba" : "#d9822b",
                           LABEL_WIDTH + LONGEST_BAR + 10, y + 13, bar->ratio,
                           bar->lower_is_better ? "at most" : "at least", bar->target);
}

const char *chart_draw(const struct bar *bars, size_t count) {
    int bottom = TOP + (int)count * ROW;
    GString *svg = g_string_new(NULL);
    g_string_printf(svg,
                    "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
                    "font-size='13' fill='#222'>\n"
                    "<title>Measured ratios against their targets; longer is better</title>\n"
                    "<rect width='100%%' height='100%%' fill='white'/>\n",
                    WIDTH, bottom + 8);
    for (size_t i = 0; i < count; i++)
        draw_bar(svg, &bars[i], TOP + (int)i * ROW);
    int line = LABEL_WIDTH + TARGET_WIDTH;
    g_string_append_printf(svg,
                           "<path d='M%d %dV%d' stroke='#222' stroke-dasharray='4 3'/>\n"
                           "<text x='%d' y='%d' text-anchor='middle'>target (longer is better)</text>\n"
                           "</svg>\n",
                           line, TOP - 8, bottom, line, TOP - 14);
    return scope_own(g_string_free(svg, false), g_free);
}
