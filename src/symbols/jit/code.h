/* What a process's perf map and jitdump file say of the code that it has generated. */
#pragma once

#include "symbols/jit/functions.h"
#include "symbols/module_symbols.h"

struct jit_code;

/* `dump_path` is NULL if it is not known. It and the search must outlive the result. */
pk_error *jit_code_create(uint32_t pid, const char *dump_path, const struct symbol_search *search,
                          struct jit_code **out);
void jit_code_destroy(struct jit_code **address);

/* Reads what the files have gained. Files that are missing or damaged are no error. */
pk_error *jit_code_update(struct jit_code *code);

/*
 * Code may replace other code. The first at an address has the version 1, and 0 asks for the
 * newest. *out is NULL if there is none, and lasts until the next update.
 */
pk_error *jit_code_find(struct jit_code *code, uint64_t address, uint64_t version,
                        const struct jit_function **out);
/* The version that was there at a time on CLOCK_MONOTONIC, or 0 if that is not known. */
pk_error *jit_code_version(struct jit_code *code, uint64_t address, uint64_t time, uint64_t *out);

/* Whether it is named as a jitdump file, which its runtime maps so that profilers learn of it. */
bool jit_is_dump_path(const char *path);
