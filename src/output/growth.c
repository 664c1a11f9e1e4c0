/* Says which figures grew past their bounds, and for which of those noise may be the cause. */
#include "output/growth.h"

#include "base/escape.h"
#include "base/text.h"

enum {
    MOST_LINES = 10
};

static void append_finding(struct buffer *out, const struct growth_finding *finding)
{
    buffer_append_string(out, finding->is_proven ? "Grew: " : "Within noise: ");
    if (finding->bound->percentile)
        terminal_printf(out, "p%g of %s, from %s to %s", finding->bound->percentile, finding->name,
                        format_duration(finding->before, (char[QUANTITY_TEXT_SIZE]){0}),
                        format_duration(finding->now, (char[QUANTITY_TEXT_SIZE]){0}));
    else
        terminal_printf(out, "the share of %s%s, from %.1f%% to %.1f%%", finding->name,
                        finding->is_self ? " itself" : " with what it calls", 100 * finding->before,
                        100 * finding->now);
    terminal_printf(out, "; the bound is %s\n", finding->bound->text);
}

static void append_bound(struct buffer *out, const struct growth *growth,
                         const struct growth_bound *bound)
{
    size_t count = 0;
    for (size_t i = 0; i < growth->findings.count; i++) {
        if (growth->findings.items[i].bound == bound && count++ < MOST_LINES)
            append_finding(out, &growth->findings.items[i]);
    }
    if (count > MOST_LINES)
        buffer_printf(out, "%zu more, which a report in JSON lists\n", count - MOST_LINES);
    else if (!count && bound->compared)
        terminal_printf(out, "Within the bound %s: %s %s%s\n", bound->text,
                        format_count(bound->compared, (char[QUANTITY_TEXT_SIZE]){0}),
                        bound->percentile ? "region name" : "function",
                        bound->compared == 1 ? "" : "s");
    else if (!count)
        terminal_printf(out, "Not checked: %s: %s\n", bound->text,
                        bound->percentile ? "no such region is on both sides"
                                          : "a side has no samples, or no such function");
}

void growth_append_lines(struct buffer *out, const struct growth *growth)
{
    for (size_t i = 0; i < growth->bounds.count; i++)
        append_bound(out, growth, &growth->bounds.items[i]);
}

static void put_finding(struct json *out, const struct growth_finding *finding)
{
    double scale = finding->bound->percentile ? 1e-6 : 100;
    put_object(out, NULL);
    put_text(out, "name", finding->name);
    put_text(out, "figure",
             finding->bound->percentile ? "ms"
             : finding->is_self         ? "self"
                                        : "inclusive");
    put_real(out, "base", finding->before * scale);
    put_real(out, "new", finding->now * scale);
    put_real(out, "least_growth", finding->least_growth * scale);
    put_bool(out, "fails", finding->is_proven);
    end_object(out);
}

void growth_put(struct json *out, const char *key, const struct growth *growth)
{
    put_array(out, key);
    for (size_t i = 0; i < growth->bounds.count; i++) {
        const struct growth_bound *bound = &growth->bounds.items[i];
        put_object(out, NULL);
        put_text(out, "bound", bound->text);
        put_unsigned(out, "compared", bound->compared);
        put_array(out, "past");
        for (size_t k = 0; k < growth->findings.count; k++) {
            if (growth->findings.items[k].bound == bound)
                put_finding(out, &growth->findings.items[k]);
        }
        end_array(out);
        end_object(out);
    }
    end_array(out);
}
