/* The lists that choose classes and serials, and the variables that bring them to a program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Programs have these names built in. */
#define PK_REFS_CLASSES_VARIABLE "PIKES_REFS"
#define PK_REFS_OBJECTS_VARIABLE "PIKES_REFS_OBJECTS"

/* Names with * and ?, between commas that are outside <>. An empty list has every class. */
bool pk_classes_have(const char *list, const char *name);

/* "1,37-42". An empty list has every serial. Nothing after a mistake counts. */
bool pk_serials_have(const char *list, uint64_t serial);
bool pk_serials_are_valid(const char *list);
