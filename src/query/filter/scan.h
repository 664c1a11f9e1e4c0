/* The words, numbers and strings of a filter's text. */
#pragma once

#include "query/filter/tree.h"

/* `at` never rests on white space. */
struct scanner {
    const char *text;
    const char *at;
    const char *token_end; /* of the last thing taken */
    struct arena *arena;
};

void scanner_init(struct scanner *in, const char *text, struct arena *arena);
/* A usage error that says where `place` is. */
pk_error *scanner_error(const struct scanner *in, const char *place, const char *format, ...)
    PRINTF(3, 4) RETURNS_ERROR;

#ifdef __clang_analyzer__
#define scanner_error(...) error_not_null(scanner_error(__VA_ARGS__))
#endif

bool scanner_sees(const struct scanner *in, const char *symbol);
bool scanner_take(struct scanner *in, const char *symbol);
/* Sets *out to NULL if no word comes next. */
pk_error *scanner_word(struct scanner *in, const char **out);
/* A number or a quoted string. *out is missing if neither comes next. */
pk_error *scanner_literal(struct scanner *in, struct operand *out);
