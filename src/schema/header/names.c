/* Gives out the header's names, so that none is defined twice or takes one that C needs. */
#include "schema/header/generator.h"

#include "base/text.h"

struct claim {
    const char *meaning;
    uint32_t line;
};

static const struct claim reserved_claim;

/* The keywords of C and C++, and the names that generated code or any caller of it uses. */
static const char reserved_words[] =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default defined delete do double dynamic_cast else enum explicit "
    "export extern false float for friend goto if inline int linux long main mutable namespace new "
    "noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires restrict return short signed sizeof static static_assert "
    "static_cast std struct switch template this thread_local throw true try typedef typeid "
    "typename typeof union unix unsigned using virtual void volatile wchar_t while xor xor_eq "
    "_Alignas _Alignof _Atomic _Bool _Complex _Generic _Noreturn _Pragma _Static_assert "
    "_Thread_local errno index size_t uintptr_t NULL TRUE FALSE VOID BOOL BOOLEAN BYTE CHAR DOUBLE "
    "DWORD FLOAT HANDLE HRESULT INT INT8 INT16 INT32 INT64 LONG LONGLONG NTSTATUS SHORT UCHAR UINT "
    "UINT8 UINT16 UINT32 UINT64 ULONG ULONGLONG USHORT WCHAR WORD FILETIME GUID SID SYSTEMTIME "
    "ERROR_SUCCESS NO_ERROR FAILED SUCCEEDED EVENT_DESCRIPTOR REGHANDLE EventEnabled "
    "EventRegister EventUnregister EventWrite pikes_closed_gate pikes_event pikes_put pikes_write "
    "pikes_write_next _Event _Room _Source _To _Write ";
static const char *const reserved_prefixes[] = {"pikes_mc_", "PIKES_MC_", "pikes_room_", "_Arg",
                                                "_From",     "_Size",     "__"};

static const struct name_form symbol_alone[] = {{"", ""}, {NULL}};

static void take(struct generator *generator, struct bytes name, const struct claim *claim)
{
    if (!claim || !map_put(&generator->taken, name, claim))
        generator->out->failed = true;
}

void names_init(struct generator *generator)
{
    for (const char *word = reserved_words; *word; word += strcspn(word, " ") + 1)
        take(generator, bytes_of(word, strcspn(word, " ")), &reserved_claim);
}

static const struct claim *find_claim(const struct generator *generator, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(reserved_prefixes); i++)
        if (starts_with(name, reserved_prefixes[i]))
            return &reserved_claim;
    return map_get(&generator->taken, bytes_of_string(name));
}

bool names_is_free(const struct generator *generator, const char *name)
{
    return !find_claim(generator, name);
}

static const char *apply(struct generator *generator, const struct name_form *form,
                         const char *symbol)
{
    return generator_format(generator, "%s%s%s", form->before, symbol, form->after);
}

/* The first of the symbol's forms that is taken, or NULL. */
static const char *find_clash(struct generator *generator, const struct name_form *forms,
                              const char *symbol)
{
    for (; forms->before && !generator->out->failed; forms++) {
        const char *name = apply(generator, forms, symbol);
        if (!names_is_free(generator, name))
            return name;
    }
    return NULL;
}

static const char *find_substitute(struct generator *generator, const struct name_request *request,
                                   const struct name_form *forms)
{
    const char *symbol = generator_format(generator, "%s_%s", request->owner, request->symbol);
    for (uint32_t n = request->line; find_clash(generator, forms, symbol); n++)
        symbol = generator_format(generator, "Line%u_%s", n, request->symbol);
    return symbol;
}

static void warn_of_clash(struct generator *generator, const struct name_request *request,
                          const char *clash, const char *substitute)
{
    const struct claim *holder = find_claim(generator, clash);
    const char *reason = holder == &reserved_claim
                             ? "is a reserved name"
                             : generator_format(generator, "is defined by line %u", holder->line);
    warning_send(
        generator->warnings, "%s:%u: warning: \"%s\" %s, so the header says \"%s\" for \"%s\"",
        generator->manifest->path, request->line, clash, reason, substitute, request->symbol);
}

const char *names_claim(struct generator *generator, const struct name_request *request)
{
    const struct name_form *forms = request->forms ? request->forms : symbol_alone;
    const char *symbol = request->symbol;
    const char *clash = find_clash(generator, forms, symbol);
    if (clash) {
        const char *meaning = find_claim(generator, clash)->meaning;
        if (meaning && request->meaning && strcmp(meaning, request->meaning) == 0)
            return NULL;
        symbol = find_substitute(generator, request, forms);
        warn_of_clash(generator, request, clash, symbol);
    }
    const struct claim claim = {request->meaning, request->line};
    const struct claim *kept = arena_copy(&generator->arena, &claim, sizeof claim);
    for (; forms->before; forms++)
        take(generator, bytes_of_string(apply(generator, forms, symbol)), kept);
    return symbol;
}

void names_define_object(struct generator *generator, const char *type, const char *name)
{
    /* A global named like a libc function, such as "connect", would take that function's calls. */
    bool like_libc = !strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    EMIT(generator, "%s const %s %s =", like_libc ? "PIKES_MC_STATIC" : "PIKES_SELECT_ANY", type,
         name);
}
