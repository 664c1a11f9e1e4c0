/* Decodes traces with TDH. The first argument picks a scenario. */
#include "expect.h"

#include <clocale>

using Bytes = std::vector<BYTE>;

/* Asks for the size first, as consumers do. Empty if there is no answer. */
template <typename Call> static Bytes ask(Call call)
{
    ULONG size = 0;
    ULONG result = call(nullptr, &size);
    if (result == ERROR_NOT_FOUND)
        return {};
    EXPECT(result, ERROR_INSUFFICIENT_BUFFER);
    Bytes answer(size);
    EXPECT(call(answer.data(), &size), 0);
    EXPECT(size, answer.size());
    return answer;
}

#define ASK(Type, function, ...) \
    ask([&](void *to, ULONG *size) { return function(__VA_ARGS__, static_cast<Type *>(to), size); })

/* Reads each property in two ways: by walking UserData, and by its name. They must agree. */
struct Walk {
    EVENT_RECORD *record;
    TRACE_EVENT_INFO *info;
    bool prints;
    size_t at = 0;
    std::vector<PROPERTY_DATA_DESCRIPTOR> path = {};
    std::map<ULONG, USHORT> numbers = {};

    Bytes by_name()
    {
        ULONG size;
        EXPECT(TdhGetPropertySize(record, 0, NULL, path.size(), path.data(), &size), 0);
        Bytes value(size);
        EXPECT(TdhGetProperty(record, 0, NULL, path.size(), path.data(), size, value.data()), 0);
        return value;
    }

    bool value(ULONG index, const EVENT_PROPERTY_INFO &property)
    {
        static WCHAR text[1 << 18];
        USHORT type = property.nonStructType.InType, used;
        USHORT length =
            property.Flags & PropertyParamLength ? numbers[property.length] : property.length;
        if (!length && property.Flags & (PropertyParamLength | PropertyParamFixedLength))
            return true;
        Bytes map;
        if (WCHAR *name = TEI_MAP_NAME(info, &property))
            map = ASK(EVENT_MAP_INFO, TdhGetEventMapInformation, record, name);
        BYTE *data = static_cast<BYTE *>(record->UserData) + at;
        ULONG size = sizeof text;
        if (TdhFormatProperty(info, reinterpret_cast<EVENT_MAP_INFO *>(map.data()),
                              record->EventHeader.Flags & EVENT_HEADER_FLAG_32_BIT_HEADER ? 4 : 8,
                              type, property.nonStructType.OutType, length,
                              record->UserDataLength - at, data, &size, text, &used))
            return false;
        Bytes stored = by_name();
        const WCHAR *string = reinterpret_cast<WCHAR *>(stored.data());
        if (type == TDH_INTYPE_UNICODESTRING || type == TDH_INTYPE_MANIFEST_COUNTEDSTRING)
            EXPECT(wcscmp(string + (type != TDH_INTYPE_UNICODESTRING), text), 0);
        else
            CHECK(stored == Bytes(data, data + used));
        memcpy(&numbers[index], data, used < 2 ? used : 2);
        at += used;
        if (prints)
            printf(" %ls=%ls", TEI_PROPERTY_NAME(info, &property), text);
        return true;
    }

    bool list(ULONG first, ULONG count)
    {
        for (ULONG i = first; i < first + count; i++) {
            const EVENT_PROPERTY_INFO &property = *(info->EventPropertyInfoArray + i);
            ULONG items =
                property.Flags & PropertyParamCount ? numbers[property.count] : property.count;
            for (ULONG item = 0; item < items; item++) {
                path.push_back({ULONG_PTR(TEI_PROPERTY_NAME(info, &property)), item, 0});
                if (property.Flags & PropertyStruct ? !list(property.structType.StructStartIndex,
                                                            property.structType.NumOfStructMembers)
                                                    : !value(i, property))
                    return false;
                path.pop_back();
            }
        }
        return true;
    }
};

