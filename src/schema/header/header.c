/* The header's outline, and each provider's GUID, schema and registration macros. */
#include "schema/header.h"

#include "base/guid.h"
#include "schema/compiled.h"
#include "schema/header/generator.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    SCHEMA_BYTES_A_LINE = 24
};

static const struct name_form symbol_forms[] = {{"", ""}, {"", "_Context"}, {NULL}};
static const struct name_form controlled_symbol_forms[] = {
    {"", ""}, {"", "_Context"}, {"", "_ControlGuid"}, {"", "_Handle"}, {NULL},
};
static const struct name_form name_forms[] = {
    {"EventRegister", ""},
    {"EventRegisterByGuid", ""},
    {"EventUnregister", ""},
    {"", "Handle"},
    {NULL},
};

static void generator_deinit(struct generator *generator)
{
    arena_deinit(&generator->arena);
    map_deinit(&generator->taken);
}

static bool has_control_guid(const struct schema_provider *provider)
{
    return !guid_is_zero(&provider->control_guid);
}

static pk_error *plan_provider(struct generator *generator, const struct schema_provider *provider,
                               struct provider_names *names)
{
    AUTO_BUFFER struct buffer schema = {0};
    TRY(compiled_schema_write(provider, &schema));
    *names = (struct provider_names){
        .provider = provider,
        .events = ARENA_NEW(&generator->arena, const char *, provider->event_count + 1),
        .schema = bytes_of(arena_copy(&generator->arena, schema.data, schema.size), schema.size),
    };
    TRY_ALLOC(names->events && names->schema.data);

    const char *name = generator_identifier(generator, provider->name);
    const struct name_form *forms =
        has_control_guid(provider) ? controlled_symbol_forms : symbol_forms;
    names->symbol = names_claim(
        generator, &(struct name_request){provider->symbol, forms, name, .line = provider->line});
    names->name = names_claim(
        generator, &(struct name_request){name, name_forms, names->symbol, .line = provider->line});
    /* With the GUID, so that manifests which share a symbol can share a program. */
    names->variable =
        generator_format(generator, "pikes_mc_%s_%08x", names->symbol,
                         (uint32_t)XXH3_64bits(&provider->guid, sizeof provider->guid));
    events_claim_names(generator, names);
    return NULL;
}

static void emit_guid(struct generator *generator, const char *name, const struct pikes_guid *guid)
{
    names_define_object(generator, "GUID", name);
    EMIT(generator, " %s;\n", generator_guid(generator, guid));
}

/* `name` follows the words EventRegister and EventUnregister. */
static void emit_registration(struct generator *generator, const char *variable, const char *name)
{
    EMIT(generator, "#ifndef EventRegister%s\n", name);
    EMIT(generator, "#define EventRegister%s() pikes_mc_register(&%s, NULL, PIKES_MC_CALLBACK)\n",
         name, variable);
    EMIT(generator, "#endif\n#ifndef EventRegisterByGuid%s\n", name);
    EMIT(generator,
         "#define EventRegisterByGuid%s(Guid) pikes_mc_register(&%s, &(Guid), PIKES_MC_CALLBACK)\n",
         name, variable);
    EMIT(generator, "#endif\n#ifndef EventUnregister%s\n", name);
    EMIT(generator, "#define EventUnregister%s() pikes_mc_unregister(&%s)\n#endif\n", name,
         variable);
}

