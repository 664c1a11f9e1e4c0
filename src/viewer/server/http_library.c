/* Loads libmicrohttpd. */
#include "viewer/server/http_library.h"

#include <dlfcn.h>
#include <stdbool.h>

pk_error *http_library_load(struct http_library *out)
{
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return error_new("the viewer needs libmicrohttpd (Debian: libmicrohttpd12): %s", dlerror());
    bool is_whole = true;
#define FIND(name) is_whole &= (out->name = dlsym(library, "MHD_" #name)) != NULL;
    HTTP_FUNCTIONS(FIND)
#undef FIND
    dlclose(library);
    return is_whole ? NULL : error_new("this libmicrohttpd lacks a function that the viewer needs");
}
