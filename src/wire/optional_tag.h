/* A field's tag in TraceLogging's metadata, with which a payload may end just before that field. */
#pragma once

#define PK_OPTIONAL_TAG "\xf0\xeb\xef\x70"
