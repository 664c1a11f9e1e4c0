/* The input is a PDB file. The start of each of its sections is named. */
#include "symbols/windows/pdb.h"
#include "target.h"

static void name_address(struct pdb *pdb, uint32_t address)
{
    struct code_place places[CODE_MAX_PLACES];
    struct code_names names;
    error_destroy(pdb_name(pdb, address, places, &names));
    REQUIRE(names.count <= CODE_MAX_PLACES &&
            (!names.count || names.section || pdb->index.is_managed));
    for (size_t i = 0; i < names.count; i++) {
        REQUIRE(names.places[i].function && strlen(names.places[i].function) < 2 << 20);
        REQUIRE(names.places[i].file ? strlen(names.places[i].file) < pdb->msf.file.size
                                     : !names.places[i].line);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pdb pdb;
    pk_error *error = pdb_init(&pdb, bytes_of(data, size), "input", 0);
    for (size_t i = 0; !error && i < MIN(pdb.index.sections.count, 8); i++) {
        for (uint32_t offset = 0; offset < 0x200; offset += 11)
            name_address(&pdb, (i ? pdb.index.sections.items[i - 1].span.start : 0) + offset);
    }
    error_destroy(error);
    pdb_deinit(&pdb);
    return 0;
}
