/* Turns what a record has besides <System> into a list of fields and a payload for them. */
#pragma once

#include "base/buffer.h"
#include "trace/evtx/binary_xml.h"

enum {
    LOG_POINTER_SIZE = 8 /* in the payload, whatever the record has */
};

struct log_field {
    struct bytes name; /* in UTF-16; empty for the strings of a classic source */
    /* These have no padding, so that they can be part of a key. */
    struct field_shape {
        uint8_t in;
        bool is_array;
        /* Which of its manifest's fields it stands for, from 1; or 0. */
        uint16_t insertion;
    } shape;
};

/* Start it zeroed, and use it for record after record. */
struct log_fields {
    ARRAY(struct log_field) list;
    struct buffer payload;
    size_t message;    /* from 1: the field with the text that a forwarder rendered; or 0 */
    bool is_undecoded; /* Windows could not decode the payload, and kept it in `raw` */
    struct bytes raw;
    uint16_t insertions;
};

void log_fields_deinit(struct log_fields *fields);
pk_error *log_fields_read(struct log_fields *fields, const struct node *root);