static void emit_functions(struct generator *generator, const struct provider_names *names)
{
    const char *variable = names->variable;
    EMIT(generator, "\n#ifndef MCGEN_DISABLE_PROVIDER_CODE_GENERATION\n\n");
    EMIT(generator, "#define %s_Context (*pikes_mc_current_context(&%s))\n", names->symbol,
         variable);
    EMIT(generator, "#define %sHandle PIKES_MC_HANDLE(%s)\n", names->name, variable);
    emit_registration(generator, variable, names->name);
    /* mc keeps the leading digit of a name here, where it is no trouble. */
    const char *name = names->provider->name;
    if (*name >= '0' && *name <= '9' &&
        strcmp(names->name, generator_identifier(generator, name)) == 0)
        emit_registration(generator, variable, names->name + 1);
    if (has_control_guid(names->provider)) {
        EMIT(generator, "#define %s_Handle PIKES_MC_HANDLE(%s)\n", names->symbol, variable);
        emit_registration(generator, variable, generator_format(generator, "_%s", names->symbol));
    }
    events_emit_macros(generator, names);
    EMIT(generator, "\n#endif /* MCGEN_DISABLE_PROVIDER_CODE_GENERATION */\n");
}

static void emit_provider(struct generator *generator, const struct provider_names *names)
{
    const struct schema_provider *provider = names->provider;
    EMIT(generator, "\n/* ---- Provider %s ---- */\n\n",
         generator_comment(generator, provider->name));
    emit_guid(generator, names->symbol, &provider->guid);
    if (has_control_guid(provider))
        emit_guid(generator, generator_format(generator, "%s_ControlGuid", names->symbol),
                  &provider->control_guid);
    constants_emit(generator, names);
    maps_emit(generator, names);
    events_emit_descriptors(generator, names);
    emit_functions(generator, names);
}

/* The array is named by the schema's id, so that a linker merges only equal ones. */
static void emit_schema(struct generator *generator, const struct provider_names *names)
{
    const char *array =
        generator_format(generator, "pikes_mc_schema_%016" PRIx64, load_u64(names->schema.data));
    EMIT(generator, "\n/* The schema of %s, which is copied into each trace */\n",
         generator_comment(generator, names->provider->name));
    EMIT(generator, "PIKES_MC_SCHEMA(%s) = {", array);
    for (size_t i = 0; i < names->schema.size; i++)
        EMIT(generator, "%s%u,", i % SCHEMA_BYTES_A_LINE ? "" : "\n    ", names->schema.data[i]);
    EMIT(generator, "\n};\nPIKES_MC_PROVIDER(%s, %s, %s,\n    %s)\n", names->variable,
         generator_literal(generator, names->provider->name), array,
         generator_guid(generator, &names->provider->guid));
}

static void emit_body(struct generator *generator, const struct provider_names *providers)
{
    size_t count = generator->manifest->provider_count;
    EMIT(generator, "\n#include <pikes/win/mcgen.h>\n");
    for (size_t i = 0; i < count; i++)
        emit_provider(generator, &providers[i]);
    constants_emit_messages(generator);
    maps_emit_bare_symbols(generator);
    for (size_t i = 0; i < count; i++)
        emit_schema(generator, &providers[i]);
}

pk_error *header_generate(const struct manifest *manifest, struct macro_naming naming,
                          const struct warning_sink *warnings, struct buffer *out)
{
    AUTO_BUFFER struct buffer body = {0};
    CLEANUP(generator_deinit) struct generator generator = {manifest, warnings, &body, naming};
    names_init(&generator);

    /* Providers and events choose their names first: a program needs those most. */
    struct provider_names *providers =
        ARENA_NEW(&generator.arena, struct provider_names, manifest->provider_count + 1);
    TRY_ALLOC(providers);
    for (size_t i = 0; i < manifest->provider_count; i++)
        TRY(plan_provider(&generator, &manifest->providers[i], &providers[i]));
    emit_body(&generator, providers);

    const char *source = generator_comment(&generator, basename(manifest->path));
    TRY(buffer_check(&body));
    uint64_t guard = XXH3_64bits(body.data, body.size);
    buffer_printf(out, "/* " HEADER_MARK " from %s. Edit that file instead. */\n", source);
    buffer_printf(out, "#ifndef PIKES_MC_%016" PRIX64 "\n#define PIKES_MC_%016" PRIX64 "\n", guard,
                  guard);
    buffer_append(out, body.data, body.size);
    buffer_append_string(out, "\n#endif\n");
    return buffer_check(out);
}
