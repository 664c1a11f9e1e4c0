/* Compiles rows into steps, and caches them. */
#include "unwind/step.h"

#include "base/macros.h"
#include "unwind/expression.h"
#include "unwind/thunks.h"
#include "wire/atomic.h"
#include "wire/hash.h"

_Static_assert(sizeof(struct pk_step) == sizeof(uint64_t), "a step is stored as one word");

/* Matches "fp + offset", followed by a load if that is asked for. */
static bool is_relative_to_fp(struct pk_scan in, bool with_load, int64_t *offset)
{
    if (pk_scan_unsigned(&in, 1) != PK_OP_REGISTER_PLUS + PK_FP)
        return false;
    *offset = (int64_t)pk_scan_sleb(&in);
    return (!with_load || pk_scan_unsigned(&in, 1) == PK_OP_DEREF) && !pk_scan_has_more(&in) &&
           !in.failed;
}

static bool is_realigned(const struct pk_tables *tables, const struct pk_places *places,
                         int64_t *cfa_offset)
{
    int64_t fp_offset;
    return places->cfa.kind == PK_IS_EXPRESSION && places->saved[PK_FP].kind == PK_AT_EXPRESSION &&
           is_relative_to_fp(pk_place_expression(tables, places->cfa), true, cfa_offset) &&
           is_relative_to_fp(pk_place_expression(tables, places->saved[PK_FP]), false,
                             &fp_offset) &&
           !fp_offset;
}

static bool compile_place(struct pk_place place, int16_t *offset)
{
    *offset = (int16_t)place.offset;
    return place.kind == PK_UNCHANGED ||
           (place.kind == PK_AT_OFFSET && *offset && *offset == place.offset);
}

static bool is_thunk(const struct pk_row *row)
{
    const size_t size = sizeof PK_THUNK_RULE_START - 1;
    struct pk_place place = row->places.saved[row->return_column];
    if (place.kind != PK_AT_EXPRESSION)
        return false;
    struct pk_scan rule = pk_place_expression(row->tables, place);
    return (size_t)(rule.end - rule.at) > size && memcmp(rule.at, PK_THUNK_RULE_START, size) == 0;
}

static NOINLINE struct pk_step compile(const struct pk_tables *tables, uint64_t address)
{
    static const struct pk_step by_row = {PK_STEP_BY_ROW};
    struct pk_row row;
    if (!pk_row_find(tables, address, &row))
        return (struct pk_step){PK_STEP_UNKNOWN};
    const struct pk_places *places = &row.places;
    if (places->saved[row.return_column].kind == PK_UNDEFINED)
        return (struct pk_step){PK_STEP_OUTERMOST};

    struct pk_bounds all;
    if (is_thunk(&row) && pk_tables_find_function(tables, address, &all))
        return (struct pk_step){PK_STEP_THUNK, (int32_t)((address - all.start) / PK_THUNK_SIZE)};

    struct pk_step step = {0};
    int64_t offset = places->cfa.offset;
    if (row.is_signal_frame || row.return_column != PK_LINK || places->saved[PK_SP].kind ||
        !compile_place(places->saved[PK_LINK], &step.return_offset))
        return by_row;
    if (is_realigned(row.tables, places, &offset))
        step.kind = PK_STEP_REALIGNED;
    else if (places->cfa.kind != PK_IN_REGISTER ||
             (places->cfa.number != PK_SP && places->cfa.number != PK_FP) ||
             !compile_place(places->saved[PK_FP], &step.fp_offset))
        return by_row;
    else
        step.kind = places->cfa.number == PK_SP ? PK_STEP_FROM_SP : PK_STEP_FROM_FP;
    step.cfa_offset = (int32_t)offset;
    return step.cfa_offset == offset ? step : by_row;
}

struct pk_step pk_step_find(struct pk_step_cache *cache, uint32_t file,
                            const struct pk_tables *tables, uint64_t address)
{
    if (!cache || address > UINT32_MAX)
        return compile(tables, address);
    uint64_t key = pk_hash_word(0, (uint64_t)file << 32 | address), word;
    bool is_new = LOAD_RELAXED(&cache->first_misses) < PK_STEP_WAYS << PK_STEP_FIRST_SET_BITS;
    __auto_type set =
        cache->sets[key >> (64 - (is_new ? PK_STEP_FIRST_SET_BITS : PK_STEP_SET_BITS))];
    struct pk_step step;
    size_t way = 0;
    for (; way < PK_STEP_WAYS && (word = LOAD_RELAXED(&set[way].step)); way++) {
        memcpy(&step, &word, sizeof step);
        if ((LOAD_RELAXED(&set[way].proof) ^ word) == key)
            return step;
    }
    step = compile(tables, address);
    if (is_new)
        ADD(&cache->first_misses, 1);
    way = way < PK_STEP_WAYS ? way : key % PK_STEP_WAYS;
    STORE_RELAXED(&set[way].proof, key ^ load_u64(&step));
    STORE_RELAXED(&set[way].step, load_u64(&step));
    return step;
}
