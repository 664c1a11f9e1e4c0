/* The types are those that the WPP preprocessor's own configuration names. */
#include "schema/wpp/items.h"

#include "base/text.h"
#include "base/text_file.h"

#include <strings.h>

/* NDIS has its own names for some status codes, and codes of its own. */
#define NDIS_STATUSES                                                                            \
    "NDIS_STATUS_SUCCESS=0,NDIS_STATUS_PENDING=0x103,NDIS_STATUS_NOT_RECOGNIZED=0x10001,"        \
    "NDIS_STATUS_NOT_ACCEPTED=0x10003,NDIS_STATUS_RESET_START=0x40010004,NDIS_STATUS_RESET_END," \
    "NDIS_STATUS_MEDIA_CONNECT=0x4001000b,NDIS_STATUS_MEDIA_DISCONNECT,"                         \
    "NDIS_STATUS_LINK_STATE=0x40010017,NDIS_STATUS_BUFFER_OVERFLOW=0x80000005,"                  \
    "NDIS_STATUS_FAILURE=0xc0000001,NDIS_STATUS_INVALID_PARAMETER=0xc000000d,"                   \
    "NDIS_STATUS_RESOURCES=0xc000009a,NDIS_STATUS_NOT_SUPPORTED=0xc00000bb,"                     \
    "NDIS_STATUS_INVALID_STATE=0xc0000184,NDIS_STATUS_CLOSING=0xc0010002,"                       \
    "NDIS_STATUS_BAD_VERSION=0xc0010004,NDIS_STATUS_BAD_CHARACTERISTICS,"                        \
    "NDIS_STATUS_ADAPTER_NOT_FOUND,NDIS_STATUS_OPEN_FAILED,NDIS_STATUS_DEVICE_FAILED,"           \
    "NDIS_STATUS_MULTICAST_FULL,NDIS_STATUS_MULTICAST_EXISTS,NDIS_STATUS_MULTICAST_NOT_FOUND,"   \
    "NDIS_STATUS_REQUEST_ABORTED,NDIS_STATUS_RESET_IN_PROGRESS,NDIS_STATUS_CLOSING_INDICATING,"  \
    "NDIS_STATUS_INVALID_PACKET,NDIS_STATUS_OPEN_LIST_FULL,NDIS_STATUS_ADAPTER_NOT_READY,"       \
    "NDIS_STATUS_ADAPTER_NOT_OPEN,NDIS_STATUS_NOT_INDICATING,NDIS_STATUS_INVALID_LENGTH,"        \
    "NDIS_STATUS_INVALID_DATA,NDIS_STATUS_BUFFER_TOO_SHORT,NDIS_STATUS_INVALID_OID,"             \
    "NDIS_STATUS_ADAPTER_REMOVED,NDIS_STATUS_UNSUPPORTED_MEDIA,NDIS_STATUS_PAUSED=0xc023002a"

#define NDIS_OIDS                                                                               \
    "OID_GEN_SUPPORTED_LIST=0x10101,OID_GEN_HARDWARE_STATUS,OID_GEN_MEDIA_SUPPORTED,"           \
    "OID_GEN_MEDIA_IN_USE,OID_GEN_MAXIMUM_LOOKAHEAD,OID_GEN_MAXIMUM_FRAME_SIZE,"                \
    "OID_GEN_LINK_SPEED,OID_GEN_TRANSMIT_BUFFER_SPACE,OID_GEN_RECEIVE_BUFFER_SPACE,"            \
    "OID_GEN_TRANSMIT_BLOCK_SIZE,OID_GEN_RECEIVE_BLOCK_SIZE,OID_GEN_VENDOR_ID,"                 \
    "OID_GEN_VENDOR_DESCRIPTION,OID_GEN_CURRENT_PACKET_FILTER,OID_GEN_CURRENT_LOOKAHEAD,"       \
    "OID_GEN_DRIVER_VERSION,OID_GEN_MAXIMUM_TOTAL_SIZE,OID_GEN_PROTOCOL_OPTIONS,"               \
    "OID_GEN_MAC_OPTIONS,OID_GEN_MEDIA_CONNECT_STATUS,OID_GEN_MAXIMUM_SEND_PACKETS,"            \
    "OID_GEN_VENDOR_DRIVER_VERSION,OID_GEN_XMIT_OK=0x20101,OID_GEN_RCV_OK,OID_GEN_XMIT_ERROR,"  \
    "OID_GEN_RCV_ERROR,OID_GEN_RCV_NO_BUFFER,OID_GEN_STATISTICS,"                               \
    "OID_802_3_PERMANENT_ADDRESS=0x1010101,OID_802_3_CURRENT_ADDRESS,OID_802_3_MULTICAST_LIST," \
    "OID_802_3_MAXIMUM_LIST_SIZE,OID_PNP_CAPABILITIES=0xfd010100,OID_PNP_SET_POWER,"            \
    "OID_PNP_QUERY_POWER"

