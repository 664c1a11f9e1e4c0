/* Spells figures, cells, frames and captions. */
#include "output/report/words.h"

#include "query/wide_integer.h"

#include <math.h>
#include <stdio.h>

char *format_amount(enum cell_type type, double value, char *text)
{
    if (type == CELL_DURATION)
        return format_duration(value, text);
    double size = fabs(value);
    if (!(size < 1e18) || (type != CELL_BYTES && size != floor(size)))
        snprintf(text, QUANTITY_TEXT_SIZE, size >= 1 && size < 1e18 ? "%.2f" : "%.3g", value);
    else
        snprintf(text, QUANTITY_TEXT_SIZE, "%s%.29s", value < 0 ? "-" : "",
                 type == CELL_BYTES ? format_size((uint64_t)size, QUANTITY_ROOM)
                                    : format_count((uint64_t)size, QUANTITY_ROOM));
    return text;
}

/* Every digit, in groups of three if there is room for those. */
static void format_whole(const char *sign, __int128 value, char *text)
{
    char room[INTEGER_TEXT_SIZE];
    const char *digits = format_integer(value < 0 ? -value : value, room);
    size_t left = strlen(digits);
    bool is_grouped = left + left / 3 + 2 <= QUANTITY_TEXT_SIZE;
    text = stpcpy(text, value < 0 ? "-" : sign);
    while ((*text++ = *digits++)) {
        if (--left && left % 3 == 0 && is_grouped)
            *text++ = ',';
    }
}

char *format_figure(const struct aggregate *aggregate, struct amount amount, bool with_sign,
                    char *text)
{
    double value = amount_value(amount);
    bool has_unit = aggregate->type == CELL_DURATION || aggregate->type == CELL_BYTES;
    const char *sign = with_sign && value > 0 ? "+" : "";
    if (isnan(value))
        *text = 0;
    else if (aggregate->function == AGGREGATE_PERCENT)
        snprintf(text, QUANTITY_TEXT_SIZE, "%s%.1f%%", sign, value);
    else if (!amount.real && !has_unit && fabs(value) >= 0x1p53 && fabs(value) < 1e29)
        format_whole(sign, amount.integer, text);
    else
        snprintf(text, QUANTITY_TEXT_SIZE, "%s%.30s", sign,
                 format_amount(aggregate->type, value, QUANTITY_ROOM));
    return text;
}

static void drop_last_zeros(struct buffer *out)
{
    while (!out->failed && out->data[out->size - 1] == '0')
        out->size--;
    if (!out->failed && out->data[out->size - 1] == '.')
        out->size--;
}

static void append_decimal(struct buffer *out, double value, int decimals)
{
    buffer_printf(out, "%.*f", decimals, value);
    drop_last_zeros(out);
}

/* `unit` is a power of ten, and at most a second. */
static void append_in_unit(struct buffer *out, __int128 nanoseconds, uint32_t unit)
{
    buffer_append(out, "-", nanoseconds < 0);
    __int128 size = nanoseconds < 0 ? -nanoseconds : nanoseconds;
    append_integer(out, size / unit);
    /* The unit's leading 1 keeps the zeros after the point, and then becomes the point. */
    size_t point = out->size;
    append_unsigned(out, unit + (uint64_t)(size % unit));
    if (!out->failed)
        out->data[point] = '.';
    drop_last_zeros(out);
}

void append_exact_figure(struct buffer *out, const struct aggregate *aggregate,
                         struct amount amount)
{
    double value = amount_value(amount);
    if (!isfinite(value))
        return;
    if (aggregate->function == AGGREGATE_PERCENT)
        append_decimal(out, value, 4);
    else if (aggregate->type == CELL_DURATION && !amount.real)
        append_in_unit(out, amount.integer, 1000000);
    else if (aggregate->type == CELL_DURATION)
        append_decimal(out, value / 1e6, 6);
    else if (!amount.real)
        append_integer(out, amount.integer);
    else if (value == floor(value) && fabs(value) < 1e18)
        append_signed(out, (int64_t)value);
    else
        append_real(out, value, false);
}

bool append_exact_cell(struct buffer *out, enum cell_type type, union cell cell)
{
    if (type == CELL_TEXT || type == CELL_VALUE) {
        buffer_append_string(out, cell.text + (type == CELL_VALUE && *cell.text));
        return type == CELL_VALUE && *cell.text == TAG_NUMBER;
    }
    if (cell.number == NO_NUMBER)
        return true;
    if (type == CELL_ADDRESS)
        append_hex(out, cell.bits, 1);
    else if (type == CELL_REAL)
        append_real(out, cell.real, false);
    else if (type == CELL_TIME || type == CELL_DURATION)
        append_in_unit(out, cell.number, type == CELL_TIME ? 1000000000 : 1000000);
    else
        append_signed(out, cell.number);
    return type != CELL_ADDRESS;
}

void append_cell(struct buffer *out, const struct table_column *column, union cell cell)
{
    enum cell_type type = column->type;
    if ((column->cell == ROW_PID || column->cell == ROW_TID) && cell.number == -1)
        cell.number = NO_NUMBER; /* the trace does not give it */
    size_t start = out->size;
    if ((type == CELL_DURATION || type == CELL_BYTES) && cell.number != NO_NUMBER)
        buffer_append_string(out, format_amount(type, (double)cell.number, QUANTITY_ROOM));
    else
        append_exact_cell(out, type, cell);
    if (out->size == start)
        buffer_append_string(out, type == CELL_VALUE ? "(none)" : "?");
    else if (type == CELL_TIME)
        buffer_append_string(out, " s");
}

