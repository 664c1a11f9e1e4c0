/*
 * Locates a function's arguments. The calling convention says where an argument is, unless the
 * compiler has changed it. DWARF says where the variable is, which may have been given another
 * value before the first instruction. So each is checked against the other, and an argument that is
 * in doubt is not read.
 */
#include "sources/calls/probe/arguments.h"

#include "base/macros.h"
#include "base/text.h"

#include <dwarf.h>

static const uint8_t integer_registers[] = {PK_RDI, 4, 1, 2, 8, 9};

enum {
    DWARF_XMM0 = 17,
    LANDING_PAD_SIZE = 4,
};

static const struct pk_value nowhere = {
    .size = sizeof(uint64_t), .base = PK_NO_REGISTER, .index = PK_NO_REGISTER};

static bool type_of(Dwarf_Die *die, Dwarf_Die *out)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), out) &&
           dwarf_peel_type(out, out) == 0;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return number;
}

/* Sets the kind and the size. False for all but numbers and pointers. */
static bool classify(Dwarf_Die *die, struct pk_value *out)
{
    Dwarf_Die type, inner;
    if (!type_of(die, &type))
        return false;
    int tag = dwarf_tag(&type);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
        tag == DW_TAG_rvalue_reference_type) {
        const char *name =
            tag == DW_TAG_pointer_type && type_of(&type, &inner) ? dwarf_diename(&inner) : NULL;
        out->kind = name && strcmp(name, "char") == 0 ? PK_VALUE_TEXT : PK_VALUE_ADDRESS;
        return true;
    }
    Dwarf_Word size = number_of(&type, DW_AT_byte_size);
    if (tag == DW_TAG_enumeration_type && type_of(&type, &inner))
        type = inner;
    else if (tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type)
        return false;
    Dwarf_Word encoding = number_of(&type, DW_AT_encoding);
    out->size = (uint8_t)size;
    out->kind = encoding == DW_ATE_float ? PK_VALUE_FLOAT
                : !encoding || encoding == DW_ATE_signed || encoding == DW_ATE_signed_char
                    ? PK_VALUE_SIGNED
                    : PK_VALUE_UNSIGNED;
    return size >= (out->kind == PK_VALUE_FLOAT ? sizeof(float) : 1) && size <= sizeof(uint64_t) &&
           encoding != DW_ATE_complex_float && encoding != DW_ATE_decimal_float;
}

/* The first operation of the first location at `address`, or 0. gcc gives that one no length if the
 * variable changes at once. */
static unsigned first_operation(Dwarf_Die *parameter, uint64_t address, size_t *count)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr base, start, end;
    Dwarf_Op *operations;
    for (ptrdiff_t at = 0;
         (at = dwarf_getlocations(dwarf_attr(parameter, DW_AT_location, &attribute), at, &base,
                                  &start, &end, &operations, count)) > 0;) {
        if (*count && start <= address && (address < end || address - start <= LANDING_PAD_SIZE))
            return operations->atom;
    }
    return 0;
}

static uint8_t register_by_dwarf(Dwarf_Die *parameter, uint64_t address)
{
    size_t count = 0;
    unsigned number = first_operation(parameter, address, &count) - DW_OP_reg0;
    if (count == 1 && number >= DWARF_XMM0 && number < DWARF_XMM0 + PK_FLOAT_REGISTERS)
        return (uint8_t)(number - DWARF_XMM0 + PK_XMM0);
    return count == 1 && number < PK_XMM0 &&
                   memchr(integer_registers, (int)number, sizeof integer_registers)
               ? (uint8_t)number
               : PK_NO_REGISTER;
}

/* For a function whose convention is not known. */
static bool locate_by_dwarf(Dwarf_Die *function, Dwarf_Die *parameter, uint64_t address,
                            struct pk_value *value)
{
    Dwarf_Attribute attribute;
    Dwarf_Sword constant;
    if (dwarf_formsdata(dwarf_attr(parameter, DW_AT_const_value, &attribute), &constant) == 0 &&
        value->kind != PK_VALUE_FLOAT) {
        value->offset = constant;
        return true;
    }
    value->base = register_by_dwarf(parameter, address);
    size_t holders = 0;
    Dwarf_Die other;
    for (int status = dwarf_child(function, &other); status == 0;
         status = dwarf_siblingof(&other, &other))
        holders += dwarf_tag(&other) == DW_TAG_formal_parameter &&
                   register_by_dwarf(&other, address) == value->base;
    return value->base != PK_NO_REGISTER && holders == 1;
}

static const char *producer_of(Dwarf_Die *function)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(dwarf_diecu(function, &unit, NULL, NULL),
                                                 DW_AT_producer, &attribute))
               ?: "";
}

static bool is_optimized_by_llvm(Dwarf_Die *function)
{
    return strstr(producer_of(function), "clang") &&
           (dwarf_hasattr(function, DW_AT_call_all_calls) ||
            dwarf_hasattr(function, DW_AT_GNU_all_call_sites));
}

/* LLVM's callers do not pass an argument whose value the function never uses. */
static bool is_where_expected(Dwarf_Die *function, Dwarf_Die *parameter, uint64_t address,
                              const struct pk_value *usual)
{
    uint8_t found = register_by_dwarf(parameter, address);
    if (found != PK_NO_REGISTER)
        return found == usual->base;
    unsigned operation = first_operation(parameter, address, &(size_t){0});
    return !is_optimized_by_llvm(function) || operation == DW_OP_fbreg ||
           (operation >= DW_OP_breg0 && operation <= DW_OP_breg31);
}