static const struct item {
    const char *name; /* after "Item" */
    enum in_type in;
    enum out_type out;
    enum wpp_style style;
    uint8_t length;   /* of IN_BINARY */
    const char *list; /* in place of the argument's own */
} items[] = {
    {"Char", IN_INT8},
    {"UChar", IN_UINT8},
    {"CharShort", IN_INT8},
    {"WChar", IN_UINT16, OUT_STRING},
    {"Short", IN_INT16},
    {"UShort", IN_UINT16},
    {"Long", IN_INT32},
    {"ULong", IN_UINT32},
    {"ULongX", IN_HEX32},
    {"LongLong", IN_INT64},
    {"ULongLong", IN_UINT64},
    {"LongLongX", IN_HEX64},
    {"LongLongXX", IN_HEX64},
    {"LongLongO", IN_UINT64},
    {"Bool", IN_BOOLEAN},
    {"Float", IN_FLOAT},
    {"Double", IN_DOUBLE},
    {"Ptr", IN_POINTER},
    {"String", IN_STRING},
    {"WString", IN_WIDE_STRING},
    {"RString", IN_STRING, .style = STYLE_LINE},
    {"RWString", IN_WIDE_STRING, .style = STYLE_LINE},
    {"PString", IN_COUNTED_STRING},
    {"PWString", IN_COUNTED_WIDE_STRING},
    {"NWString", IN_WIDE_STRING},
    {"DSString", IN_REVERSED_STRING},
    {"DSWString", IN_REVERSED_WIDE_STRING},
    {"Char4", IN_HEX32, .style = STYLE_TAG},
    {"Guid", IN_GUID},
    {"CLSID", IN_GUID},
    {"IID", IN_GUID},
    {"LIBID", IN_GUID},
    {"Sid", IN_SID},
    {"KSid", IN_WBEM_SID},
    {"IPAddr", IN_UINT32, OUT_IPV4},
    {"IPV6Addr", IN_BINARY, OUT_IPV6, .length = 16},
    {"MACAddr", IN_BINARY, .style = STYLE_MAC, .length = 6},
    {"Port", IN_UINT16, OUT_PORT},
    {"HexDump", IN_COUNTED_BINARY, .style = STYLE_DUMP},
    {"HexBytes", IN_COUNTED_BINARY, .style = STYLE_DUMP},
    {"Timestamp", IN_FILETIME, .style = STYLE_TIME},
    {"TimeDelta", IN_INT64, .style = STYLE_DELTA},
    {"WaitTime", IN_INT64, .style = STYLE_WAIT},
    {"NTSTATUS", IN_UINT32, OUT_NTSTATUS, STYLE_STATUS},
    {"HRESULT", IN_INT32, OUT_HRESULT, STYLE_STATUS},
    {"WINERROR", IN_UINT32, OUT_WIN32_ERROR, STYLE_STATUS},
    {"NETEVENT", IN_UINT32},
    {"NDIS_STATUS", IN_UINT32, OUT_NTSTATUS, STYLE_STATUS, .list = NDIS_STATUSES},
    {"NDIS_OID", IN_HEX32, .style = STYLE_LIST, .list = NDIS_OIDS},
    {"ListByte", IN_UINT8, .style = STYLE_LIST},
    {"ListShort", IN_UINT16, .style = STYLE_LIST},
    {"ListLong", IN_UINT32, .style = STYLE_LIST},
    {"SetByte", IN_UINT8, OUT_HEX8, STYLE_SET},
    {"SetShort", IN_UINT16, OUT_HEX16, STYLE_SET},
    {"SetLong", IN_HEX32, .style = STYLE_SET},
    {"Enum", IN_INT32, .style = STYLE_ENUM},
    {"FlagsEnum", IN_HEX32, .style = STYLE_FLAGS},
};

