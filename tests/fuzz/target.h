/* What the fuzz targets share. A target aborts when something that must hold does not. */
#pragma once

#include "output/printer.h"

#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes to nowhere, in one of the formats. */
struct printer *fuzz_printer(size_t choice);
/* The path of a file with that content, until the next call. */
const char *fuzz_file(struct bytes content);
/* Reads the bytes as a trace file, and prints and counts its events. */
void fuzz_read_trace(struct bytes content);