/* "fits", "misfit" or "unknown". */
static const char *decode(EVENT_RECORD *record, bool prints)
{
    Bytes answer = ASK(TRACE_EVENT_INFO, TdhGetEventInformation, record, 0, NULL);
    if (answer.empty())
        return "unknown";
    Walk walk = {record, reinterpret_cast<TRACE_EVENT_INFO *>(answer.data()), prints};
    bool is_whole = walk.list(0, walk.info->TopLevelPropertyCount);
    return is_whole && walk.at == record->UserDataLength ? "fits" : "misfit";
}

static void load(const Arguments &arguments)
{
    for (size_t i = 1; i < arguments.size(); i++)
        EXPECT(TdhLoadManifest(std::wstring(arguments[i].begin(), arguments[i].end()).c_str()), 0);
}

static void census(const Arguments &arguments)
{
    Trace trace(arguments[0]);
    load(arguments);
    trace.on_event = [](EVENT_RECORD *record) { puts(decode(record, false)); };
    EXPECT(trace.process(), 0);
}

/* Prints UserData in hex, and then its properties. */
static void user_data(const Arguments &arguments)
{
    Trace trace(arguments[0]);
    load(arguments);
    trace.on_event = [](EVENT_RECORD *record) {
        if (is_header(record))
            return;
        for (USHORT i = 0; i < record->UserDataLength; i++)
            printf("%02x", static_cast<BYTE *>(record->UserData)[i]);
        printf(" %s\n", decode(record, true));
    };
    EXPECT(trace.process(), 0);
}

/* Decodes copies that have no extended data, after ProcessTrace has returned. */
static void copies(const Arguments &arguments)
{
    std::vector<std::pair<EVENT_RECORD, Bytes>> kept;
    Trace trace(arguments[0]);
    trace.on_event = [&](EVENT_RECORD *record) {
        BYTE *data = static_cast<BYTE *>(record->UserData);
        if (!is_header(record))
            kept.push_back({*record, Bytes(data, data + record->UserDataLength)});
    };
    EXPECT(trace.process(), 0);
    load(arguments);
    for (auto &[record, data] : kept) {
        record.UserData = data.data();
        record.ExtendedDataCount = 0;
        printf(" %s\n", decode(&record, true));
    }
}

static void extended(const Arguments &arguments)
{
    Trace trace(arguments[0]);
    trace.on_event = [](EVENT_RECORD *record) {
        EXPECT(record->EventHeader.Flags & EVENT_HEADER_FLAG_EXTENDED_INFO,
               record->ExtendedDataCount > 0);
        printf("%x", record->EventHeader.ActivityId.Data1);
        for (USHORT i = 0; i < record->ExtendedDataCount; i++) {
            const EVENT_HEADER_EXTENDED_DATA_ITEM &item = record->ExtendedData[i];
            EXPECT(item.Linkage, i + 1 < record->ExtendedDataCount);
            printf(" %u:", item.ExtType);
            for (USHORT j = 0; j < item.DataSize; j++)
                printf("%02x", reinterpret_cast<BYTE *>(item.DataPtr)[j]);
        }
        printf("\n");
    };
    EXPECT(trace.process(), 0);
}

static void print_names(const GUID *guid, EVENT_FIELD_TYPE type)
{
    Bytes answer = ASK(PROVIDER_FIELD_INFOARRAY, TdhEnumerateProviderFieldInformation, guid, type);
    auto names = reinterpret_cast<PROVIDER_FIELD_INFOARRAY *>(answer.data());
    for (ULONG i = 0; names && i < names->NumberOfElements; i++) {
        const PROVIDER_FIELD_INFO *name = names->FieldInfoArray + i;
        printf("%ls=%llu\n", PFI_FIELD_NAME(names, name), name->Value);
    }
}

static void print_provider(const GUID *guid)
{
    Bytes answer = ASK(PROVIDER_EVENT_INFO, TdhEnumerateManifestProviderEvents, guid);
    auto events = reinterpret_cast<PROVIDER_EVENT_INFO *>(answer.data());
    for (ULONG i = 0; i < events->NumberOfEvents; i++) {
        Bytes about = ASK(TRACE_EVENT_INFO, TdhGetManifestEventInformation, guid,
                          events->EventDescriptorsArray + i);
        auto info = reinterpret_cast<TRACE_EVENT_INFO *>(about.data());
        printf("%ls|%ls|%ls|%ls\n", TEI_EVENT_NAME(info), TEI_LEVEL_NAME(info),
               TEI_CHANNEL_NAME(info), TEI_EVENT_MESSAGE(info));
    }
    print_names(guid, EventLevelInformation);
    print_names(guid, EventChannelInformation);
}

