/* A record as the XML that Windows shows for it. */
#pragma once

#include "base/buffer.h"
#include "trace/evtx/binary_xml.h"

/* Appends what is inside the root, on one line. It is well-formed, whatever the record holds. */
void evtx_append_xml(struct buffer *out, const struct node *root);
