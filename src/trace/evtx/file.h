/* The layout of an .evtx file: a header, and chunks of records that share names and templates. */
#pragma once

#include "base/cursor.h"
#include "trace/evtx/binary_xml.h"
#include "trace/stream.h"

#define EVTX_FILE_MAGIC "ElfFile"
#define EVTX_CHUNK_MAGIC "ElfChnk"

enum {
    EVTX_MAGIC_SIZE = 8, /* with the NUL */
    EVTX_HEADER_SIZE = 4096,
    EVTX_CHUNK_SIZE = 65536,
    EVTX_CHUNK_HEADER_SIZE = 512,
    EVTX_RECORD_HEADER_SIZE = 24, /* a mark, its size, its number and when it was written */
    EVTX_RECORD_TRAILER_SIZE = 4, /* its size again */
    EVTX_CACHED_CHUNKS = 8,
};

enum record_reading {
    READ_ALONE,
    READ_BORROWING, /* with the templates of sound chunks, where they have them */
    READ_BARE,      /* and where none has, without */
};

struct record_place {
    uint64_t chunk;  /* the offset in the file */
    uint32_t offset; /* in the chunk */
    uint16_t size;
    uint16_t reading;
};

struct cached_chunk {
    uint64_t offset;
    uint64_t last_use;
    struct buffer content;
};

/* Zeroed and given its first three members, it is ready to use. */
struct evtx_file {
    struct trace_file input;
    struct read_context *context;
    struct trace_summary *summary;
    unsigned warning_count;
    struct document document;
    struct cached_chunk cache[EVTX_CACHED_CHUNKS];
    uint64_t uses;
    struct template_lender lender;
    struct map templates; /* by id: where a sound chunk has each */
    struct map lenders;   /* by offset: copies of the chunks that have lent one */
    struct arena arena;
};

void evtx_file_deinit(struct evtx_file *file);
/* Marks the file as damaged. The text follows "FILE: ". */
void evtx_file_warn(struct evtx_file *file, const char *format, ...) PRINTF(2, 3);
/* Warns of a record that cannot be read, unless memory ran out or the system failed. */
pk_error *evtx_file_skip_record(struct evtx_file *file, pk_error *error);

/* As much of the chunk as the file has. It lasts until the next call. */
pk_error *evtx_file_chunk(struct evtx_file *file, uint64_t offset, struct cursor *out);
/* Fills `document`, and gives the time of the record's event. */
pk_error *evtx_file_record(struct evtx_file *file, struct record_place place, int64_t *time);
/* Lets other chunks borrow the templates that the record just read has defined. */
pk_error *evtx_file_offer_templates(struct evtx_file *file, uint64_t chunk);