static void providers(const Arguments &arguments)
{
    load(arguments);
    Bytes answer = ask([](void *to, ULONG *size) {
        return TdhEnumerateProviders(static_cast<PROVIDER_ENUMERATION_INFO *>(to), size);
    });
    auto all = reinterpret_cast<PROVIDER_ENUMERATION_INFO *>(answer.data());
    for (ULONG i = 0; i < all->NumberOfProviders; i++) {
        const TRACE_PROVIDER_INFO *provider = all->TraceProviderInfoArray + i;
        printf("%ls\n", PEI_PROVIDER_NAME(all, provider));
        print_provider(&provider->ProviderGuid);
    }
}

/* A record made by hand, for an event of replay.man whose fields are UInt32 a and UInt8 b[2]. */
static void errors(const Arguments &)
{
    BYTE data[] = {1, 0, 0, 0, 7, 8}, out[8];
    EVENT_RECORD record = {};
    record.EventHeader.ProviderId = {0x12345678, 1, 2, {3, 4, 5, 6, 7, 8, 9, 10}};
    record.EventHeader.EventDescriptor.Id = 1;
    record.UserData = data;
    record.UserDataLength = sizeof data;
    auto get = [&](const WCHAR *name, ULONG index, ULONG size) {
        PROPERTY_DATA_DESCRIPTOR step = {ULONG_PTR(name), index, 0};
        return TdhGetProperty(&record, 0, NULL, 1, &step, size, out);
    };
    EXPECT(get(L"a", 0, 4), ERROR_NOT_FOUND);
    EXPECT(TdhLoadManifest(L"absent.man"), ERROR_FILE_NOT_FOUND);
    EXPECT(TdhLoadManifestFromMemory("<a", 2), ERROR_XML_PARSE_ERROR);
    EXPECT(TdhLoadManifest(L"replay.man"), 0);
    EXPECT(get(L"a", ~0U, 3), ERROR_INSUFFICIENT_BUFFER);
    EXPECT(get(L"c", ~0U, 4), ERROR_NOT_FOUND);
    EXPECT(get(L"b", 2, 4), ERROR_INVALID_PARAMETER);
    EXPECT(get(L"b", ~0U, 2), 0);
    EXPECT(out[0] * 10 + out[1], 78);
    record.UserDataLength--;
    EXPECT(get(L"b", 0, 4), ERROR_EVT_INVALID_EVENT_DATA);
    EXPECT(TdhUnloadManifest(L"./replay.man"), 0);
    EXPECT(get(L"a", 0, 4), ERROR_NOT_FOUND);
}

/* Prints some properties of each WPP message. The arguments: a trace, a context's type and path. */
static void messages(const Arguments &arguments)
{
    std::wstring path(arguments[2].begin(), arguments[2].end());
    TDH_CONTEXT context = {ULONG_PTR(path.c_str()), TDH_CONTEXT_TYPE(std::stoi(arguments[1])), 0};
    Trace trace(arguments[0]);
    trace.on_event = [&](EVENT_RECORD *record) {
        if (!(record->EventHeader.Flags & EVENT_HEADER_FLAG_TRACE_MESSAGE))
            return;
        for (auto name : {L"FunctionName", L"GuidTypeName", L"FlagsName", L"FormattedString"}) {
            PROPERTY_DATA_DESCRIPTOR step = {ULONG_PTR(name), ~0U, 0};
            WCHAR text[1024] = L"?";
            TdhGetProperty(record, 1, &context, 1, &step, sizeof text, PBYTE(text));
            wprintf(L"%s\n", text);
        }
    };
    EXPECT(trace.process(), 0);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    return run_scenario({{"census", census},
                         {"copies", copies},
                         {"user_data", user_data},
                         {"extended", extended},
                         {"providers", providers},
                         {"messages", messages},
                         {"errors", errors}},
                        argc, argv);
}