static const struct item *find_item(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        if (!strcasecmp(items[i].name, type + strlen("Item")))
            return &items[i];
    }
    return NULL;
}

bool wpp_item_is_known(const char *type)
{
    return find_item(type);
}

const char *wpp_unknown_type(const struct wpp_format *format)
{
    for (size_t i = 0; i < format->argument_count; i++) {
        if (!find_item(format->arguments[i].type))
            return format->arguments[i].type;
    }
    return NULL;
}

/* "Low,High" or "Low=4,High", counted as in a C enum. A set's names are those of its bits. */
static pk_error *read_list(const char *list, bool is_set, struct arena *arena,
                           struct schema_names *out)
{
    size_t most = 1;
    for (const char *at = list; *at; at++)
        most += *at == ',';
    char *rest = arena_strdup(arena, list);
    struct schema_name *entries = ARENA_NEW(arena, struct schema_name, most);
    TRY_ALLOC(rest && entries);
    *out = (struct schema_names){entries};
    for (uint64_t number = 0; rest; number++) {
        char *name = strsep(&rest, ","), *equals = strchr(name, '=');
        if (equals && parse_unsigned(text_trim(equals + 1), &number))
            *equals = 0;
        name = text_trim(name);
        if (*name && (!is_set || number < 32))
            entries[out->count++] = (struct schema_name){
                .message = name, .value = is_set ? UINT64_C(1) << number : number};
    }
    return NULL;
}

/* ItemLong stands for %d, %u and %x alike. */
static void follow_conversion(struct schema_field *field, char conversion)
{
    if (!conversion || field->out || field->map)
        return;
    if (field_is_signed(field) && strchr("uoxXcC", conversion))
        field->in++;
    else if (field->in == IN_POINTER && strchr("diu", conversion))
        field->in = IN_SIZE;
    if (field->in == IN_UINT8 || field->in == IN_UINT16)
        field->out = strchr("cC", conversion) ? OUT_STRING : OUT_DEFAULT;
    if (strchr("xX", conversion))
        field->out = field->in == IN_UINT8    ? OUT_HEX8
                     : field->in == IN_UINT16 ? OUT_HEX16
                     : field->in == IN_UINT32 ? OUT_HEX32
                     : field->in == IN_UINT64 ? OUT_HEX64
                                              : OUT_DEFAULT;
}

pk_error *wpp_item_field(const struct wpp_argument *argument, char conversion, struct arena *arena,
                         struct schema_map *map, struct schema_field *out, enum wpp_style *style)
{
    static const struct item unknown = {"", IN_BINARY, .style = STYLE_DUMP};
    const struct item *item = find_item(argument->type) ?: &unknown;
    *style = item->style;
    *out = (struct schema_field){.in = item->in, .out = item->out};
    if (item->length)
        out->length = (struct schema_extent){EXTENT_FIXED, item->length};
    *map = (struct schema_map){.is_bits = item->style == STYLE_SET || item->style == STYLE_FLAGS};
    if (argument->names)
        map->entries =
            (struct schema_names){argument->names->entries.items, argument->names->entries.count};
    else if (item->list || item->style == STYLE_LIST || item->style == STYLE_SET)
        TRY(read_list(item->list ?: argument->list, map->is_bits, arena, &map->entries));
    out->map = map->entries.count ? map : NULL;
    follow_conversion(out, conversion);
    return NULL;
}