void append_frame_name(struct buffer *out, const struct group *frame)
{
    const char *function = frame->cells[0].text, *module = frame->cells[1].text;
    if (!function || *function)
        buffer_append_string(out, function ? function : "(no stack)");
    else
        buffer_printf(out, "%s%s?", module, *module ? "!" : "");
}

void append_label(struct buffer *out, const struct plan *plan, const struct group *group)
{
    if (!group->parent) {
        buffer_append_string(out, "all");
        return;
    }
    if (group->is_frame) {
        append_frame_name(out, group);
        return;
    }
    const struct table_column *key = &plan->keys[group->key];
    bool is_bare_number = key->type == CELL_INTEGER ||
                          (key->type == CELL_VALUE && *group->cells[0].text == TAG_NUMBER);
    if (is_bare_number && plan->key_count > 1)
        buffer_printf(out, "%s ", key->name);
    if (plan_level_size(plan, group->key) == 2 && key[1].cell != ROW_STACK &&
        key->type == CELL_TEXT && !*group->cells[0].text) {
        buffer_printf(out, "%s ", key->name);
        append_cell(out, &key[1], group->cells[1]);
        return;
    }
    append_cell(out, key, group->cells[0]);
    if (plan_level_size(plan, group->key) == 1 || group->cells[1].number == NO_NUMBER)
        return;
    bool is_line = strcmp(key[1].name, "line") == 0;
    buffer_append_string(out, is_line ? ":" : " (");
    append_cell(out, &key[1], group->cells[1]);
    buffer_append_string(out, is_line ? "" : ")");
}

void append_path(struct buffer *out, const struct group *frame, const char *separator)
{
    const struct group *frames[STACK_MAX_DEPTH + 1];
    size_t count = 0;
    for (const struct group *at = frame;
         at->parent && at->key == frame->key && count < COUNT_OF(frames); at = at->parent)
        frames[count++] = at;
    while (frame->cells[0].text && count--) {
        size_t start = out->size;
        append_frame_name(out, frames[count]);
        for (size_t i = start; *separator == ';' && i < out->size; i++)
            out->data[i] = out->data[i] == ';' ? ':' : out->data[i];
        buffer_append_string(out, count ? separator : "");
    }
}

bool is_whole_known(const struct result *result, enum side side)
{
    return !result->plan->aggregates[result->plan->measure].divisor || !result->row_count[side] ||
           amount_value(result->exact_whole[side]);
}

static void append_totals(struct buffer *out, const struct result *result, enum side side)
{
    const struct plan *plan = result->plan;
    const struct aggregate *measure = &plan->aggregates[plan->measure];
    double count = result->row_count[side];
    buffer_printf(out, "%s %s%s", format_amount(CELL_INTEGER, count, QUANTITY_ROOM),
                  plan->table->row_name, count == 1 ? "" : "s");
    if (count && measure->function != AGGREGATE_COUNT && is_whole_known(result, side))
        buffer_printf(out, ", %s",
                      format_figure(measure, result->exact_whole[side], false, QUANTITY_ROOM));
    /* A bare number has no unit to say what it is. */
    if (count && measure->function != AGGREGATE_COUNT && measure->type == CELL_INTEGER)
        buffer_printf(out, " %s", measure->heading);
}

void append_caption(struct buffer *out, const struct report *report)
{
    const struct result *result = report->result;
    if (!report->repeats_totals) {
        append_totals(out, result, SIDE_NEW);
        if (result->options.base) {
            buffer_append_string(out, ", against ");
            append_totals(out, result, SIDE_BASE);
            buffer_append_string(out, result->pairing ? result->pairing : "");
        }
        if (report->idle_count)
            buffer_printf(out, "; without %s idle",
                          format_count(report->idle_count, QUANTITY_ROOM));
    }
    bool tells_of_cuts = result->plan->has_tree || (result->cut_count && !report->repeats_totals);
    if (!tells_of_cuts || !result->row_count[SIDE_NEW])
        return;
    buffer_append_string(out, report->repeats_totals ? "" : "; ");
    if (!result->cut_count) {
        buffer_append_string(out, "no stack is incomplete");
        return;
    }
    /* One long wait or large block counts for more than many small ones. */
    enum cell_type type = result->plan->aggregates[result->plan->measure].type;
    double whole = amount_value(result->exact_whole[SIDE_NEW]);
    bool is_weighed = (type == CELL_DURATION || type == CELL_BYTES) && whole > 0;
    double share = 100 * (is_weighed ? result->cut_measure / whole
                                     : result->cut_count / result->row_count[SIDE_NEW]);
    buffer_printf(out, "%s%.1f%% of %s", share < 0.1 ? "under " : "", MAX(share, 0.1),
                  !is_weighed          ? "stacks are incomplete"
                  : type == CELL_BYTES ? "the bytes have incomplete stacks"
                                       : "the time has incomplete stacks");
}
