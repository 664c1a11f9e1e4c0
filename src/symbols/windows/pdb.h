/* Names addresses from a PDB file, reading only the parts that they need. */
#pragma once

#include "base/buffer.h"
#include "schema/stack.h"
#include "symbols/windows/pdb_index.h"
#include "symbols/windows/pdb_types.h"

/* It points into the file's bytes, which must outlive it. */
struct pdb {
    struct msf msf;
    struct pdb_index index;
    struct pdb_types types;
    struct compiland **compilands; /* each is NULL until it is read */
    uint32_t linker;               /* its compiland, or their count */
    named_spans publics;
    bool has_read_publics;
    struct buffer name;
};

/* `image_size` is 0 if it is not known. Call pdb_deinit also if it fails. */
pk_error *pdb_init(struct pdb *pdb, struct bytes file, const char *path, uint32_t image_size);
void pdb_deinit(struct pdb *pdb);

/*
 * `address` is an RVA. *out uses `places`, and is valid until the next call. A damaged part gives
 * an error once, and after that what could be read of it.
 */
pk_error *pdb_name(struct pdb *pdb, uint32_t address, struct code_place places[CODE_MAX_PLACES],
                   struct code_names *out);
/* From the public symbols alone, by the linker's address. It leaves *out if none has the address.
 */
pk_error *pdb_public_name(struct pdb *pdb, uint32_t address, const char **out);