struct convention {
    bool is_known; /* for the next argument: no struct has come before it */
    size_t integers, floats, stack_words;
};

static void take_place(struct convention *convention, struct pk_value *value)
{
    if (value->kind == PK_VALUE_FLOAT && convention->floats < PK_FLOAT_REGISTERS) {
        value->base = (uint8_t)(PK_XMM0 + convention->floats++);
    } else if (value->kind != PK_VALUE_FLOAT && convention->integers < sizeof integer_registers) {
        value->base = integer_registers[convention->integers++];
    } else {
        value->base = PK_RSP;
        value->is_in_memory = true;
        value->offset = (int64_t)(++convention->stack_words * sizeof(uint64_t));
    }
}

/* clang drops a static function's unused arguments and result without giving it another name, and
 * says so only from version 15 on. */
static bool follows_convention(Dwarf_Die *function, bool is_copy)
{
    static const char mark[] = "clang version ";
    const char *version = strstr(producer_of(function), mark);
    bool is_silent = version && strtol(version + strlen(mark), NULL, 10) < 15 &&
                     is_optimized_by_llvm(function) &&
                     !dwarf_hasattr_integrate(function, DW_AT_external);
    return !is_copy && !is_silent && number_of(function, DW_AT_calling_convention) <= DW_CC_normal;
}

/* 1 if it is found, 0 if there is no such argument, and -1 if it cannot be read. */
static int find_argument(Dwarf_Die *function, bool is_copy, uint64_t address, const char *name,
                         struct pk_value *out)
{
    Dwarf_Die parameter;
    struct pk_value result = nowhere;
    struct convention convention = {.is_known = follows_convention(function, is_copy) &&
                                                (!dwarf_hasattr_integrate(function, DW_AT_type) ||
                                                 classify(function, &result))};
    for (int status = dwarf_child(function, &parameter); status == 0;
         status = dwarf_siblingof(&parameter, &parameter)) {
        convention.is_known &= dwarf_tag(&parameter) != DW_TAG_GNU_formal_parameter_pack;
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter)
            continue;
        *out = nowhere;
        bool is_number = classify(&parameter, out);
        struct pk_value usual = *out;
        convention.is_known &= is_number;
        take_place(&convention, &usual);
        if (strcmp(dwarf_diename(&parameter) ?: "", name) != 0)
            continue;
        if (!convention.is_known)
            return is_number && locate_by_dwarf(function, &parameter, address, out) ? 1 : -1;
        *out = usual;
        return is_where_expected(function, &parameter, address, &usual) ? 1 : -1;
    }
    return 0;
}

/* "arg0" to "arg5" are the registers, whatever DWARF says. */
static bool find_register(const char *name, struct pk_value *out)
{
    uint64_t number;
    if (!starts_with(name, "arg") || !parse_unsigned(name + strlen("arg"), &number) ||
        number >= sizeof integer_registers)
        return false;
    *out = nowhere;
    out->kind = PK_VALUE_SIGNED;
    out->base = integer_registers[number];
    return true;
}

static pk_error *fall_short(struct point_search *search, enum shortfall why,
                            const struct pk_point *point, const char *value)
{
    AUTO_BUFFER struct buffer name = {0};
    buffer_printf(&name, "%s(%s)", point->start + 1, value);
    TRY(buffer_check(&name));
    return point_search_fall_short(search, why, buffer_string(&name));
}

static pk_error *add_result(struct point_search *search, const struct wish *wish, Dwarf_Die *die,
                            bool is_copy, struct pk_point *point)
{
    struct pk_value result = nowhere;
    bool is_known = die ? follows_convention(die, is_copy) && classify(die, &result)
                        : wish->result.name != NULL;
    if (!is_known)
        return wish->result.name ? fall_short(search, SHORTFALL_UNREADABLE_VALUE, point, "return")
                                 : NULL;
    /* Only those who ask for it expect a text, which costs more and may hold secrets. */
    if (result.kind == PK_VALUE_TEXT && !wish->has_list)
        result.kind = PK_VALUE_ADDRESS;
    result.base = result.kind == PK_VALUE_FLOAT ? PK_XMM0 : PK_RAX;
    value_apply_wish(&result, &wish->result);
    point_add_result(point, result);
    return NULL;
}

pk_error *arguments_add(struct point_search *search, const struct wish *wish, Dwarf_Die *die,
                        bool is_copy, struct pk_point *point)
{
    /* clang's locations start after an endbr64. */
    bool has_pad = memcmp(point->code, "\xf3\x0f\x1e\xfa", LANDING_PAD_SIZE) == 0;
    uint64_t address = point->function + (has_pad ? LANDING_PAD_SIZE : 0);
    for (const struct wished_value *wished = wish->values;
         wished < wish->values + wish->value_count; wished++) {
        struct pk_value value;
        int found = die ? find_argument(die, is_copy, address, wished->name, &value) : 0;
        if (found > 0 || (!found && find_register(wished->name, &value))) {
            value_apply_wish(&value, wished);
            point_add_value(point, wished->name, value);
        } else if (found || wish->is_exact || !die) {
            TRY(fall_short(search,
                           found ? SHORTFALL_UNREADABLE_VALUE
                           : die ? SHORTFALL_NO_SUCH_VALUE
                                 : SHORTFALL_NO_DWARF,
                           point, wished->name));
        }
    }
    return add_result(search, wish, die, is_copy, point);
}
