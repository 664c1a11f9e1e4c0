/* Names generated code. A module's `stamp` tells which version of the code it stands for. */
#include "symbols/jit/code.h"

struct jit_symbols {
    struct module_symbols base;
    struct jit_code *code;
    bool is_recording;
    struct code_place place;
};

static struct code_place place_of(const struct jit_function *function, uint64_t address)
{
    const struct jit_line *best = NULL;
    for (size_t i = 0; i < function->line_count; i++) {
        const struct jit_line *line = &function->lines[i];
        if (line->offset <= address - function->start && (!best || line->offset >= best->offset))
            best = line;
    }
    return (struct code_place){.function = function->name,
                               .file = best ? best->file : NULL,
                               .line = best ? best->line : 0};
}

static pk_error *name(struct module_symbols *base, uint64_t address, struct code_names *out)
{
    struct jit_symbols *symbols = CONTAINER_OF(base, struct jit_symbols, base);
    const struct jit_function *function;
    if (symbols->is_recording)
        TRY(jit_code_update(symbols->code));
    address += base->asked->bias;
    TRY(jit_code_find(symbols->code, address, base->asked->stamp, &function));
    if (function) {
        symbols->place = place_of(function, address);
        *out = (struct code_names){.places = &symbols->place, .count = 1};
    }
    return NULL;
}

static void destroy(struct module_symbols *base)
{
    struct jit_symbols *symbols = CONTAINER_OF(base, struct jit_symbols, base);
    jit_code_destroy(&symbols->code);
    free(symbols);
}

pk_error *jit_symbols_open(const struct code_module *module, struct symbol_search *search,
                           struct module_symbols **out)
{
    struct jit_symbols *symbols = malloc(sizeof *symbols);
    TRY_ALLOC(symbols);
    *symbols = (struct jit_symbols){.base = {.name = name, .destroy = destroy},
                                    .is_recording = search->is_recording};
    *out = &symbols->base;
    TRY(jit_code_create(module->pid, module->debug_name, search, &symbols->code));
    return jit_code_update(symbols->code);
}
