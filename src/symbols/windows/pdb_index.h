/* What a PDB says of its whole image, in its info and DBI streams. */
#pragma once

#include "symbols/windows/coff.h"
#include "symbols/windows/msf.h"

/* Where an object file's symbols and lines are. */
struct compiland_entry {
    uint16_t stream;
    uint32_t symbols_size;
    uint32_t old_lines_size;
    uint32_t lines_size;
    bool is_linker;
};

/* What one object file put in the image. */
struct contribution {
    struct span span;
    uint32_t compiland;
};

/* A zeroed one is empty. It points into the streams. */
struct pdb_index {
    struct pdb_identity identity;
    uint16_t machine;
    uint16_t symbol_stream;
    struct bytes strings;
    ARRAY(struct compiland_entry) compilands;
    ARRAY(struct contribution) contributions;
    /*
     * A tool may reorder an image after it is linked. Then `omap` leads from the image's addresses
     * to the linker's, which all else here uses.
     */
    struct bytes omap;
    coff_sections sections;
    bool is_managed; /* NGEN made it, for an image of .NET code; its sections have no names */
    struct arena arena;
};

pk_error *pdb_index_read(struct pdb_index *index, struct msf *msf, uint32_t image_size);
void pdb_index_deinit(struct pdb_index *index);

/* 0 if the code was added after linking. */
uint32_t pdb_index_linked_address(const struct pdb_index *index, uint32_t address);
/* NULL if there is no string there. */
const char *pdb_index_string(const struct pdb_index *index, uint32_t offset);
