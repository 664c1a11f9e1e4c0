/* Takes C and C++ function names apart, and knows those that only count references. */
#include "sources/refs/tables/names.h"

#include "base/glob.h"
#include "base/number.h"

struct bytes function_home(const char *function)
{
    static const char *const marks[] = {"::{lambda", "::<lambda", "::{unnamed", "::$_",
                                        "::(anonymous class"};
    struct bytes name = function_plain_name(function);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const uint8_t *mark = memmem(name.data, name.size, marks[i], strlen(marks[i]));
        name.size = mark ? (size_t)(mark - name.data) : name.size;
    }
    return name;
}

bool function_is_lambda(const char *function)
{
    struct bytes home = function_home(function);
    return strstr((const char *)home.data + home.size, "::operator()") != NULL;
}

struct bytes function_scope(struct bytes plain_name)
{
    const uint8_t *name = plain_name.data;
    size_t size = 0;
    for (size_t i = 0, depth = 0; i + 1 < plain_name.size; i++) {
        depth += (name[i] == '<' || name[i] == '(') - (depth && (name[i] == '>' || name[i] == ')'));
        if (!depth && name[i] == ':' && name[i + 1] == ':')
            size = i;
    }
    return bytes_of(name, size);
}

struct bytes class_short_name(struct bytes name)
{
    size_t scope = function_scope(name).size, skipped = scope ? scope + 2 : 0;
    name = bytes_of(name.data + skipped, name.size - skipped);
    const uint8_t *arguments = name.size ? memchr(name.data, '<', name.size) : NULL;
    return arguments ? bytes_of(name.data, (size_t)(arguments - name.data)) : name;
}

struct bytes frame_destroyed_class(const struct stack_frame *frame)
{
    struct bytes name =
        class_short_name(function_plain_name(frame->function ? frame->function : ""));
    bool is_destructor = name.size && name.data[0] == '~';
    return is_destructor ? bytes_of(name.data + 1, name.size - 1) : bytes_of("", 0);
}

void frame_append_label(struct buffer *out, const struct stack_frame *frame,
                        enum frame_detail detail)
{
    struct bytes name = bytes_of_string(frame->function ? frame->function : "???");
    if (detail == DETAIL_CLASS && frame->function) {
        struct bytes scope = function_scope(function_plain_name(frame->function));
        name = scope.size ? scope : name;
    }
    buffer_append(out, name.data, name.size);
    if (detail != DETAIL_CALL && frame->function)
        return;
    if (frame->file) {
        buffer_printf(out, " (%s:%u)", frame->file, frame->line);
    } else if (frame->module) {
        buffer_printf(out, "[%s +", frame->module->path);
        append_hex(out, frame->address - frame->module->bias, 1);
        buffer_append_byte(out, ']');
    } else if (frame->address) {
        buffer_append_byte(out, '+');
        append_hex(out, frame->address, 1);
    }
}

/*
 * A site is the innermost frame that decided to take or drop a reference. These lists say which
 * frames only carry that out. Each is of globs, and a function's name has no arguments.
 */

/* They write the record, and so lie inside the function that changed the count. */
static const char *const recording_functions[] = {
    "NS_Log*", "nsTraceRefcnt*", /* Firefox's */
    "pikes_ref_*", "pk_ref_*",   /* pikes' own, where libpikes is linked statically */
    NULL};
static const char *const recording_modules[] = {"libpikes*", NULL};

/* Wherever they are, they act for their caller. */
static const char *const helper_functions[] = {
    /* The methods of COM and XPCOM, and Firefox's helpers for them. */
    "*::AddRef", "*::Release", "AddRef", "Release", "*::AddRefImpl", "ns_if_addref", "do_AddRef",
    "NS_ADDREF", "NS_RELEASE",
    /* The smart pointers and counting bases of Firefox, WebKit, Windows, Chromium and Skia. */
    "*RefPtr::*", "*RefPtrTraits::*", "nsCOMPtr*", "*ComPtr::*", "*RefCounted::*", "*RefCnt::*",
    "scoped_refptr::*", "sk_sp::*",
    /* Those of Boost and the standard library, with the containers that copy them. */
    "*intrusive_ptr*", "boost::shared_ptr::*", "boost::detail::*", "std::*", "__gnu_cxx::*",
    /* GLib's, which a log may give without their module, or a program may have inlined. */
    "g_object_ref*", "g_object_unref", "g_object_new*", "g_type_create_instance", "g_clear_object",
    "g_set_object", "g_clear_pointer", "glib_auto*", NULL};
/* A user cannot mend these, and GLib calls closures through libffi. */
static const char *const helper_modules[] = {"libgobject-2.0.*", "libglib-2.0.*", "libgio-2.0.*",
                                             "libffi.*",         "libstdc++.*",   NULL};

/*
 * The usual names of the function that changes a count. Its callers may have such names too, as a
 * cache_ref that calls packet_ref does, so only the innermost is passed over.
 */
static const char *const counting_functions[] = {
    "*::[Rr]ef",  "*::[Uu]nref", "*::[Dd]eref", "*::[Rr]etain", "*::release",
    "*::add_ref", "*::addRef",   "*AddRef",     "*_ref",        "*_unref",
    "*_addref",   "*_add_ref",   "*_incref",    "*_decref",     NULL};

const struct stack *stack_site(const struct stack *stack)
{
    bool has_counted = false;
    const char *inner = NULL;
    for (; stack && stack->caller && !(stack->caller->frame->flags & FRAME_CUT);
         stack = stack->caller) {
        const struct stack_frame *frame = stack->frame;
        char room[BARE_NAME_SIZE];
        struct bytes name = bytes_of_string(function_bare_name(frame->function, room));
        struct bytes module = bytes_of_string(frame->module ? frame->module->name : "");
        if (glob_matches_any(recording_functions, name) ||
            glob_matches_any(recording_modules, module))
            continue;
        /* A compiler may split a function, and then both parts have its name. */
        bool counts = (!has_counted || frame->function == inner) &&
                      glob_matches_any(counting_functions, name);
        /* Inlined templates keep their header's name, where their own has lost its namespace. */
        if (!counts && !glob_matches_any(helper_functions, name) &&
            !glob_matches_any(helper_modules, module) && !source_is_standard(frame->file))
            break;
        has_counted = true;
        inner = frame->function;
    }
    return stack;
}
