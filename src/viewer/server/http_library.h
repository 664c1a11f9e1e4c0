/* libmicrohttpd, loaded on first use: linking it would load GnuTLS at every start of the tool. */
#pragma once

#include "base/error.h"

#include <microhttpd.h>

#define HTTP_FUNCTIONS(each)                                                                       \
    each(start_daemon) each(stop_daemon) each(lookup_connection_value) each(get_connection_values) \
        each(create_response_from_buffer) each(add_response_header) each(queue_response)           \
            each(destroy_response)

struct http_library {
#define DECLARE(name) __typeof__(MHD_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    HTTP_FUNCTIONS(DECLARE)
#undef DECLARE
};

pk_error *http_library_load(struct http_library *out);
