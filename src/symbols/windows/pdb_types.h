/* What pikes needs of a PDB's types: the names of inlined functions, and enums. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "symbols/windows/msf.h"

struct type_stream {
    bool is_read;
    uint32_t first_number;
    struct cursor records;
    ARRAY(uint32_t) offsets;
};

/* A zeroed one is ready to use. */
struct pdb_types {
    struct type_stream types;
    struct type_stream ids;
    struct map names; /* by id */
    struct arena arena;
};

void pdb_types_deinit(struct pdb_types *types);

/* The name with its class or namespace, or NULL if the id is not that of a function. */
pk_error *pdb_types_function(struct pdb_types *types, struct msf *msf, uint32_t id,
                             const char **out);

struct enum_visitor {
    bool (*wants)(void *context, const char *name);
    pk_error *(*add)(void *context, const char *name, uint64_t value); /* to the last one wanted */
    void *context;
};

/* An enum in a namespace or class is offered with that and then without. */
pk_error *pdb_types_enums(struct pdb_types *types, struct msf *msf,
                          const struct enum_visitor *visitor);
