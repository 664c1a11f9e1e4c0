/* Takes WPP's formats from a PDB, as tracepdb does. */
#pragma once

#include "schema/wpp/formats.h"

struct pdb;

/* A fault costs only its own message or part of the file. The error is of the first. */
pk_error *wpp_formats_add_pdb(struct wpp_formats *formats, struct pdb *pdb);
