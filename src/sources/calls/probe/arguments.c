/*
 * An optimized function's DWARF says where each argument is at its first instruction. Otherwise it
 * says only where the prologue puts it, and the calling convention decides.
 */
#include "sources/calls/probe/arguments.h"

#include "base/macros.h"
#include "base/text.h"

#include <dwarf.h>

static const uint8_t integer_registers[] = {PK_RDI, 4, 1, 2, 8, 9};

enum {
    DWARF_XMM0 = 17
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

static bool locate_by_dwarf(Dwarf_Die *parameter, uint64_t address, struct pk_value *value)
{
    Dwarf_Attribute attribute;
    Dwarf_Sword constant;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_formsdata(dwarf_attr(parameter, DW_AT_const_value, &attribute), &constant) == 0 &&
        value->kind != PK_VALUE_FLOAT) {
        value->offset = constant;
        return true;
    }
    if (dwarf_getlocation_addr(dwarf_attr(parameter, DW_AT_location, &attribute), address,
                               &operations, &count, 1) != 1 ||
        count != 1)
        return false;
    unsigned number = operations->atom - DW_OP_reg0;
    if (number >= DWARF_XMM0 && number < DWARF_XMM0 + PK_FLOAT_REGISTERS)
        value->base = (uint8_t)(number - DWARF_XMM0 + PK_XMM0);
    else if (number < PK_XMM0 && memchr(integer_registers, (int)number, sizeof integer_registers))
        value->base = (uint8_t)number;
    return value->base != PK_NO_REGISTER;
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

/* clang changes the convention of a static function without giving it another name. */
static bool follows_convention(Dwarf_Die *function, bool is_copy)
{
    return !is_copy && number_of(function, DW_AT_calling_convention) <= DW_CC_normal;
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
        if (is_number && locate_by_dwarf(&parameter, address, out))
            return 1;
        *out = usual;
        return convention.is_known ? 1 : -1;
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
    for (const struct wished_value *wished = wish->values;
         wished < wish->values + wish->value_count; wished++) {
        struct pk_value value;
        int found = die ? find_argument(die, is_copy, point->function, wished->name, &value) : 0;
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
