/* Reads the MOF classes that describe a classic provider's events into the schema model. */
#pragma once

#include "schema/manifest.h"

/*
 * Each class GUID becomes a provider, whose events have their type as both id and opcode. As with a
 * manifest, whatever is wrong with the content is in `problems`.
 */
pk_error *mof_parse(struct bytes text, const char *path, struct arena *arena, struct manifest *out);
