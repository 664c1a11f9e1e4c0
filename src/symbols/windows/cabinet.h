/* Expands the compressed files of symbol stores, such as shop.pd_, which are cabinets. */
#pragma once

#include "base/error.h"

/* Writes the cabinet's first file to the path `to`. `origin` is for errors. */
pk_error *cabinet_expand(const char *path, const char *origin, const char *to);
