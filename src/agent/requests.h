/* Puts a question to an agent's probe. */
#pragma once

#include "wire/requests.h"

/*
 * `write` fills in the request at an index. It waits for the answer for as long as the recorder
 * shows signs of life, and gives whether that was yes. It works in the child of a vfork too.
 */
bool pk_request(struct pk_requests *requests, void (*write)(int index, const void *context),
                const void *context) __attribute__((visibility("hidden")));
