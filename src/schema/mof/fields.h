/* Turns the properties of a MOF class into fields. */
#pragma once

#include "schema/mof/classes.h"

/* The fields that have maps, which a provider must list. */
typedef ARRAY(struct schema_field *) mapped_fields;

/*
 * With those that it inherits, in the order of WmiDataId. They end before the first whose layout
 * is not known, which is a problem.
 */
pk_error *mof_fields(struct mof *mof, const struct mof_class *class, mapped_fields *mapped,
                     struct schema_fields *out);
