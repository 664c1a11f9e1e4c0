/* The records that a PDB's symbols and types are made of. */
#pragma once

#include "base/cursor.h"

enum codeview_kind {
    S_ANNOTATION = 0x1019,
    S_THUNK32 = 0x1102,
    S_PUB32 = 0x110e,
    S_LPROC32 = 0x110f,
    S_GPROC32 = 0x1110,
    S_SEPCODE = 0x1132,
    S_COFFGROUP = 0x1137,
    S_LPROC32_ID = 0x1146,
    S_GPROC32_ID = 0x1147,
    S_INLINESITE = 0x114d,
    S_INLINESITE_END = 0x114e,
    S_INLINESITE2 = 0x115d,
    LF_FIELDLIST = 0x1203,
    LF_INDEX = 0x1404,
    LF_ENUMERATE = 0x1502,
    LF_CLASS = 0x1504,
    LF_STRUCTURE = 0x1505,
    LF_UNION = 0x1506,
    LF_ENUM = 0x1507,
    LF_INTERFACE = 0x1519,
    LF_FUNC_ID = 0x1601,
    LF_MFUNC_ID = 0x1602,
    LF_STRING_ID = 0x1605,
    LF_CLASS2 = 0x1608,
    LF_STRUCTURE2 = 0x1609,
};

static inline bool codeview_is_procedure(uint16_t kind)
{
    return kind == S_GPROC32 || kind == S_LPROC32 || kind == S_GPROC32_ID || kind == S_LPROC32_ID;
}

struct codeview_record {
    uint16_t kind;
    struct cursor body;
};

static inline pk_error *codeview_next(struct cursor *in, struct codeview_record *out)
{
    uint16_t size;
    TRY(CURSOR_READ(in, &size));
    TRY(cursor_split(in, size, &out->body));
    return CURSOR_READ(&out->body, &out->kind);
}

/* Skips the padding to a multiple of 4 bytes, which the last item may lack. */
static inline void codeview_align(struct cursor *in)
{
    size_t padding = -(size_t)(in->at - in->start) & 3;
    in->at += MIN(padding, cursor_left(in));
}
